//! The one table of element types, and NumPy's rules for mixing them.

use super::Value;
use crate::Error;
use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use std::any::TypeId;
use std::fmt;
use std::str::FromStr;
use warpsmith_device::real::Real;

/// A type in the table: one that built-in ops take, and that a check can make up and compare.
pub trait Scalar: Pod + PartialEq + fmt::Debug + Send + Sync + sealed::Sealed {
    /// Its name.
    const DTYPE: DType;
    /// The gap between 1 and the next float, which is twice the error of one rounding; 0 for an integer.
    const EPSILON: f64;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;
    /// Turns 64 random bits into a float from −1 to 1, or into any integer.
    fn from_random_bits(bits: u64) -> Self;

    /// The same value, exactly.
    #[inline]
    fn to_value(self) -> Value {
        self.exactly()
    }

    /// As NumPy's `astype`: integers wrap, floats round to the nearest, and fractions are dropped.
    #[inline]
    fn from_value(value: Value) -> Self {
        Self::nearest(value)
    }
}

mod sealed {
    pub trait Sealed {
        fn exactly(self) -> super::Value;
        fn nearest(value: super::Value) -> Self;
    }
}

/// NumPy's `bool`: a byte that is true unless it is 0. Rust's own cannot hold just any bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bool(pub u8);

/// What the values of a type are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Truth values.
    Bool,
    /// Integers from 0.
    Unsigned,
    /// Integers of either sign.
    Signed,
    /// Floats.
    Float,
}

struct Facts {
    dtype: DType,
    name: &'static str,
    numpy_name: &'static str,
    kind: Kind,
    bytes: usize,
    id: TypeId,
}

macro_rules! scalars {
    ($($variant:ident $type:ident $name:literal $numpy_name:literal $kind:ident $(($epsilon:expr))?;)*) => {
        /// The name of a [`Scalar`] type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`.")] $variant,)*
        }

        const TABLE: &[Facts] = &[$(Facts {
            dtype: DType::$variant,
            name: $name,
            numpy_name: $numpy_name,
            kind: Kind::$kind,
            bytes: size_of::<$type>(),
            id: TypeId::of::<$type>(),
        }),*];

        $(impl sealed::Sealed for $type {
            #[inline]
            fn exactly(self) -> Value {
                scalars!(@exactly $kind self)
            }
            #[inline]
            fn nearest(value: Value) -> Self {
                scalars!(@nearest $kind $type value)
            }
        }

        impl Scalar for $type {
            const DTYPE: DType = DType::$variant;
            const EPSILON: f64 = 0.0 $(+ $epsilon)?;
            #[inline]
            fn to_f64(self) -> f64 {
                self.to_value().to_f64()
            }
            #[inline]
            fn from_random_bits(bits: u64) -> Self {
                scalars!(@random $kind bits)
            }
        })*
    };
    (@exactly Bool $x:ident) => { Value::Int(($x.0 != 0).into()) };
    (@exactly Float $x:ident) => { Value::Float($x.into()) };
    (@exactly $integer:ident $x:ident) => { Value::Int($x.into()) };
    (@nearest Bool $type:ident $x:ident) => { Bool(($x.to_f64() != 0.0).into()) };
    (@nearest Float f32 $x:ident) => { match $x { Value::Int(x) => x as f32, Value::Float(x) => x as f32 } };
    (@nearest Float $type:ident $x:ident) => { Real::of($x.to_f64()) };
    (@nearest $integer:ident $type:ident $x:ident) => { $x.to_bits(<$type>::DTYPE == DType::U64) as $type };
    (@random Bool $bits:ident) => { Bool($bits as u8 & 1) };
    (@random Float $bits:ident) => { Real::narrow(($bits as i64 as f64 / -(i64::MIN as f64)) as _) };
    (@random $integer:ident $bits:ident) => { $bits as _ };
}

scalars! {
    F32 f32 "f32" "float32" Float(f32::EPSILON as f64);
    F64 f64 "f64" "float64" Float(f64::EPSILON);
    F16 f16 "f16" "float16" Float(f16::EPSILON.to_f64_const());
    Bf16 bf16 "bf16" "bfloat16" Float(bf16::EPSILON.to_f64_const());
    I32 i32 "i32" "int32" Signed;
    U32 u32 "u32" "uint32" Unsigned;
    I64 i64 "i64" "int64" Signed;
    U64 u64 "u64" "uint64" Unsigned;
    U8 u8 "u8" "uint8" Unsigned;
    U16 u16 "u16" "uint16" Unsigned;
    I8 i8 "i8" "int8" Signed;
    I16 i16 "i16" "int16" Signed;
    Bool Bool "bool" "bool" Bool;
}

/// Evaluates `$body` with `$T` naming the Rust type of `$dtype`.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_scalar!(@arms $dtype, $T, $body, F32: f32, F64: f64, F16: half::f16, Bf16: half::bf16, I32: i32, U32: u32,
            I64: i64, U64: u64, U8: u8, U16: u16, I8: i8, I16: i16, Bool: $crate::op::Bool)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident: $type:ty),*) => {
        match $dtype {
            $($crate::op::DType::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_scalar;

impl DType {
    /// Every type.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        TABLE.iter().map(|facts| facts.dtype)
    }

    pub(crate) fn of(id: TypeId) -> Option<Self> {
        TABLE.iter().find(|facts| facts.id == id).map(|facts| facts.dtype)
    }

    pub(crate) fn numpy_name(self) -> &'static str {
        TABLE[self as usize].numpy_name
    }

    /// The size of one element, in bytes.
    pub fn bytes(self) -> usize {
        TABLE[self as usize].bytes
    }

    /// What its values are.
    pub fn kind(self) -> Kind {
        TABLE[self as usize].kind
    }

    /// Whether it is one of the four floats.
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// The narrowest type that holds both, or else `f64`, as `numpy.promote_types` gives.
    pub fn promote(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let holding = Self::all().filter(|wider| wider.holds(self) && wider.holds(other));
        holding.min_by_key(|wider| (wider.is_float(), wider.bytes(), wider.kind() as u8)).unwrap_or(Self::F64)
    }

    /// The type of its sums: integers accumulate in 64 bits.
    pub fn of_sum(self) -> Self {
        match self.kind() {
            Kind::Bool | Kind::Signed => Self::I64,
            Kind::Unsigned => Self::U64,
            Kind::Float => self,
        }
    }

    /// The type of its means and variances.
    pub fn of_mean(self) -> Self {
        if self.is_float() { self } else { Self::F64 }
    }

    /// Whether every value of `other` is exactly a value of `self`.
    fn holds(self, other: Self) -> bool {
        match (self.kind(), other.kind()) {
            _ if self == other => true,
            (_, Kind::Bool) => true,
            (Kind::Bool, _) | (Kind::Unsigned, Kind::Signed) | (Kind::Unsigned | Kind::Signed, Kind::Float) => false,
            _ => self.bytes() > other.bytes(),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(TABLE[*self as usize].name)
    }
}

/// Takes NumPy's names too, in either case.
impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_named = |facts: &&Facts| [facts.name, facts.numpy_name].iter().any(|it| it.eq_ignore_ascii_case(text));
        TABLE.iter().find(is_named).map(|facts| facts.dtype).ok_or_else(|| {
            let names: Vec<_> = TABLE.iter().map(|facts| facts.name).collect();
            Error::Invalid(format!("`{text}` is not a type; the types are {}", names.join(", ")))
        })
    }
}
