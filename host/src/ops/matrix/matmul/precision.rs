//! How closely an `f32` product keeps to `f32` arithmetic.

use crate::Error;
use std::fmt;
use std::str::FromStr;

/// How an `f32` product is computed. Where the tensor cores cannot help, each falls back to `Full`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// `f32`: plain `f32` arithmetic, or on Hopper's tensor cores `f64` arithmetic, which is faster and closer.
    #[default]
    Full,
    /// `f32-split`: each operand as a high and a low part, on the tensor cores. About as accurate as `Full`.
    Split,
    /// `tf32`: operands rounded to 11 significant bits, and summed in `f32`.
    Tf32,
}

impl Precision {
    pub(super) const ALL: [Self; 3] = [Self::Full, Self::Split, Self::Tf32];

    fn name(self) -> &'static str {
        self.op().strip_prefix("matmul-").unwrap_or("f32")
    }

    /// The name under which it is checked and tuned.
    pub(super) fn op(self) -> &'static str {
        match self {
            Self::Full => "matmul",
            Self::Split => "matmul-f32-split",
            Self::Tf32 => "matmul-tf32",
        }
    }

    /// The most by which one product of two elements may be off, as a share of it.
    pub(super) fn product_error(self) -> f64 {
        match self {
            Self::Full => 0.0,
            // Each operand may lose its last bit, and low times low is left out.
            Self::Split => 2f64.powi(-21),
            Self::Tf32 => 2f64.powi(-10),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|precision| precision.name() == text).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("`{text}` is not a precision; the precisions are {names}"))
        })
    }
}
