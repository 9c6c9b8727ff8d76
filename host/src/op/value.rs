//! One type that any element passes through unchanged, and casts on the host.

use super::{DType, Kind, Scalar, with_scalar};
use crate::Error;
use std::str::FromStr;

/// A value of any [`Scalar`] type. Comparisons make sense between two integers or two floats.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    /// An integer, or a truth value as 0 or 1.
    Int(i128),
    /// A float.
    Float(f64),
}

impl Value {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Drops any fraction.
    pub(super) fn to_i128(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// What an integer is cast from. As on the device, a float goes by way of the nearest 64-bit integer.
    pub(super) fn to_bits(self, is_u64: bool) -> u64 {
        match self {
            Self::Int(value) => value as u64,
            Self::Float(value) if is_u64 && value > 0.0 => value as u64,
            Self::Float(value) => value as i64 as u64,
        }
    }

    /// Whether `converted` is this value, give or take rounding: it has neither wrapped nor overflowed.
    #[doc(hidden)]
    pub fn survives_as(self, converted: Self) -> bool {
        match converted {
            Self::Int(converted) => !self.to_f64().is_nan() && self.to_i128() == converted,
            Self::Float(converted) => converted.is_finite() == self.to_f64().is_finite(),
        }
    }
}

impl<T: Scalar> From<T> for Value {
    fn from(value: T) -> Self {
        value.to_value()
    }
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let float = |_| text.parse().map(Self::Float);
        text.parse()
            .map(Self::Int)
            .or_else(float)
            .map_err(|_| Error::Invalid("give a number such as 2, -0.5 or 1e-3".into()))
    }
}

impl DType {
    /// The type of an array of this type times a plain number, which NumPy lets raise the kind but not the size.
    pub fn promote_value(self, value: Value) -> Self {
        match (value, self.kind()) {
            (Value::Float(_), Kind::Bool | Kind::Signed | Kind::Unsigned) => Self::F64,
            (Value::Int(_), Kind::Bool) => Self::I64,
            _ => self,
        }
    }

    /// `value` rounded to this type, unless it is out of range, or has a fraction and this is no float.
    pub fn fit(self, value: Value) -> Option<Value> {
        let converted = with_scalar!(self, T => T::from_value(value).to_value());
        (value.survives_as(converted) && (self.is_float() || value.to_f64().fract() == 0.0)).then_some(converted)
    }

    /// The element at the start of `bytes`. Panics if there is none.
    pub fn read(self, bytes: &[u8]) -> Value {
        with_scalar!(self, T => element::<T>(&bytes[..size_of::<T>()]))
    }

    /// Puts `value` at the start of `bytes`, as [`Scalar::from_value`] converts it. Panics if there is no room.
    pub fn write(self, value: Value, bytes: &mut [u8]) {
        self.write_all(&[value], &mut bytes[..self.bytes()]);
    }

    /// Casts elements of this type into elements of `to`, as many as both have, as [`Scalar::from_value`] does. Gives the
    /// first that did not [survive](Value::survives_as).
    pub fn cast(self, from: &[u8], to: Self, into: &mut [u8]) -> Option<Value> {
        // Going through a small batch of values makes the code grow with the types, and not with their pairs.
        const BATCH: usize = 512;
        let (mut batch, mut misfit) = (Vec::with_capacity(BATCH), None);
        for (from, into) in from.chunks(BATCH * self.bytes()).zip(into.chunks_mut(BATCH * to.bytes())) {
            batch.clear();
            with_scalar!(self, T => batch.extend(from.chunks_exact(size_of::<T>()).map(element::<T>)));
            misfit = misfit.or(to.write_all(&batch, into));
        }
        misfit.filter(|_| to != Self::Bool)
    }

    fn write_all(self, values: &[Value], bytes: &mut [u8]) -> Option<Value> {
        let mut misfit = None;
        with_scalar!(self, T => for (&value, bytes) in values.iter().zip(bytes.chunks_exact_mut(size_of::<T>())) {
            let converted = T::from_value(value);
            bytes.copy_from_slice(bytemuck::bytes_of(&converted));
            if misfit.is_none() && !value.survives_as(converted.to_value()) {
                misfit = Some(value);
            }
        });
        misfit
    }
}

fn element<T: Scalar>(bytes: &[u8]) -> Value {
    bytemuck::pod_read_unaligned::<T>(bytes).to_value()
}
