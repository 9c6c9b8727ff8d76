//! The lit picture: a camera, lamps with shadows, ambient occlusion, mirrors and anti-aliasing.
//!
//! Light is added up in linear units, and turned to sRGB only as a pixel is stored.

use super::mesh::{Paint, Picture, Solids};
use super::sampling::{Directions, within_pixel};
use super::search::{NONE, Ray, Search, Spot};
use super::shot::{Camera, Light, Shot};
use super::space::{Vec3, fma};
use super::{Sphere, offset, pixel};
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
use super::{tree::Node, walk::Tree};
use cuda_std::GpuFloat;
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::scene::Scene;
use warpsmith_device::{Output, fast, grid, kernel, unroll};

/// The brightness of a highlight, as a share of its lamp's.
const HIGHLIGHT: f32 = 0.3;
/// A highlight falls off as the cosine to the power of 2 to the power of this.
const HIGHLIGHT_SQUARINGS: u32 = 6;

/// Draws `rows` of the picture from `first_row`, and tests every ray against every sphere.
#[kernel]
pub fn trace_textbook(
    spheres: &[Sphere],
    #[grid_constant] shot: &Shot,
    picture: Output<u32>,
    layout: Layout,
    first_row: usize,
    rows: usize,
) {
    Tracer { shot, spheres, search: spheres }.draw(Matrix::output(picture, layout), first_row, rows);
}

/// The same picture of a `scene` that has these `spheres`, and unless it has a `MESH` nothing else.
///
/// # Safety
/// That must be so, and `pictures` hold so many live textures.
#[doc(hidden)]
#[kernel(MESH in [false, true], max_threads = 256, min_blocks = if MESH { 2 } else { 4 })]
pub unsafe fn trace_scene<const MESH: bool>(
    scene: Scene,
    spheres: &[Sphere],
    paint: &[Paint],
    pictures: &[[u64; 2]],
    #[grid_constant] shot: &Shot,
    picture: Output<u32>,
    layout: Layout,
    rows: [usize; 2],
) {
    // SAFETY: the caller vouches for the handles.
    let pictures = unsafe { core::slice::from_raw_parts(pictures.as_ptr().cast::<Picture>(), pictures.len()) };
    let search = &Solids::<MESH> { scene, spheres, paint, pictures };
    Tracer { shot, spheres, search }.draw(Matrix::output(picture, layout), rows[0], rows[1]);
}

/// The same picture through a binary tree of boxes.
///
/// # Safety
/// `nodes` and `parents` must be what [`grow`](super::tree::grow) made of `spheres`. Each thread needs
/// [`REMEMBERED`](super::walk::REMEMBERED) words of dynamic shared memory.
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
#[kernel(max_threads = 256, min_blocks = 2)]
pub unsafe fn trace(
    spheres: &[Sphere],
    nodes: &[Node],
    parents: &[u32],
    #[grid_constant] shot: &Shot,
    picture: Output<u32>,
    layout: Layout,
    first_row: usize,
    rows: usize,
) {
    // SAFETY: the caller vouches for all of it.
    let search = &unsafe { Tree::new(nodes, parents) };
    Tracer { shot, spheres, search }.draw(Matrix::output(picture, layout), first_row, rows);
}

/// Gives the colour of any pixel, on the GPU or on a CPU.
pub struct Tracer<'a, S: ?Sized> {
    /// The camera and the lights.
    pub shot: &'a Shot,
    /// The scene.
    pub spheres: &'a [Sphere],
    /// The way through it.
    pub search: &'a S,
}

/// Where a ray met a sphere or a triangle.
struct Surface {
    point: Vec3,
    normal: Vec3,
    sphere: u32,
}

impl Surface {
    #[inline(always)]
    fn ray(&self, direction: Vec3, reach: f32) -> Ray {
        Ray { origin: self.point, direction: direction.unit(), reach, leaving: self.sphere }
    }
}

