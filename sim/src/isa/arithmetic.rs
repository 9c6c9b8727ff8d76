//! Floating-point arithmetic that is rounded exactly.

use super::lanewise::{elementwise, lanewise};
use crate::compile::{Decoded, Decoder};
use crate::float::{Exact, Format, Rounding};
use crate::ptx::Type;

pub const QUIET_F64: u64 = 1 << 51;

/// The modifiers that most floating-point instructions share.
#[derive(Clone, Copy)]
pub struct Mode {
    pub format: Format,
    pub rounding: Rounding,
    pub flushes: bool,
    saturates: bool,
    relu: bool,
}

pub fn rounding_named(name: &str) -> Option<Rounding> {
    Some(match name {
        "rn" => Rounding::NearestEven,
        "rna" => Rounding::NearestAway,
        "rz" => Rounding::TowardZero,
        "rm" => Rounding::Down,
        "rp" => Rounding::Up,
        _ => return None,
    })
}

impl Mode {
    pub fn plain(format: Format) -> Self {
        Self { format, rounding: Rounding::NearestEven, flushes: false, saturates: false, relu: false }
    }

    pub fn take(d: &mut Decoder, format: Format) -> Self {
        let rounding = d.take(rounding_named).unwrap_or(Rounding::NearestEven);
        Self { format, rounding, flushes: d.flag("ftz"), saturates: d.flag("sat"), relu: d.flag("relu") }
    }

    pub fn flushing(self, flushes: bool) -> Self {
        Self { flushes, ..self }
    }

    /// Applies `.ftz`.
    pub fn flush(self, bits: u64) -> u64 {
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    pub fn read(self, bits: u64) -> Exact {
        self.format.decode(self.flush(bits))
    }

    /// Applies `.ftz`, `.sat` and `.relu` to a result.
    pub fn clamp(self, bits: u64) -> u64 {
        let (bits, is_nan) = (self.flush(bits), self.format.is_nan(bits));
        match bits & self.format.sign_bit() != 0 {
            _ if is_nan && !self.saturates => bits,
            is_negative if (self.saturates || self.relu) && (is_negative || is_nan) => 0,
            _ if self.saturates => bits.min(self.format.one()),
            _ => bits,
        }
    }

    /// Rounds a result. Only `f64` passes on the payload of a NaN, from the first of `operands` that has one.
    pub fn write(self, value: Exact, operands: &[u64]) -> u64 {
        let passed_on = operands.iter().find(|&&bits| self.format == Format::F64 && self.format.is_nan(bits));
        self.clamp(passed_on.map_or_else(|| self.round(value), |nan| nan | QUIET_F64))
    }

    /// `.ftz` also flushes a result that only the subnormals' coarser steps would round up to a normal number.
    pub fn round(self, value: Exact) -> u64 {
        let bits = self.format.encode(value, self.rounding);
        if self.flushes && self.format.is_tiny(value, self.rounding) { bits & self.format.sign_bit() } else { bits }
    }

    /// Whether it leaves every result as it is.
    pub fn is_plain(self) -> bool {
        !(self.flushes || self.saturates || self.relu)
    }

    pub fn add(self, a: u64, b: u64) -> u64 {
        self.write(self.read(a).plus(self.read(b), self.rounding), &[b, a])
    }

    /// The lesser or greater number, with -0 below +0. A NaN loses to a number.
    pub fn extreme(self, wants_max: bool, a: u64, b: u64) -> u64 {
        let (format, a, b) = (self.format, self.flush(a), self.flush(b));
        let rank = |bits: u64| if bits & format.sign_bit() == 0 { bits as i64 } else { !format.abs(bits) as i64 };
        match (format.is_nan(a), format.is_nan(b)) {
            (true, true) => self.write(Exact::Nan, &[b]),
            (false, false) if (rank(a) > rank(b)) == wants_max => a,
            (false, true) => a,
            _ => b,
        }
    }
}

/// Takes the instruction's type, if it is a float.
pub fn float_type(d: &mut Decoder) -> Option<(Type, Format)> {
    d.take(|name| Type::parse(name).and_then(|ty| Some((ty, ty.format()?))))
}

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let family: fn(&mut Decoder, Type, Mode) -> Decoded = match d.opcode() {
        "add" => |d, ty, m| elementwise(d, ty, 2, move |[a, b, ..]| m.add(a, b)),
        "sub" => |d, ty, m| {
            elementwise(d, ty, 2, move |[a, b, ..]| {
                m.add(a, if m.format.is_nan(b) { b } else { b ^ m.format.sign_bit() })
            })
        },
        "mul" => |d, ty, m| elementwise(d, ty, 2, move |[a, b, ..]| m.write(m.read(a).times(m.read(b)), &[b, a])),
        "fma" | "mad" => |d, ty, m| {
            let fused = move |a, b, c| m.read(a).times(m.read(b)).plus(m.read(c), m.rounding);
            elementwise(d, ty, 3, move |[a, b, c, _]| m.write(fused(a, b, c), &[b, c, a]))
        },
        "div" => |d, ty, m| elementwise(d, ty, 2, move |[a, b, ..]| m.write(m.read(a).over(m.read(b)), &[a, b])),
        "rcp" => |d, ty, m| elementwise(d, ty, 1, move |[a, ..]| m.write(Exact::from_integer(1).over(m.read(a)), &[a])),
        "sqrt" => |d, ty, m| elementwise(d, ty, 1, move |[a, ..]| m.write(m.read(a).sqrt(), &[a])),
        "abs" | "neg" => change_sign,
        "min" | "max" => extreme,
        "copysign" => |d, ty, m| elementwise(d, ty, 2, move |[a, b, ..]| (a & m.format.sign_bit()) | m.format.abs(b)),
        "testp" => classify,
        _ => return None,
    };
    let (ty, format) = float_type(d)?;
    let mode = Mode::take(d, format);
    Some(family(d, ty, mode))
}

