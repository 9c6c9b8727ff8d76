//! PTX's fundamental types and state spaces.

use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float(Format),
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// The whole width, so 32 for `f16x2`.
    pub bits: u32,
    /// Whether it holds two values, each half of the width.
    pub paired: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const U32: Self = Self::new(Kind::Unsigned, 32);
    pub const S32: Self = Self::new(Kind::Signed, 32);
    pub const U64: Self = Self::new(Kind::Unsigned, 64);
    pub const F32: Self = Self::new(Kind::Float(Format::F32), 32);
    pub const F64: Self = Self::new(Kind::Float(Format::F64), 64);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits, paired: false }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let (single, paired) = name.strip_suffix("x2").map_or((name, false), |single| (single, true));
        let (kind, bits) = match single {
            "pred" => (Kind::Predicate, 1),
            "f16" => (Kind::Float(Format::F16), 16),
            "bf16" => (Kind::Float(Format::BF16), 16),
            "tf32" => (Kind::Float(Format::TF32), 32),
            "f32" => (Kind::Float(Format::F32), 32),
            "f64" => (Kind::Float(Format::F64), 64),
            "e4m3" => (Kind::Float(Format::E4M3), 8),
            "e5m2" => (Kind::Float(Format::E5M2), 8),
            "b8" | "b16" | "b32" | "b64" | "b128" => (Kind::Bits, single[1..].parse().ok()?),
            "u8" | "u16" | "u32" | "u64" => (Kind::Unsigned, single[1..].parse().ok()?),
            "s8" | "s16" | "s32" | "s64" => (Kind::Signed, single[1..].parse().ok()?),
            _ => return None,
        };
        match (paired, bits) {
            (false, _) => Some(Self::new(kind, bits)),
            (true, 8 | 16) => Some(Self { kind, bits: 2 * bits, paired }),
            (true, _) => None,
        }
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Bits | Kind::Unsigned | Kind::Signed)
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    /// The type of each value in a pair, or else this type.
    pub fn element(self) -> Self {
        Self::new(self.kind, self.bits >> u32::from(self.paired))
    }

    /// Cuts a value to this width, then extends it to 64 bits: by its sign if the type is signed.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let spare = 64u32.saturating_sub(self.bits);
        if self.is_signed() { ((value << spare) as i64 >> spare) as u64 } else { value << spare >> spare }
    }

    /// An integer's value, wide enough for either signedness.
    pub fn widen(self, value: u64) -> i128 {
        let value = self.extend(value);
        if self.is_signed() { i128::from(value as i64) } else { i128::from(value) }
    }

    /// The nearest value that this integer type can hold.
    pub fn saturate(self, value: i128) -> u64 {
        let magnitude = 1 << (self.bits.min(64) - u32::from(self.is_signed()));
        value.clamp(if self.is_signed() { -magnitude } else { 0 }, magnitude - 1) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Register,
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "global" => Self::Global,
            "const" => Self::Const,
            "shared" | "shared::cta" | "shared::cluster" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Param,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Const => "constant",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Param => "parameter",
        }
    }
}
