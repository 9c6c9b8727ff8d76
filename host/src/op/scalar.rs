//! The number types that ops are checked in, by name and by type.

use crate::Error;
use crate::parallel::{CPU_CHUNK, in_chunks};
use bytemuck::Pod;
use half::{bf16, f16};
use std::fmt;
use std::str::FromStr;

/// A number type that a check can make up and compare.
pub trait Scalar: Pod + PartialEq + fmt::Debug + Send + Sync + sealed::Sealed {
    /// Its name.
    const DTYPE: DType;
    /// The gap between 1 and the next float, which is twice the error of one rounding; 0 for an integer.
    const EPSILON: f64;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;
    /// Turns 64 random bits into a float from −1 to 1, or into any integer.
    fn from_random_bits(bits: u64) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! scalars {
    ($($variant:ident $type:ident, $epsilon:expr, |$value:ident| $to_f64:expr, |$bits:ident| $random:expr;)*) => {
        /// The name of a [`Scalar`] type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`.")] $variant,)*
        }

        const NAMES: &[(DType, &str, usize)] = &[$((DType::$variant, stringify!($type), size_of::<$type>()),)*];

        $(impl sealed::Sealed for $type {}
        impl Scalar for $type {
            const DTYPE: DType = DType::$variant;
            const EPSILON: f64 = $epsilon;
            #[inline]
            fn to_f64(self) -> f64 {
                let $value = self;
                $to_f64
            }
            #[inline]
            fn from_random_bits($bits: u64) -> Self {
                $random
            }
        })*
    };
}

scalars! {
    F32 f32, f32::EPSILON as f64, |x| x.into(), |bits| signed_unit(bits) as f32;
    F64 f64, f64::EPSILON, |x| x, |bits| signed_unit(bits);
    F16 f16, f16::EPSILON.to_f64_const(), |x| x.into(), |bits| f16::from_f64(signed_unit(bits));
    Bf16 bf16, bf16::EPSILON.to_f64_const(), |x| x.into(), |bits| bf16::from_f64(signed_unit(bits));
    I32 i32, 0.0, |x| x.into(), |bits| bits as i32;
    U32 u32, 0.0, |x| x.into(), |bits| bits as u32;
    I64 i64, 0.0, |x| x as f64, |bits| bits as i64;
    U64 u64, 0.0, |x| x as f64, |bits| bits;
    U8 u8, 0.0, |x| x.into(), |bits| bits as u8;
    U16 u16, 0.0, |x| x.into(), |bits| bits as u16;
}

#[inline]
fn signed_unit(bits: u64) -> f64 {
    bits as i64 as f64 / -(i64::MIN as f64)
}

impl DType {
    /// The size of one element, in bytes.
    pub fn bytes(self) -> usize {
        NAMES[self as usize].2
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES[*self as usize].1)
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        NAMES.iter().find(|(_, name, _)| *name == text).map(|(dtype, ..)| *dtype).ok_or_else(|| {
            let names: Vec<_> = NAMES.iter().map(|(_, name, _)| *name).collect();
            Error::Invalid(format!("`{text}` is not a type; the types are {}", names.join(", ")))
        })
    }
}

/// `len` pseudo-random values that depend only on `seed`: floats from −1 to 1, and integers over their whole range.
pub fn random<T: Scalar>(seed: u64, len: usize) -> Vec<T> {
    let (start, mut values) = (mix(seed), bytemuck::zeroed_vec(len));
    in_chunks(&mut values, CPU_CHUNK, &|first, values| {
        for (value, index) in values.iter_mut().zip(first as u64..) {
            *value = T::from_random_bits(mix(start.wrapping_add(index)));
        }
    });
    values
}

/// SplitMix64 as a function of its counter, so that every element can be made apart.
#[inline]
fn mix(counter: u64) -> u64 {
    let bits = counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// The error to allow in a float sum of `len` random terms with mean zero, whose squares add up to `squares`.
///
/// The worst-case bound, len · ε · Σ|x|, would exceed the sum itself. Roundings are instead independent, and each is at
/// most ε/2 of a running total that grows as a random walk, so their standard deviation is below ε · √(chain · Σx²) / 4,
/// where `chain` counts the terms added in a row. This allows sixteen of those, and chains of up to 2¹⁶.
#[cfg(any(feature = "matmul", feature = "reduction"))]
pub(crate) fn sum_tolerance<T: Scalar>(len: usize, squares: f64) -> f64 {
    4.0 * T::EPSILON * (len.min(1 << 16) as f64 * squares).sqrt()
}
