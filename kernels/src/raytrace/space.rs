//! Points, directions and colours.
//!
//! One rounding can move a ray across an outline, so every kernel and the CPU must round alike. A compiler may or may
//! not fuse `a * b + c`; code that steers a ray therefore never writes that, and says [`fma`] or [`Vec3::plus`].

use bytemuck::{Pod, Zeroable};
use core::ops::{Add, Mul, Sub};
use cuda_std::GpuFloat;

/// `a · b + c`, rounded once.
#[inline(always)]
pub fn fma(a: f32, b: f32, c: f32) -> f32 {
    GpuFloat::mul_add(a, b, c)
}

/// Three numbers: x, y and z, or red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Vec3(pub [f32; 3]);

impl Vec3 {
    /// The same number three times.
    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; 3])
    }

    /// Applies `f` to each number.
    #[inline(always)]
    pub fn map(self, f: impl Fn(f32) -> f32) -> Self {
        let Self([x, y, z]) = self;
        Self([f(x), f(y), f(z)])
    }

    /// Applies `f` to each pair of numbers.
    #[inline(always)]
    pub fn zip(self, other: Self, f: impl Fn(f32, f32) -> f32) -> Self {
        let (Self(a), Self(b)) = (self, other);
        Self([f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2])])
    }

    /// `self + times · other`.
    #[inline(always)]
    pub fn plus(self, times: f32, other: Self) -> Self {
        self.zip(other, |a, b| fma(times, b, a))
    }

    /// The dot product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> f32 {
        let (Self(a), Self(b)) = (self, other);
        fma(a[2], b[2], fma(a[1], b[1], a[0] * b[0]))
    }

    /// The length.
    #[inline(always)]
    pub fn length(self) -> f32 {
        GpuFloat::sqrt(self.dot(self))
    }

    /// The same direction, with length 1. Zero stays zero.
    #[inline(always)]
    pub fn unit(self) -> Self {
        self * (1.0 / self.length().max(f32::MIN_POSITIVE))
    }

    /// The sum of the three magnitudes, which bounds the length and needs no root.
    #[inline(always)]
    pub fn magnitude(self) -> f32 {
        self.0[0].abs() + self.0[1].abs() + self.0[2].abs()
    }
}

impl Add for Vec3 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, f32::add)
    }
}

impl Sub for Vec3 {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, f32::sub)
    }
}

impl Mul for Vec3 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, f32::mul)
    }
}

impl Mul<f32> for Vec3 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: f32) -> Self {
        self * Self::splat(scale)
    }
}
