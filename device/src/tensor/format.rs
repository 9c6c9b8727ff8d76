//! The kinds of number that the tensor cores multiply. Each is a type with no values, for use as a generic argument.

use crate::Number;
use crate::real::{bf16, e4m3, f16};
use bytemuck::Pod;
use core::convert::identity;

/// How operands are stored, and how their products are summed.
pub trait Format: Copy + 'static + sealed::Sealed {
    /// An element in memory. The 16-bit formats are handled as their bits.
    type Element: Pod;
    /// What the products are summed in.
    type Sum: Number;

    /// The operands' type, as the instructions name it.
    const KIND: Kind;
    /// The elements in one line of a [`Tile`](super::Tile).
    const LINE: u32 = super::LINE_BYTES / size_of::<Self::Element>() as u32;
    /// The elements along K that one instruction takes: a quarter of a line.
    const STEP: u32 = Self::LINE / 4;
    /// Which step of A meets which step of B, in order, to multiply one line.
    const TERMS: &'static [(u32, u32)] = &[(0, 0), (1, 1), (2, 2), (3, 3)];
    /// Whether each line's product must join the total outside the tensor core, which truncates as it adds.
    const SUMS_OUTSIDE: bool = false;
    /// Whether a line holds high and low parts.
    const IS_SPLIT: bool = Self::TERMS.len() > 4;

    /// The exact value of an element.
    fn widen(element: Self::Element) -> Self::Sum;
    /// The nearest element.
    fn narrow(sum: Self::Sum) -> Self::Element;
    /// The nearest sum to a factor such as alpha.
    fn factor(value: f64) -> Self::Sum;
}

/// The operand types of `mma` and `wgmma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// `.bf16`
    Bf16,
    /// `.f16`
    F16,
    /// `.tf32`
    Tf32,
    /// `.f64`
    F64,
    /// `.e4m3`
    E4m3,
    /// `.s8`
    I8,
}

/// bfloat16: the range of `f32` with 8 significant bits.
#[derive(Clone, Copy, Debug)]
pub enum Bf16 {}

/// IEEE half precision: 11 significant bits, up to 65,504.
#[derive(Clone, Copy, Debug)]
pub enum F16 {}

/// `f32` in memory, rounded to 11 significant bits on its way to the tensor core.
#[derive(Clone, Copy, Debug)]
pub enum Tf32 {}

/// `f32` as the sum of two tf32 numbers, after Ootomo and Yokota (arXiv 2203.03341).
///
/// A line holds the high parts of 16 numbers and then their low parts, as [`Split::parts`] gives them.
#[derive(Clone, Copy, Debug)]
pub enum Split {}

/// A [`Split`] whose parts are `f16`, which the tensor cores multiply twice as fast. A line holds 32 numbers, and they
/// must have been scaled into the range of `f16`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum HalfSplit {}

/// Double precision.
#[derive(Clone, Copy, Debug)]
pub enum F64 {}

/// `f32` in memory, multiplied and summed as `f64`. A [`Panel`](super::Panel) widens it; a tile cannot.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Widened {}

/// [`e4m3`], whose tiles must be K-major. The tensor cores keep about 14 bits of its sums. Needs `sm_89`.
#[derive(Clone, Copy, Debug)]
pub enum E4m3 {}

/// `i8`, summed in an `i32` that wraps. Its tiles must be K-major.
#[derive(Clone, Copy, Debug)]
pub enum I8 {}

/// A type whose matrices an [`epilogue!`](crate::epilogue) can multiply: `bf16`, `f16`, `e4m3`, `i8`, `f32` or `f64`.
pub trait Multiplicand: Pod + sealed::Sealed {
    /// What its products are summed in: `i32` for `i8`, `f64` for itself, and otherwise `f32`.
    type Sum: Number;
    /// How the tensor cores take it.
    type Format: Format<Sum = Self::Sum>;
}

macro_rules! multiplicands {
    ($($type:ty: $format:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl Multiplicand for $type {
            type Sum = <$format as Format>::Sum;
            type Format = $format;
        }
    )*};
}
multiplicands!(bf16: Bf16, f16: F16, e4m3: E4m3, i8: I8, f32: Tf32, f64: F64);

mod sealed {
    pub trait Sealed {}
}

