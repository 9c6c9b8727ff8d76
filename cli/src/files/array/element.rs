//! The Rust types behind each `Dtype`, and one `Number` that any of their values passes through unchanged.

use half::{bf16, f16};

use super::Dtype;

/// A value of any element type. Comparisons make sense between two integers or two floats.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Drops any fraction.
    fn to_i128(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// Whether `converted` is this value, give or take rounding: it has neither wrapped nor overflowed.
    pub fn survives_as(self, converted: Self) -> bool {
        match converted {
            Self::Int(converted) => !self.to_f64().is_nan() && self.to_i128() == converted,
            Self::Float(converted) => converted.is_finite() == self.to_f64().is_finite(),
        }
    }
}

impl std::ops::Add for Number {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Self::Int(a.wrapping_add(b)),
            _ => Self::Float(self.to_f64() + other.to_f64()),
        }
    }
}

impl std::str::FromStr for Number {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let float = |_| text.parse().map(Self::Float);
        text.parse().map(Self::Int).or_else(float).map_err(|_| "give a number such as 2, -0.5 or 1e-3")
    }
}

pub trait Element: bytemuck::Pod {
    const DTYPE: Dtype;

    fn to_number(self) -> Number;

    /// As NumPy's `astype`: integers wrap, and floats round to the nearest.
    fn from_number(number: Number) -> Self;
}

/// NumPy's bool: a byte that is true unless it is zero.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Bool(u8);

macro_rules! elements {
    ($($type:ty, $dtype:ident, |$value:ident| $to:expr, |$number:ident| $from:expr;)*) => {$(
        impl Element for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            fn to_number(self) -> Number {
                let $value = self;
                $to
            }

            fn from_number($number: Number) -> Self {
                $from
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty: $dtype:ident),*) => {
        elements!($($type, $dtype, |value| Number::Int(value.into()), |number| number.to_i128() as $type;)*);
    };
}

integers!(u8: U8, i8: I8, u16: U16, i16: I16, u32: U32, i32: I32, u64: U64, i64: I64);

elements! {
    Bool, Bool, |value| Number::Int((value.0 != 0).into()), |number| Bool((number.to_f64() != 0.0).into());
    f16, F16, |value| Number::Float(value.into()), |number| f16::from_f32(round_to_odd(number.to_f64()));
    bf16, Bf16, |value| Number::Float(value.into()), |number| bf16::from_f32(round_to_odd(number.to_f64()));
    f32, F32, |value| Number::Float(value.into()), |number| match number {
        Number::Int(value) => value as f32,
        Number::Float(value) => value as f32,
    };
    f64, F64, |value| Number::Float(value), |number| number.to_f64();
}

/// Narrows so that a second rounding, to 16 bits, gives what a single one would: an inexact result is made odd,
/// which keeps it off every tie.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// Evaluates `$body` with `$T` naming the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(@arms $dtype, $T, $body, Bool: element::Bool, U8: u8, I8: i8, U16: u16, I16: i16, U32: u32,
            I32: i32, U64: u64, I64: i64, F16: half::f16, Bf16: half::bf16, F32: f32, F64: f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident: $type:ty),*) => {
        match $dtype {
            $(Dtype::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(super) use with_element;
