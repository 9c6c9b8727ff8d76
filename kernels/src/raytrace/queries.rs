//! The scene's queries, for each row of an array.

use warpsmith_device::prelude::*;
use warpsmith_device::scene::{Hit, Nearest, Ray, Scene};

/// A block lasts as long as its slowest ray, so it is small.
pub const THREADS: u32 = 128;

#[inline(always)]
fn ray(rays: Input<f32, 2>, row: usize) -> Ray {
    bytemuck::cast([0, 1, 2, 3, 4, 5].map(|column| rays[[row, column]]))
}

/// The first surface that each ray meets.
#[kernel(max_threads = THREADS, min_blocks = 8)]
pub fn nearest_hits(scene: Scene, rays: Input<f32, 2>, reach: f32, hits: Elements<Hit>) {
    for (i, hit) in hits {
        *hit = scene.nearest_hit(ray(rays, i), reach).unwrap_or(Hit::MISS);
    }
}

/// 1 for each ray that meets any.
#[kernel(max_threads = THREADS, min_blocks = 8)]
pub fn any_hits(scene: Scene, rays: Input<f32, 2>, reach: f32, hits: Elements<u8>) {
    for (i, hit) in hits {
        *hit = scene.any_hit(ray(rays, i), reach).into();
    }
}

/// The nearest point of a surface to each point.
#[kernel(max_threads = THREADS, min_blocks = 8)]
pub fn nearest_points(scene: Scene, points: Input<f32, 2>, reach: f32, found: Elements<Nearest>) {
    for (i, found) in found {
        *found = scene.nearest_point([0, 1, 2].map(|axis| points[[i, axis]]), reach).unwrap_or(Nearest::MISS);
    }
}
