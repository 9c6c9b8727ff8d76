//! The textbook picture: parallel rays along −z, one unit to a pixel, and no lights.
//!
//! The three kernels share `Sight::meet` and take the spheres in the same order, so they give the same bytes.

use super::space::fma;
use super::{Sphere, offset, pixel};
use cuda_std::GpuFloat;
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::{Output, grid, kernel, unroll, warp};

/// The spheres that fill the 64 KiB of constant memory.
pub const CONSTANT_CAPACITY: usize = 64 * 1024 / size_of::<Sphere>();

/// The scene of [`render_constant`], which the host writes before the launch.
#[cuda_std::address_space(constant)]
pub static mut CONSTANT_SPHERES: [Sphere; CONSTANT_CAPACITY] =
    [Sphere::new([0.0; 3], 0.0, [0.0; 3]); CONSTANT_CAPACITY];

/// Every pixel tests every sphere. A warp's threads all read the same one, which constant memory broadcasts.
#[kernel]
pub fn render_constant(count: usize, picture: Output<u32>, layout: Layout) {
    // SAFETY: the slice stays within the array, and nothing writes constant memory while a kernel runs.
    let spheres =
        unsafe { core::slice::from_raw_parts((&raw const CONSTANT_SPHERES).cast(), count.min(CONSTANT_CAPACITY)) };
    test_every_sphere(spheres, Matrix::output(picture, layout));
}

/// The same from global memory, which holds a scene of any size.
#[kernel]
pub fn render_global(spheres: &[Sphere], picture: Output<u32>, layout: Layout) {
    test_every_sphere(spheres, Matrix::output(picture, layout));
}

#[inline(always)]
fn test_every_sphere(spheres: &[Sphere], picture: Matrix<Output<u32>>) {
    for row in grid::rows(picture.rows()) {
        for column in grid::indices(picture.columns()) {
            let (x, y) = (offset(column, picture.columns()), -offset(row, picture.rows()));
            let mut sight = Sight::MISS;
            for sphere in spheres {
                sight.meet(sphere, x, y);
            }
            picture.set(row, column, sight.pixel);
        }
    }
}

/// A warp draws a tile 32 pixels wide and `ROWS` high, and a lane one column of it. Blocks are whole warps wide.
///
/// Each lane tests one sphere against the whole tile, and a vote leaves the few that touch it. That needs no list in
/// shared memory, so no barrier, and no limit on the spheres in a tile.
#[kernel(ROWS in [4, 8, 16])]
pub fn render<const ROWS: usize>(spheres: &[Sphere], picture: Output<u32>, layout: Layout) {
    const WIDTH: usize = warp::SIZE as usize;
    let picture = Matrix::output(picture, layout);
    let lane = warp::lane() as usize;
    for top in grid::rows(layout.rows.div_ceil(ROWS)).map(|tile| tile * ROWS) {
        for column in grid::indices(layout.columns.next_multiple_of(WIDTH)) {
            let (x, y) = (offset(column, layout.columns), -offset(top, layout.rows));
            let (left, bottom) = (x - lane as f32, y - (ROWS - 1) as f32);
            // Rounding is monotonic, so a sphere that misses the tile's nearest point misses all of its pixels.
            let touches_tile = |sphere: &Sphere| {
                let nearest_x = sphere.center[0].max(left).min(left + (WIDTH - 1) as f32);
                bulge_squared(sphere, nearest_x, sphere.center[1].max(bottom).min(y)) > 0.0
            };

            let mut sights = [Sight::MISS; ROWS];
            for first in grid::Stride::new(0, spheres.len(), WIDTH) {
                let mut touching = warp::ballot(spheres.get(first + lane).is_some_and(touches_tile));
                while touching != 0 {
                    // SAFETY: only a lane that has a sphere votes for it.
                    let sphere = unsafe { *spheres.get_unchecked(first + touching.trailing_zeros() as usize) };
                    for (row, sight) in sights.iter_mut().enumerate() {
                        unroll(0);
                        sight.meet(&sphere, x, y - row as f32);
                    }
                    touching &= touching - 1;
                }
            }
            for (row, sight) in sights.iter().enumerate() {
                picture.set_if_inside(top + row, column, sight.pixel);
            }
        }
    }
}

/// The square of how far the sphere's surface stands before its centre at (x, y); not positive outside its outline.
#[inline(always)]
fn bulge_squared(sphere: &Sphere, x: f32, y: f32) -> f32 {
    let (dx, dy) = (x - sphere.center[0], y - sphere.center[1]);
    fma(-dy, dy, fma(-dx, dx, sphere.radius * sphere.radius))
}

/// The nearest surface that a pixel has met.
#[derive(Clone, Copy)]
struct Sight {
    z: f32,
    pixel: u32,
}

impl Sight {
    const MISS: Self = Self { z: f32::NEG_INFINITY, pixel: u32::from_le_bytes([0, 0, 0, 255]) };

    /// Takes `sphere` if it is the nearest yet at (x, y). Of two equally near, the earlier stays.
    #[inline(always)]
    fn meet(&mut self, sphere: &Sphere, x: f32, y: f32) {
        let squared = bulge_squared(sphere, x, y);
        if squared > 0.0 {
            let bulge = GpuFloat::sqrt(squared);
            let z = sphere.center[2] + bulge;
            if z > self.z {
                let (shade, [red, green, blue]) = (bulge / sphere.radius, sphere.color);
                *self = Self { z, pixel: pixel([red * shade, green * shade, blue * shade, 1.0]) };
            }
        }
    }
}
