//! Arithmetic that rounds alike in every kernel and on the CPU, since it leaves the compiler nothing to fuse.

#![allow(missing_docs, reason = "the module is hidden")]

use cuda_std::GpuFloat;

pub type Vector = [f32; 3];

#[inline(always)]
pub fn fma(a: f32, b: f32, c: f32) -> f32 {
    GpuFloat::mul_add(a, b, c)
}

#[inline(always)]
pub fn each(f: impl Fn(usize) -> f32) -> Vector {
    [f(0), f(1), f(2)]
}

#[inline(always)]
pub fn minus(a: Vector, b: Vector) -> Vector {
    each(|i| a[i] - b[i])
}

/// `a + times · b`
#[inline(always)]
pub fn plus(a: Vector, times: f32, b: Vector) -> Vector {
    each(|i| fma(times, b[i], a[i]))
}

#[inline(always)]
pub fn dot(a: Vector, b: Vector) -> f32 {
    fma(a[2], b[2], fma(a[1], b[1], a[0] * b[0]))
}

/// `a · b − c · d` by Kahan's method. It has the exact result's sign, and is zero only if that is.
#[inline(always)]
pub fn determinant(a: f32, b: f32, c: f32, d: f32) -> f32 {
    let rounded = c * d;
    fma(a, b, -rounded) + fma(-c, d, rounded)
}

#[inline(always)]
pub fn cross(a: Vector, b: Vector) -> Vector {
    each(|i| determinant(a[(i + 1) % 3], b[(i + 2) % 3], a[(i + 2) % 3], b[(i + 1) % 3]))
}

/// The sum of the three sizes, which bounds the length.
#[inline(always)]
pub fn magnitude(a: Vector) -> f32 {
    a[0].abs() + a[1].abs() + a[2].abs()
}

/// Of length 1, or `otherwise` if it has no direction.
#[inline(always)]
pub fn unit_or(a: Vector, otherwise: Vector) -> Vector {
    let scaled = each(|i| a[i] * (1.0 / magnitude(a)));
    let scale = 1.0 / GpuFloat::sqrt(dot(scaled, scaled));
    if scale > 0.0 { each(|i| scaled[i] * scale) } else { otherwise }
}
