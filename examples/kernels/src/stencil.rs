//! A cell from its neighbours.

use warpsmith_device::prelude::*;

/// The seven-point Laplacian of a volume whose faces let nothing through.
#[kernel]
pub fn laplacian(x: Neighbours<f32, 3>, y: Cells<f32, 3>) {
    y.fill(|cell| {
        let at = x.around(cell, Edge::Clamp);
        let faces = at([-1, 0, 0]) + at([1, 0, 0]) + at([0, -1, 0]) + at([0, 1, 0]) + at([0, 0, -1]) + at([0, 0, 1]);
        faces - 6.0 * at([0, 0, 0])
    });
}
