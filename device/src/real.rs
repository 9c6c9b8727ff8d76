//! The four float types under one bound.

use crate::Number;
pub use crate::float8::e4m3;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};
pub use half::{bf16, f16};

/// `f16`, `bf16`, `f32` or `f64`.
///
/// Each operator on a 16-bit float rounds its result. To round once, or to add up many terms, compute in
/// [`Wide`](Self::Wide).
pub trait Real:
    Number
    + crate::float::Float
    + crate::safe::Stored<Value = <Self as Real>::Wide>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
{
    /// The type to compute in: `f64` for itself, and otherwise `f32`.
    type Wide: Real<Wide = Self::Wide> + From<f32>;

    /// The same value, to compute with.
    fn wide(self) -> Self::Wide;
    /// The nearest value to `wide`.
    fn narrow(wide: Self::Wide) -> Self;
    /// A constant, or a count, in this type.
    fn of(value: f64) -> Self;
}

macro_rules! reals {
    ($($type:ty: $wide:ty, $narrow:expr;)*) => {$(
        impl Real for $type {
            type Wide = $wide;
            #[inline(always)]
            fn wide(self) -> $wide {
                self.into()
            }
            #[inline(always)]
            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }
            #[inline(always)]
            fn of(value: f64) -> Self {
                $narrow(if size_of::<Self>() == 2 { round_to_odd(value) as $wide } else { value as $wide })
            }
        }
    )*};
}

reals! {
    f16: f32, f16::from_f32;
    bf16: f32, bf16::from_f32;
    f32: f32, core::convert::identity;
    f64: f64, core::convert::identity;
}

/// Narrows so that a second rounding, to 16 bits, gives what a single one would: an inexact result is made odd, which
/// keeps it off every tie.
#[inline(always)]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}
