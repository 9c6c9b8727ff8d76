//! Two of the built-in ops, written again in a line each.

use warpsmith_device::{map, reduce};

map! {
    /// `y = alpha · x + y`.
    pub fn axpy(x: f32, y: &mut f32; alpha: f32) { *y += alpha * x }
}

reduce! {
    /// The dot product.
    pub fn dot(a: f32, b: f32) -> f32 { a * b } fold(0.0, |a, b| a + b)
}

reduce! {
    /// The square of a vector's length.
    pub fn sum_of_squares(x: f32) -> f32 { x * x } fold(0.0, |a, b| a + b)
}
