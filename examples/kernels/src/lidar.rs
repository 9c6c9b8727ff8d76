//! A spinning lidar, whose kernel makes its own rays.

use warpsmith_device::prelude::*;
use warpsmith_device::scene::{Ray, Scene};

/// The range and the brightness of each echo. A beam at each of the `elevations` fires so many `steps` in a turn.
#[kernel]
pub fn scan(scene: Scene, origin: [f32; 3], elevations: &[f32], steps: usize, echoes: Elements<[f32; 2]>) {
    for (i, echo) in echoes {
        let (up, around) = (elevations[i / steps], core::f32::consts::TAU * (i % steps) as f32 / steps as f32);
        let direction = [up.cos() * around.cos(), up.cos() * around.sin(), up.sin()];
        *echo = scene.nearest_hit(Ray { origin, direction }, 100.0).map_or([f32::INFINITY, 0.0], |hit| {
            let slant: f32 = (0..3).map(|axis| hit.normal[axis] * direction[axis]).sum();
            [hit.distance, slant.abs() / (hit.distance * hit.distance)]
        });
    }
}
