//! The number types that the generic kernels serve.

use bytemuck::Pod;
use core::fmt::Debug;

/// An integer of up to 64 bits, or a [`Real`](crate::real::Real). Integers wrap, as NumPy's do.
///
/// The same methods run on the host, so a CPU reference and its kernel cannot disagree about a corner case.
pub trait Number: Pod + PartialOrd + Debug + Send + Sync + sealed::Sealed {
    /// Zero.
    const ZERO: Self;
    /// `self + other`.
    fn plus(self, other: Self) -> Self;
    /// `self * other`.
    fn times(self, other: Self) -> Self;
    /// `self * factor + addend`. The GPU rounds a float once; the host rounds it twice.
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self.times(factor).plus(addend)
    }
}

/// `f32`, `f64`, `i32`, `u32` or `i64`.
pub trait Element: Number {
    /// The type in which sums accumulate: 64 bits for integers, and the type itself for floats.
    type Sum: Number + From<Self>;
    /// The least value: −∞ for a float.
    const LOWEST: Self;
    /// The greatest value: ∞ for a float.
    const HIGHEST: Self;

    /// The same value in the type of its sums.
    fn widen(self) -> Self::Sum;

    /// Whether this is a float's NaN.
    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// The lesser value, or NaN if either is.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (self < other) | self.is_nan() { self } else { other }
    }

    /// The greater value, or NaN if either is.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (self > other) | self.is_nan() { self } else { other }
    }
}

mod sealed {
    pub trait Sealed: crate::Parameter<OnHost = Self> {}
}

macro_rules! numbers {
    ($($type:ty $({ $($more:tt)* })?),*: $add:expr, $multiply:expr) => {$(
        impl sealed::Sealed for $type {}
        impl Number for $type {
            // SAFETY: no bits are a zero in each of these types.
            const ZERO: Self = unsafe { core::mem::zeroed() };
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $add(self, other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $multiply(self, other)
            }
            $($($more)*)?
        }
    )*};
}
numbers!(f32, f64: core::ops::Add::add, core::ops::Mul::mul);
macro_rules! halves {
    ($($type:ty),*) => {
        numbers!($($type {
            #[inline(always)]
            fn times_plus(self, factor: Self, addend: Self) -> Self {
                Self::from_f32(self.to_f32() * factor.to_f32() + addend.to_f32())
            }
        }),*: core::ops::Add::add, core::ops::Mul::mul);
    };
}
halves!(half::f16, half::bf16);
numbers!(i8, u8, i16, u16, i32, u32, i64, u64: Self::wrapping_add, Self::wrapping_mul);

macro_rules! elements {
    ($($type:ty: $sum:ty, $lowest:ident..$highest:ident;)*) => {$(
        impl Element for $type {
            type Sum = $sum;
            const LOWEST: Self = Self::$lowest;
            const HIGHEST: Self = Self::$highest;
            #[inline(always)]
            fn widen(self) -> $sum {
                self.into()
            }
        }
    )*};
}
elements! {
    f32: f32, NEG_INFINITY..INFINITY;
    f64: f64, NEG_INFINITY..INFINITY;
    i32: i64, MIN..MAX;
    u32: u64, MIN..MAX;
    i64: i64, MIN..MAX;
}
