//! `cvt`, between every pair of types.

use super::arithmetic::{Mode, QUIET_F64, rounding_named};
use super::lanewise::lanewise;
use crate::compile::{Decoded, Decoder, Spread};
use crate::float::{Exact, Format, Rounding};
use crate::ptx::{Kind, Type};

/// A `tf32` is kept in the upper bits of its register.
const TF32_SHIFT: u32 = 13;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    (d.opcode() == "cvt").then(|| if d.flag("pack") { pack(d) } else { convert(d) })
}

fn convert(d: &mut Decoder) -> Decoded {
    let (to, from) = (d.ty()?, d.ty()?);
    let to_integer = d.take(|name| rounding_named(name.strip_suffix('i')?));
    match (to.format(), from.format()) {
        (None, None) if d.flag("sat") => lanewise(d, to, &[from], move |[a, ..]| to.saturate(from.widen(a))),
        (None, None) => {
            d.spread = Spread::Moves;
            lanewise(d, to, &[from], |[a, ..]| a)
        }
        (Some(format), None) => {
            let mode = Mode::take(d, format);
            lanewise(d, to, &[from], move |[a, ..]| mode.write(Exact::from_integer(from.widen(a)), &[]))
        }
        (None, Some(format)) => {
            let (mode, rounding) = (Mode::take(d, format), to_integer.ok_or("it needs a rounding such as `.rzi`")?);
            let for_nan = if format == Format::F64 || to.bits == 64 { 1 << (to.bits.min(64) - 1) } else { 0 };
            lanewise(d, to, &[from], move |[a, ..]| {
                mode.read(a).to_integer(rounding).map_or(for_nan, |n| to.saturate(n))
            })
        }
        (Some(to_format), Some(from_format)) => {
            let conversion = BetweenFloats::take(d, to_format, from_format, to_integer);
            let (half, from_half) = (to.element().bits, from.element());
            let one = move |bits: u64| conversion.apply(from_half.extend(bits));
            match (to.paired, from.paired) {
                (true, false) => lanewise(d, to, &[from, from], move |[high, low, ..]| one(high) << half | one(low)),
                (true, true) => lanewise(d, to, &[from], move |[a, ..]| one(a >> from_half.bits) << half | one(a)),
                _ => lanewise(d, to, &[from], move |[a, ..]| one(a)),
            }
        }
    }
}

#[derive(Clone, Copy)]
struct BetweenFloats {
    input: Mode,
    output: Mode,
    to_integer: Option<Rounding>,
    stays_finite: bool,
}

impl BetweenFloats {
    fn take(d: &mut Decoder, to: Format, from: Format, to_integer: Option<Rounding>) -> Self {
        // `.ftz` applies to whichever side is `f32`, but the hardware ignores it on the way to `f16`.
        let mode = Mode::take(d, to);
        let input = Mode::plain(from).flushing(mode.flushes && from == Format::F32 && to != Format::F16);
        let output = mode.flushing(mode.flushes && to == Format::F32);
        Self { input, output, to_integer, stays_finite: d.flag("satfinite") }
    }

    fn apply(self, bits: u64) -> u64 {
        let (to, value) = (self.output.format, self.input.read(bits));
        let result = match self.to_integer.map_or(value, |rounding| value.round_to_integer(rounding)) {
            Exact::Nan => self.nan(bits),
            value => {
                let result = self.output.round(value);
                self.output.clamp(result - u64::from(self.stays_finite && to.abs(result) == to.infinity()))
            }
        };
        if to == Format::TF32 { result << TF32_SHIFT } else { result }
    }

    fn nan(self, bits: u64) -> u64 {
        let (from, to) = (self.input.format, self.output.format);
        if from == to && self.to_integer.is_none() && self.output.is_plain() {
            return bits;
        } else if to == Format::TF32 && self.output.rounding == Rounding::NearestAway {
            // This form is made of integer instructions, which take a NaN for a very large number.
            return (bits >> TF32_SHIFT) - u64::from(self.stays_finite);
        }
        // Flushing is a multiplication by one, which loses the payload.
        self.output.clamp(convert_nan(from, to, if self.input.flushes { from.nan() } else { bits }))
    }
}

/// To or from `f64`, a NaN keeps its sign and the top of its payload. Widening a `bf16` only shifts it.
fn convert_nan(from: Format, to: Format, bits: u64) -> u64 {
    if (from, to) == (Format::BF16, Format::F32) {
        return bits << 16;
    } else if from != Format::F64 && to != Format::F64 {
        return to.nan();
    }
    let payload = (bits << (64 - from.fraction_bits()) >> 12 | QUIET_F64) >> (52 - to.fraction_bits());
    (if bits & from.sign_bit() == 0 { 0 } else { to.sign_bit() }) | to.infinity() | payload
}

/// Clamps two integers into the low fields of a word, and fills the rest from a third.
fn pack(d: &mut Decoder) -> Decoded {
    let name = d.require(&["u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"])?;
    let kind = if name.starts_with('s') { Kind::Signed } else { Kind::Unsigned };
    let field = Type::new(kind, name[1..].parse().unwrap_or(16));
    d.require(&["sat"])?;
    d.require(&["s32"])?;
    let count = 2 + usize::from(d.flag("b32"));
    let clamp = move |value: u64| field.saturate(Type::S32.widen(value)) & ((1 << field.bits) - 1);
    lanewise(d, Type::U32, &[Type::S32; 3][..count], move |[a, b, c, _]| {
        (c << field.bits | clamp(a)) << field.bits | clamp(b)
    })
}
