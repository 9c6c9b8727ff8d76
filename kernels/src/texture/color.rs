//! Turning numbers into colours through a one-dimensional texture.

use super::pixel::Sample;
use warpsmith_device::{Output, Texture, grid, kernel};

/// Colours each value with the palette's texel at `(value − low) · scale`, and a NaN with transparent black.
///
/// The texture blends between its colours and clamps beyond them, so there is nothing else to do.
#[kernel]
pub fn colorize(values: &[f32], palette: Texture<[f32; 4], 1>, low: f32, scale: f32, rgba: Output<[u8; 4]>) {
    for i in grid::indices(values.len().min(rgba.len())) {
        let color = if values[i].is_nan() { [0.0; 4] } else { palette.fetch([(values[i] - low) * scale + 0.5]) };
        rgba.set(i, color.map(|channel| u8::from_real(255.0 * channel)));
    }
}
