//! The Mandelbrot set, a thread for each pixel.

use bytemuck::{Pod, Zeroable};
use core::f32::consts::TAU;
use warpsmith_device::Output;
use warpsmith_device::prelude::*;

/// A point that lasts this many steps is taken to be in the set.
const MAX_STEPS: u32 = 400;

/// The part of the complex plane to draw.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    /// The point at the centre of the picture.
    pub centre: [f32; 2],
    /// The distance from one pixel to the next.
    pub step: f32,
    /// Pixels across and down.
    pub size: [u32; 2],
}

/// The steps of z ↦ z² + c before z escapes, made continuous so that the colours have no bands.
fn escape_time([re, im]: [f32; 2]) -> Option<f32> {
    let (mut x, mut y) = (0f32, 0f32);
    for step in 0..MAX_STEPS {
        let square = x * x + y * y;
        if square > 256.0 {
            return Some(step as f32 + 3.0 - fast::log2(fast::log2(square)));
        }
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
    }
    None
}

/// Black inside the set, and a cycle of colours outside.
pub fn colour(window: Window, column: usize, row: usize) -> [u8; 4] {
    let offset = |index: usize, count: u32| (index as f32 + 0.5 - count as f32 / 2.0) * window.step;
    let point = [window.centre[0] + offset(column, window.size[0]), window.centre[1] - offset(row, window.size[1])];
    let Some(time) = escape_time(point) else { return [0, 0, 0, 255] };
    let turns = fast::log2(1.0 + time.max(0.0)) / 5.0;
    let [red, green, blue] = [0.2, 0.3, 0.4].map(|phase| (150.0 + 100.0 * fast::cos(TAU * (turns + phase))) as u8);
    [red, green, blue, 255]
}

/// Fills `pixels` with RGBA. A warp runs until its slowest pixel is done, and those of a narrow tile end at similar times.
#[kernel]
pub fn draw(window: Window, pixels: Tiles<[u8; 4], 16, 8, 128>) {
    for tile in pixels {
        let [top, left] = tile.corner();
        tile.fill(|[row, column]| colour(window, left + column, top + row));
    }
}

/// The same for an `unsafe` launch, of any two-dimensional shape.
#[kernel]
pub fn mandelbrot(window: Window, pixels: Output<[u8; 4]>) {
    let [width, height] = window.size.map(|side| side as usize);
    for row in grid::rows(height) {
        for column in grid::indices(width) {
            pixels.set(row * width + column, colour(window, column, row));
        }
    }
}
