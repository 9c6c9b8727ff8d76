//! The two halves of a step of k-means.

use warpsmith_device::prelude::*;

map! {
    /// The number of the nearest centre.
    pub fn label(point: [f32; 2], centres: &[[f32; 2]]) -> u32 {
        let away = centres.iter().map(|centre| (point[0] - centre[0]).powi(2) + (point[1] - centre[1]).powi(2));
        away.zip(0..).fold((f32::INFINITY, 0), |best, next| if next.0 < best.0 { next } else { best }).1
    }
}

reduce! {
    /// The mean of some points, or the origin if there are none.
    pub fn centroid(point: [f32; 2]) -> (f32, f32, u32) { (point[0], point[1], 1) }
    fold((0.0, 0.0, 0), |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2))
    finish(|(x, y, count)| -> [f32; 2] { [x, y].map(|sum| sum / count.max(1) as f32) })
}