impl<S: Search + ?Sized> Tracer<'_, S> {
    #[inline(always)]
    fn draw(&self, picture: Matrix<Output<u32>>, first_row: usize, rows: usize) {
        for row in grid::rows(rows).map(|row| first_row + row) {
            for column in grid::indices(picture.columns()) {
                picture.set_if_inside(row, column, self.pixel([column, row], [picture.columns(), picture.rows()]));
            }
        }
    }

    /// One pixel of a picture of this size.
    #[inline(always)]
    pub fn pixel(&self, [column, row]: [usize; 2], [width, height]: [usize; 2]) -> u32 {
        let (shot, directions) = (self.shot, Directions::of_pixel(column as u32, row as u32));
        let (x, y) = (offset(column, width), offset(row, height));
        let (mut light, mut covered) = (Vec3::splat(0.0), 0);
        for sample in 0..shot.samples {
            let [right, down] = within_pixel(sample, shot.samples);
            if let Some(seen) = self.follow(shot.camera.ray(x + right, y + down), directions, sample) {
                // Clipping each sample keeps a bright edge from swamping its pixel.
                (light, covered) = (light + seen.map(|level| level.min(1.0)), covered + 1);
            }
        }
        // PNG's alpha is not premultiplied, so the colour is that of the covered part alone.
        let Vec3([red, green, blue]) = (light * (1.0 / covered.max(1) as f32)).map(to_srgb);
        pixel([red, green, blue, covered as f32 / shot.samples as f32])
    }

    /// The light that comes back along a ray from the camera, or `None` where the picture is transparent.
    #[inline(always)]
    fn follow(&self, mut ray: Ray, mut directions: Directions, sample: u32) -> Option<Vec3> {
        let (mut light, mut share, mut bounces_left) = (Vec3::splat(0.0), 1.0, self.shot.bounces);
        loop {
            let index = self.search.find::<false>(&ray);
            let Some(Spot { point, normal, color, reflectivity }) = self.spot(&ray, index) else {
                let sees_through = self.shot.transparent != 0 && ray.leaving == NONE;
                return (!sees_through).then(|| light.plus(share, self.shot.background));
            };
            let (surface, mirrored) =
                (Surface { point, normal, sphere: index }, if bounces_left == 0 { 0.0 } else { reflectivity });
            let (diffuse, highlights) = self.light_on(&surface, ray.direction, directions, sample);
            light = light.plus(share, highlights.plus(1.0 - mirrored, diffuse * color));
            if mirrored <= 0.0 {
                return Some(light);
            }
            ray = surface.ray(ray.direction.plus(-2.0 * ray.direction.dot(normal), normal), f32::INFINITY);
            (share, bounces_left, directions) = (share * mirrored, bounces_left - 1, directions.branch(NONE - 1));
        }
    }

    #[inline(always)]
    fn spot(&self, ray: &Ray, index: u32) -> Option<Spot> {
        let Some(sphere) = self.spheres.get(index as usize) else {
            // A pixel's samples share its area.
            let Camera { right, parallel, .. } = self.shot.camera;
            let side = right.length() * fast::reciprocal_root(self.shot.samples as f32);
            return self.search.spot_on_triangle(ray, index, if parallel != 0 { [side, 0.0] } else { [0.0, side] });
        };
        let (normal, color) = (ray.normal_on(sphere), Vec3(sphere.color).map(from_srgb));
        let point = Vec3(sphere.center).plus(sphere.radius.abs(), normal);
        Some(Spot { point, normal, color, reflectivity: sphere.reflectivity })
    }

    /// The light that a white surface scatters, and the lamps' highlights on it, when seen along `view`.
    #[inline(always)]
    fn light_on(&self, surface: &Surface, view: Vec3, directions: Directions, sample: u32) -> (Vec3, Vec3) {
        let ambient = self.shot.ambient * self.openness(surface, directions, sample);
        let (mut diffuse, mut highlights) = (Vec3::splat(ambient), Vec3::splat(0.0));
        for (number, light) in (0..self.shot.light_count).zip(&self.shot.lights) {
            unroll(1);
            let (toward, distance) = light.seen_from(surface.point);
            let facing = surface.normal.dot(toward);
            if facing <= 0.0 {
                continue;
            }
            if light.shadows != 0 {
                let ray = surface.ray(toward.plus(light.softness, directions.branch(number).get(sample)), distance);
                if self.search.find::<true>(&ray) != NONE {
                    continue;
                }
            }
            let aligned = surface.normal.dot((toward - view).unit()).max(0.0);
            let highlight = (0..HIGHLIGHT_SQUARINGS).fold(aligned, |power, _| power * power);
            (diffuse, highlights) =
                (diffuse.plus(facing, light.color), highlights.plus(HIGHLIGHT * highlight, light.color));
        }
        (diffuse, highlights)
    }

    /// The share of the ambient light that reaches a surface.
    #[inline(always)]
    fn openness(&self, surface: &Surface, directions: Directions, sample: u32) -> f32 {
        let (rays, mut blocked) = (self.shot.occlusion_rays, 0);
        for ray in 0..rays {
            // The normal plus an even direction falls as the cosine, which is how a matt surface weighs its light.
            let direction = directions.get(sample * rays + ray).plus(1.0, surface.normal);
            blocked += u32::from(self.search.find::<true>(&surface.ray(direction, self.shot.occlusion_reach)) != NONE);
        }
        1.0 - blocked as f32 / rays.max(1) as f32
    }
}

impl Camera {
    /// The ray through the point that is `x` pixels right of the picture's middle and `y` below it.
    #[inline(always)]
    fn ray(&self, x: f32, y: f32) -> Ray {
        let moved = |from: Vec3| from.plus(x, self.right).plus(y, self.down);
        let (origin, direction) =
            if self.parallel != 0 { (moved(self.eye), self.forward) } else { (self.eye, moved(self.forward).unit()) };
        Ray { origin, direction, reach: f32::INFINITY, leaving: NONE }
    }
}

impl Light {
    /// The direction toward it, and its distance.
    #[inline(always)]
    fn seen_from(&self, point: Vec3) -> (Vec3, f32) {
        let between = self.place - point;
        if self.distant != 0 { (self.place, f32::INFINITY) } else { (between.unit(), between.length()) }
    }
}

/// From a level as a screen shows it to linear light (IEC 61966-2-1).
#[inline(always)]
pub fn from_srgb(level: f32) -> f32 {
    if level <= 0.04045 { level * (1.0 / 12.92) } else { power((level + 0.055) * (1.0 / 1.055), 2.4) }
}

#[inline(always)]
fn to_srgb(light: f32) -> f32 {
    if light <= 0.003_130_8 { light * 12.92 } else { fma(power(light, 1.0 / 2.4), 1.055, -0.055) }
}

/// The GPU's two instructions are within a thousandth of an 8-bit level of a CPU's `powf`.
#[inline(always)]
fn power(base: f32, exponent: f32) -> f32 {
    if cfg!(target_os = "cuda") { GpuFloat::exp2(fast::log2(base) * exponent) } else { GpuFloat::powf(base, exponent) }
}
