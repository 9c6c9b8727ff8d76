//! Looking into a volume through a trilinear texture.

use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::GpuFloat;
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::{Output, Texture, grid, kernel, unroll};

/// A parallel ray for each pixel. All are in voxels, as `[x, y, z]`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Rays {
    /// The volume's width, height and depth.
    pub size: [f32; 3],
    /// The first sample of the top left pixel.
    pub origin: [f32; 3],
    /// From a pixel to the one on its right.
    pub right: [f32; 3],
    /// From a pixel to the one below.
    pub down: [f32; 3],
    /// From a sample to the next.
    pub forward: [f32; 3],
    /// The samples along each ray: 1 for a slice.
    pub samples: u32,
}

impl Rays {
    /// Where a sample lies, if that is within the volume. Fused operations give the host the very same answer.
    #[inline(always)]
    pub fn point(&self, row: usize, column: usize, sample: u32) -> Option<[f32; 3]> {
        let along = |from: [f32; 3], step: [f32; 3], count| from_fn(|i| GpuFloat::mul_add(step[i], count, from[i]));
        let start = along(along(self.origin, self.down, row as f32), self.right, column as f32);
        let point: [f32; 3] = along(start, self.forward, sample as f32);
        let inside = |axis: usize| (point[axis] >= 0.0) & (point[axis] <= self.size[axis]);
        (inside(0) & inside(1) & inside(2)).then_some(point)
    }
}

/// The greatest sample along each ray, passing over NaN unless all are, or `fill` if the ray misses the volume.
#[kernel]
pub fn project(volume: Texture<f32, 3>, rays: Rays, fill: f32, picture: Output<f32>, layout: Layout) {
    let picture = Matrix::output(picture, layout);
    for row in grid::rows(picture.rows()) {
        for column in grid::indices(picture.columns()) {
            let (mut greatest, mut is_inside) = (f32::NAN, false);
            for sample in 0..rays.samples {
                unroll(4);
                let point = rays.point(row, column, sample);
                greatest = greatest.max(point.map_or(f32::NAN, |point| volume.fetch(point)));
                is_inside |= point.is_some();
            }
            picture.set(row, column, if is_inside { greatest } else { fill });
        }
    }
}
