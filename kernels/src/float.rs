//! What kernels need of a float type.

use core::ops::{Add, Div, Mul, Sub};
use warpsmith_device::{Element, fast};

/// `f32` or `f64`.
pub trait Float:
    Element + From<f32> + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The gap between 1 and the next value.
    const GAP: f64;

    /// The nearest value.
    fn from_f64(value: f64) -> Self;
    /// The absolute value.
    fn magnitude(self) -> Self;
    /// The whole part, saturated.
    fn truncate(self) -> u32;
    /// The distance above the next lower whole number.
    fn fraction(self) -> Self;
    /// `1 / √self`, within two units in the last place.
    fn reciprocal_root(self) -> Self;
}

macro_rules! floats {
    ($($type:ty: |$x:ident| $reciprocal_root:expr;)*) => {$(
        impl Float for $type {
            const GAP: f64 = <$type>::EPSILON as f64;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn truncate(self) -> u32 {
                self as u32
            }
            #[inline(always)]
            fn fraction(self) -> Self {
                self - cuda_std::GpuFloat::floor(self)
            }
            #[inline(always)]
            fn reciprocal_root(self) -> Self {
                let $x = self;
                $reciprocal_root
            }
        }
    )*};
}

floats! {
    f32: |x| fast::reciprocal_root(x);
    f64: |x| 1.0 / cuda_std::GpuFloat::sqrt(x);
}
