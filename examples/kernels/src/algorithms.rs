//! A filter, a sum of each segment, and a scan whose operator does not commute.

use warpsmith_device::prelude::*;

select! {
    /// Keeps the odd numbers.
    pub fn odd(x: u32) -> bool { x % 2 == 1 }
}

reduce! {
    /// A sum that wraps.
    pub fn checksum(x: u32) -> u32 { x }
    fold(0, u32::wrapping_add)
}

scan! {
    /// The filter `y[i] = keep · y[i − 1] + (1 − keep) · x[i]`. Each step is a map `y ↦ a y + b`, and those compose.
    pub fn smooth(x: f32; keep: f32) -> (f32, f32) { (keep, (1.0 - keep) * x) }
    fold((1.0, 0.0), |(a, b), (c, d)| (a * c, b * c + d))
    finish(|(_, y)| -> f32 { y })
}