macro_rules! formats {
    ($($format:ident: $element:ty => $sum:ty, $kind:ident, $widen:expr, $narrow:expr, { $($more:tt)* })*) => {$(
        impl sealed::Sealed for $format {}
        impl Format for $format {
            type Element = $element;
            type Sum = $sum;
            const KIND: Kind = Kind::$kind;
            $($more)*

            #[inline(always)]
            fn widen(element: $element) -> $sum {
                $widen(element)
            }
            #[inline(always)]
            fn narrow(sum: $sum) -> $element {
                $narrow(sum)
            }
            #[inline(always)]
            fn factor(value: f64) -> $sum {
                value as $sum
            }
        }
    )*};
}

formats! {
    Bf16: u16 => f32, Bf16, widen_bf16, |sum| pair::<Self>(sum, 0.0) as u16, {}
    F16: u16 => f32, F16, widen_f16, narrow_f16, {}
    Tf32: f32 => f32, Tf32, identity, identity, {}
    F64: f64 => f64, F64, identity, identity, {}
    Split: f32 => f32, Tf32, identity, identity, {
        // Low times high and high times low come first, while the sum is too small for truncation to hurt them.
        const TERMS: &'static [(u32, u32)] = &[(2, 0), (0, 2), (3, 1), (1, 3), (0, 0), (1, 1)];
        const SUMS_OUTSIDE: bool = true;
    }
    HalfSplit: u16 => f32, F16, widen_f16, narrow_f16, {
        const TERMS: &'static [(u32, u32)] = Split::TERMS;
        const SUMS_OUTSIDE: bool = true;
    }
    E4m3: e4m3 => f32, E4m3, e4m3::to_f32, e4m3::from_f32, {
        const SUMS_OUTSIDE: bool = true;
    }
    I8: i8 => i32, I8, i32::from, |sum| sum as i8, {}
    Widened: f32 => f64, F64, f64::from, |sum| sum as f32, {
        const STEP: u32 = F64::STEP;
    }
}

impl Split {
    /// A high and a low tf32 number, whose sum has the first 22 bits or more of `value`.
    #[inline(always)]
    pub fn parts(value: f32) -> (f32, f32) {
        const DROPPED: u32 = (1 << 13) - 1;
        let truncate = |bits: u32| f32::from_bits(bits & !DROPPED);
        let round = |value: f32| truncate(value.to_bits().wrapping_add(DROPPED.div_ceil(2)));
        if value.is_nan() {
            return (f32::NAN, 0.0);
        }
        if value.is_infinite() {
            // A high part meets the other operand's low part, which may be zero or of the wrong sign. A low part meets
            // only a high part, so an infinity there gives the infinity that plain f32 would.
            return (if value > 0.0 { 1.0 } else { -1.0 }, value);
        }
        let high = if round(value).is_finite() { round(value) } else { truncate(value.to_bits()) };
        (high, round(value - high))
    }
}

/// Two sums, rounded to a 16-bit format, in one word.
#[inline(always)]
pub(super) fn pair<F: Format>(low: f32, high: f32) -> u32 {
    let both: u32;
    macro_rules! convert {
        ($type:literal) => {
            ptx!(concat!("cvt.rn.", $type, "x2.f32 {}, {}, {};"), out(reg32) both, in(reg32) high, in(reg32) low,
                options(pure, nomem, nostack))
        };
    }
    by_kind!(F {
        Kind::Bf16 => convert!("bf16"),
        Kind::F16 => convert!("f16"),
        Kind::Tf32 | Kind::F64 | Kind::E4m3 | Kind::I8 => unreachable!("only 16-bit formats go in pairs"),
    });
    both
}

#[inline(always)]
fn widen_bf16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline(always)]
fn widen_f16(bits: u16) -> f32 {
    let value: f32;
    ptx!("cvt.f32.f16 {}, {};", out(reg32) value, in(reg16) bits, options(pure, nomem, nostack));
    value
}

#[inline(always)]
fn narrow_f16(value: f32) -> u16 {
    let bits: u16;
    ptx!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) value, options(pure, nomem, nostack));
    bits
}

#[cfg(test)]
mod tests {
    use super::Split;

    #[test]
    fn the_parts_of_a_split_are_tf32_and_keep_22_bits() {
        for value in [0.0, 1.0, -0.1, core::f32::consts::PI, 1.234_567_8e-20, -9.876_543e30, f32::MAX] {
            let (high, low) = Split::parts(value);
            assert_eq!((high.to_bits() | low.to_bits()) % (1 << 13), 0, "{value}");
            let error = f64::from(high) + f64::from(low) - f64::from(value);
            assert!(error.abs() <= f64::from(value.abs()) / f64::from(1 << 22), "{value}");
        }
    }
}
