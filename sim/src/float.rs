//! Floating point in software: every format and rounding mode, from one exact form.

/// A binary format, by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    /// `magnitude / 2^shift`, rounded to an integer, for a number of the given sign.
    fn shift_right(self, negative: bool, magnitude: u128, shift: u32) -> u128 {
        // Magnitudes stay below 2^127, so any longer shift leaves the same: less than a half.
        let (kept, lost) = match shift {
            0 => return magnitude,
            1..128 => (magnitude >> shift, magnitude << (128 - shift)),
            _ => (0, u128::from(magnitude != 0)),
        };
        const HALF: u128 = 1 << 127;
        let up = match self {
            Self::NearestEven => lost > HALF || (lost == HALF && kept & 1 == 1),
            Self::NearestAway => lost >= HALF,
            _ => lost != 0 && !self.truncates(negative),
        };
        kept + u128::from(up)
    }

    fn truncates(self, negative: bool) -> bool {
        matches!((self, negative), (Self::TowardZero, _) | (Self::Down, false) | (Self::Up, true))
    }
}

/// A value before rounding. An inexact result has its lowest bit set, far below where any format rounds.
#[derive(Clone, Copy, Debug)]
pub enum Exact {
    Nan,
    Infinite { negative: bool },
    Finite { negative: bool, magnitude: u128, exponent: i32 },
}

use Exact::{Finite, Infinite, Nan};

/// Shifts a magnitude that is not zero until it is `width` bits long.
fn normalize(magnitude: u128, exponent: i32, width: u32) -> (u128, i32) {
    let shift = magnitude.leading_zeros() - (128 - width);
    (magnitude << shift, exponent - shift as i32)
}

impl Exact {
    pub fn from_integer(value: i128) -> Self {
        Finite { negative: value < 0, magnitude: value.unsigned_abs(), exponent: 0 }
    }

    fn is_negative(self) -> bool {
        matches!(self, Infinite { negative: true } | Finite { negative: true, .. })
    }

    /// `rounding` decides only the sign of an exact zero.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        let cancelled = Finite { negative: rounding == Rounding::Down, magnitude: 0, exponent: 0 };
        let opposed = self.is_negative() != other.is_negative();
        match (self, other) {
            (Nan, _) | (_, Nan) => Nan,
            (Infinite { .. }, Infinite { .. }) if opposed => Nan,
            (Finite { magnitude: 0, .. }, Finite { magnitude: 0, .. }) if opposed => cancelled,
            (Infinite { .. }, _) | (_, Finite { magnitude: 0, .. }) => self,
            (_, Infinite { .. }) | (Finite { magnitude: 0, .. }, _) => other,
            (Finite { magnitude: a, exponent: ea, .. }, Finite { magnitude: b, exponent: eb, .. }) => {
                let ((a, ea), (b, eb)) = (normalize(a, ea, 125), normalize(b, eb, 125));
                let (negative, large, exponent, small) =
                    if (ea, a) >= (eb, b) { (self.is_negative(), a, ea, b) } else { (other.is_negative(), b, eb, a) };
                let gap = ea.abs_diff(eb).min(127);
                let small = (small >> gap) | u128::from(small >> gap << gap != small);
                match if opposed { large - small } else { large + small } {
                    0 => cancelled,
                    magnitude => Finite { negative, magnitude, exponent },
                }
            }
        }
    }

    pub fn times(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Finite { magnitude: a, exponent: ea, .. }, Finite { magnitude: b, exponent: eb, .. }) => {
                Finite { negative, magnitude: a * b, exponent: ea + eb }
            }
            (Nan | Finite { magnitude: 0, .. }, _) | (_, Nan | Finite { magnitude: 0, .. }) => Nan,
            _ => Infinite { negative },
        }
    }

    pub fn over(self, other: Self) -> Self {
        let negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Nan, _) | (_, Nan) | (Infinite { .. }, Infinite { .. }) => Nan,
            (Finite { magnitude: 0, .. }, Finite { magnitude: 0, .. }) => Nan,
            (Infinite { .. }, _) | (_, Finite { magnitude: 0, .. }) => Infinite { negative },
            (Finite { magnitude: 0, .. }, _) | (_, Infinite { .. }) => Finite { negative, magnitude: 0, exponent: 0 },
            (Finite { magnitude: a, exponent: ea, .. }, Finite { magnitude: b, exponent: eb, .. }) => {
                let (a, ea) = normalize(a, ea, 125);
                Finite { negative, magnitude: (a / b) | u128::from(a % b != 0), exponent: ea - eb }
            }
        }
    }

    pub fn sqrt(self) -> Self {
        match self {
            Finite { magnitude: 0, .. } | Infinite { negative: false } => self,
            Finite { negative: false, magnitude, exponent } => {
                let (magnitude, exponent) = normalize(magnitude, exponent, 124);
                let magnitude = magnitude << (exponent & 1);
                let root = magnitude.isqrt();
                Finite {
                    negative: false,
                    magnitude: root | u128::from(root * root != magnitude),
                    exponent: exponent >> 1,
                }
            }
            _ => Nan,
        }
    }

    pub fn round_to_integer(self, rounding: Rounding) -> Self {
        match self {
            Finite { negative, magnitude, exponent: exponent @ ..0 } => {
                let magnitude = rounding.shift_right(negative, magnitude, exponent.unsigned_abs());
                Finite { negative, magnitude, exponent: 0 }
            }
            _ => self,
        }
    }

    /// The rounded value, or something beyond every 64-bit type if it is too large. NaN has none.
    pub fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let magnitude = match self.round_to_integer(rounding) {
            Nan => return None,
            Infinite { .. } => 1 << 65,
            Finite { magnitude, exponent, .. } => (magnitude as i128) << exponent.min(65),
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}

