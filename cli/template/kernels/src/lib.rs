//! The code that runs on the GPU.

#![no_std]

use warpsmith_device::{Output, grid, kernel};

/// Mixes two vectors: all `a` at a `weight` of 0, and all `b` at 1.
#[kernel]
pub fn blend(a: &[f32], b: &[f32], weight: f32, mixed: Output<f32>) {
    // Each thread takes its share of the indices, so any grid covers any length.
    for i in grid::indices(mixed.len()) {
        mixed.set(i, a[i] + weight * (b[i] - a[i]));
    }
}