/// The hardware does these with an adder, so a NaN comes out as it would from an addition.
fn change_sign(d: &mut Decoder, ty: Type, mode: Mode) -> Decoded {
    let (negates, format) = (d.opcode() == "neg", mode.format);
    elementwise(d, ty, 1, move |[a, ..]| match format.is_nan(a) {
        true => mode.write(Exact::Nan, &[a]),
        false => mode.flush(if negates { a ^ format.sign_bit() } else { format.abs(a) }),
    })
}

fn extreme(d: &mut Decoder, ty: Type, mode: Mode) -> Decoded {
    let (wants_max, keeps_nan, format) = (d.opcode() == "max", d.flag("NaN"), mode.format);
    let xors_signs = d.flag("xorsign") && d.flag("abs");
    elementwise(d, ty, 2, move |[a, b, ..]| {
        if keeps_nan && (format.is_nan(a) || format.is_nan(b)) {
            return format.nan();
        } else if !xors_signs {
            return mode.extreme(wants_max, a, b);
        }
        let magnitude = mode.extreme(wants_max, format.abs(a), format.abs(b));
        if format.is_nan(magnitude) { magnitude } else { magnitude | ((a ^ b) & format.sign_bit()) }
    })
}

fn classify(d: &mut Decoder, ty: Type, Mode { format, .. }: Mode) -> Decoded {
    let (least_normal, infinity) = (format.least_normal(), format.infinity());
    let class = d.require(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
    let magnitudes = match class {
        "finite" => 0..infinity,
        "infinite" => infinity..infinity + 1,
        "number" => 0..infinity + 1,
        "notanumber" => infinity + 1..u64::MAX,
        "normal" => least_normal..infinity,
        _ => 1..least_normal,
    };
    // The manual counts zero as normal.
    let takes_zero = class == "normal";
    lanewise(d, Type::PRED, &[ty], move |[a, ..]| {
        (magnitudes.contains(&format.abs(a)) || (takes_zero && format.abs(a) == 0)).into()
    })
}
