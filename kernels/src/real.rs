//! The float types of the simulations.

use core::ops::{Add, Div, Mul, Sub};
use warpsmith_device::{Element, fast};

/// `f32` or `f64`.
pub trait Real:
    Element + From<f32> + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The nearest value.
    fn from_f64(value: f64) -> Self;
    /// The absolute value.
    fn magnitude(self) -> Self;
    /// `1 / √self`, within two units in the last place.
    fn reciprocal_root(self) -> Self;
}

macro_rules! reals {
    ($($type:ty: |$x:ident| $reciprocal_root:expr;)*) => {$(
        impl Real for $type {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn reciprocal_root(self) -> Self {
                let $x = self;
                $reciprocal_root
            }
        }
    )*};
}

reals! {
    f32: |x| fast::reciprocal_root(x);
    f64: |x| 1.0 / cuda_std::GpuFloat::sqrt(x);
}
