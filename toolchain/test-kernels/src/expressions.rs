#![forbid(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use warpsmith_device::{fast, map, reduce};

map! { pub fn axpy(x: f32, y: &mut f32; alpha: f32) { *y += alpha * x } }

map! { pub fn double(value: &mut u32) { *value = value.wrapping_mul(2) } }

map! { pub fn shade(level: u8, gain: f64; low: f32, high: f32) -> f32 { (f32::from(level) * gain as f32).max(low).min(high) } }

map! {
    pub fn quickly(x: f32) -> [f32; 5] { [fast::exp(x), fast::ln(x + 2.0), fast::sin(x), fast::cos(x), fast::rsqrt(x + 2.0)] }
}

reduce! { pub fn sum_of_squares(x: f32) -> f32 { x * x } fold(0.0, |a, b| a + b) }

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Span {
    pub low: f32,
    pub high: f32,
}

map! {
    pub fn advance(velocity: Point, place: &mut Point; time: f32) {
        *place = Point { x: place.x + time * velocity.x, y: place.y + time * velocity.y, z: place.z + time * velocity.z };
    }
}

reduce! {
    pub fn extent(point: Point; along: Point) -> Span {
        let distance = point.x * along.x + point.y * along.y + point.z * along.z;
        Span { low: distance, high: distance }
    }
    fold(Span { low: f32::INFINITY, high: f32::NEG_INFINITY }, |a, b| Span { low: a.low.min(b.low), high: a.high.max(b.high) })
}

map! {
    /// Wrong on the GPU for large inputs, so a check must fail.
    pub fn two_faced(x: f32) -> f32 { if cfg!(target_os = "cuda") && x > 0.9 { x + 0.001 } else { x } }
}
