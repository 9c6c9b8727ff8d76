//! Element types, and NumPy's rule for mixing them.

use std::fmt::{self, Display};
use std::str::FromStr;

/// Listed from narrow to wide, which is the order that promotion tries them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

struct Facts {
    dtype: Dtype,
    name: &'static str,
    numpy_name: &'static str,
    kind: Kind,
    bytes: usize,
}

const FACTS: [Facts; 13] = {
    const fn facts(dtype: Dtype, name: &'static str, numpy_name: &'static str, kind: Kind, bytes: usize) -> Facts {
        Facts { dtype, name, numpy_name, kind, bytes }
    }
    [
        facts(Dtype::Bool, "bool", "bool", Kind::Bool, 1),
        facts(Dtype::U8, "u8", "uint8", Kind::Unsigned, 1),
        facts(Dtype::I8, "i8", "int8", Kind::Signed, 1),
        facts(Dtype::U16, "u16", "uint16", Kind::Unsigned, 2),
        facts(Dtype::I16, "i16", "int16", Kind::Signed, 2),
        facts(Dtype::U32, "u32", "uint32", Kind::Unsigned, 4),
        facts(Dtype::I32, "i32", "int32", Kind::Signed, 4),
        facts(Dtype::U64, "u64", "uint64", Kind::Unsigned, 8),
        facts(Dtype::I64, "i64", "int64", Kind::Signed, 8),
        facts(Dtype::F16, "f16", "float16", Kind::Float, 2),
        facts(Dtype::Bf16, "bf16", "bfloat16", Kind::Float, 2),
        facts(Dtype::F32, "f32", "float32", Kind::Float, 4),
        facts(Dtype::F64, "f64", "float64", Kind::Float, 8),
    ]
};

impl Dtype {
    pub fn all() -> impl Iterator<Item = Self> {
        FACTS.iter().map(|facts| facts.dtype)
    }

    /// In bytes.
    pub fn size(self) -> usize {
        FACTS[self as usize].bytes
    }

    pub fn kind(self) -> Kind {
        FACTS[self as usize].kind
    }

    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// The narrowest type that holds both, as `numpy.promote_types` gives.
    pub fn promote(self, other: Self) -> Self {
        Self::all().find(|wider| wider.holds(self) && wider.holds(other)).unwrap_or(Self::F64)
    }

    /// Whether every value of `other` is exactly a value of `self`.
    fn holds(self, other: Self) -> bool {
        match (self.kind(), other.kind()) {
            _ if self == other => true,
            (_, Kind::Bool) => true,
            (Kind::Bool, _) | (Kind::Unsigned, Kind::Signed) | (Kind::Unsigned | Kind::Signed, Kind::Float) => false,
            _ => self.size() > other.size(),
        }
    }
}

impl Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FACTS[*self as usize].name)
    }
}

impl FromStr for Dtype {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_ascii_lowercase();
        let found = FACTS.iter().find(|facts| facts.name == name || facts.numpy_name == name);
        found.map(|facts| facts.dtype).ok_or_else(|| format!("the types are {}", FACTS.map(|f| f.name).join(", ")))
    }
}