impl Format {
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    /// Its 19 bits sit at the top of a 32-bit register.
    pub const TF32: Self = Self { exponent_bits: 8, fraction_bits: 10 };
    pub const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };
    pub const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    pub const E5M2: Self = Self { exponent_bits: 5, fraction_bits: 2 };
    /// It has no infinity, and only all ones is NaN.
    pub const E4M3: Self = Self { exponent_bits: 4, fraction_bits: 3 };

    pub fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub fn fraction_bits(self) -> u32 {
        self.fraction_bits
    }

    pub fn infinity(self) -> u64 {
        if self == Self::E4M3 { self.nan() } else { self.sign_bit() - self.least_normal() }
    }

    pub fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    /// The NaN that the hardware gives for an invalid operation.
    pub fn nan(self) -> u64 {
        if self == Self::F64 { 0xfff8 << 48 } else { self.sign_bit() - 1 }
    }

    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn abs(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.abs(bits) > self.infinity() - u64::from(self == Self::E4M3)
    }

    /// Turns a subnormal into a zero of the same sign.
    pub fn flush(self, bits: u64) -> u64 {
        if self.abs(bits) < self.least_normal() { bits & self.sign_bit() } else { bits }
    }

    /// Whether `value` would still be below the normal numbers if it were rounded to their precision.
    pub fn is_tiny(self, value: Exact, rounding: Rounding) -> bool {
        self.abs(self.encode(value.times(Exact::from_integer(2)), rounding)) < 2 * self.least_normal()
    }

    pub fn decode(self, bits: u64) -> Exact {
        let negative = bits & self.sign_bit() != 0;
        if self.is_nan(bits) {
            return Nan;
        } else if self.abs(bits) == self.infinity() {
            return Infinite { negative };
        }
        let field = (self.abs(bits) >> self.fraction_bits) as i32;
        let magnitude = (bits & (self.least_normal() - 1)) | if field == 0 { 0 } else { self.least_normal() };
        let exponent = field.max(1) - self.bias() - self.fraction_bits as i32;
        Finite { negative, magnitude: magnitude.into(), exponent }
    }

    pub fn encode(self, value: Exact, rounding: Rounding) -> u64 {
        let bits = match value {
            Nan => return self.nan(),
            Infinite { .. } => self.infinity(),
            Finite { magnitude: 0, .. } => 0,
            Finite { negative, magnitude, exponent } => {
                let field = (magnitude.ilog2() as i32 + exponent + self.bias()).max(1);
                let significand = match field - self.bias() - self.fraction_bits as i32 - exponent {
                    shift @ ..0 => magnitude << -shift,
                    shift => rounding.shift_right(negative, magnitude, shift as u32),
                };
                // Adding lets the hidden bit, and any carry out of the rounding, step the exponent field.
                let bits = ((field as u128 - 1) << self.fraction_bits) + significand;
                bits.min((self.infinity() - u64::from(rounding.truncates(negative))).into()) as u64
            }
        };
        if value.is_negative() { bits | self.sign_bit() } else { bits }
    }

    /// Exact, since every format fits in an `f64`.
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(Self::F64.encode(self.decode(bits), Rounding::NearestEven)),
        }
    }

    pub fn nearest(self, value: f64) -> u64 {
        match self {
            Self::F32 if !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.encode(Self::F64.decode(value.to_bits()), Rounding::NearestEven),
        }
    }
}
