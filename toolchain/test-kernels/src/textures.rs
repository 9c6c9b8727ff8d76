//! Mipmaps and surfaces.

use warpsmith_device::prelude::*;
use warpsmith_device::{Surface, Texture};

/// Writes each texel at its place.
#[kernel((T, D) in [(u8, 1), (u16, 2), (f32, 2), ([f32; 2], 3), ([f32; 4], 2)])]
pub fn store_texels<T: bytemuck::Pod, const D: usize>(surface: Surface<T, D>, places: &[[u32; D]], texels: &[T]) {
    for i in grid::indices(places.len()) {
        surface.write(places[i], texels[i]);
    }
}

/// Samples each place at its level.
#[kernel((S, D) in [(f32, 1), (f32, 2), ([f32; 2], 3), ([f32; 4], 2)])]
pub fn fetch_levels<S: warpsmith_device::Sample + bytemuck::Pod, const D: usize>(
    texture: Texture<S, D>,
    places: &[[f32; D]],
    levels: &[f32],
    samples: Elements<S>,
) {
    for (i, sample) in samples {
        *sample = texture.fetch_level(places[i], levels[i]);
    }
}
