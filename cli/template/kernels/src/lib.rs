//! The code that runs on the GPU.

#![no_std]

use warpsmith_device::prelude::*;

/// Mixes two vectors: all `a` at a `weight` of 0, and all `b` at 1.
#[kernel]
pub fn blend(a: &[f32], b: &[f32], weight: f32, mixed: Elements<f32>) {
    // Each thread gets its own share of the elements.
    for (i, mixed) in mixed {
        *mixed = a[i] + weight * (b[i] - a[i]);
    }
}
