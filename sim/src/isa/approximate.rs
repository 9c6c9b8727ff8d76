//! The `.approx` and `.full` instructions. Results here are correctly rounded, so they lie within the error bounds
//! that the manual gives the hardware, but need not have the same last bits.

use super::arithmetic::{Mode, float_type};
use super::lanewise::elementwise;
use crate::compile::{Decoded, Decoder};
use crate::float::{Exact, Format};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let is_full = d.one_of(&["approx", "full"])? == "full";
    let function: fn(f64, f64) -> f64 = match d.opcode() {
        "div" if is_full => |a, b| a / b,
        // It multiplies by a reciprocal, which underflows to zero for the largest divisors.
        "div" => |a, b| if b.abs() > 2f64.powi(126) { a * 0f64.copysign(b) } else { a / b },
        "rcp" => |a, _| a.recip(),
        "sqrt" => |a, _| a.sqrt(),
        "rsqrt" => |a, _| a.sqrt().recip(),
        "sin" => |a, _| a.sin(),
        "cos" => |a, _| a.cos(),
        "lg2" => |a, _| a.log2(),
        "ex2" => |a, _| a.exp2(),
        "tanh" => |a, _| a.tanh(),
        _ => return Some(Err("it has no approximate form".into())),
    };
    Some(approximate(d, function))
}

fn approximate(d: &mut Decoder, function: fn(f64, f64) -> f64) -> Decoded {
    let (ty, format) = float_type(d).ok_or("it needs a floating-point type")?;
    let (mode, count) = (Mode::take(d, format), if d.opcode() == "div" { 2 } else { 1 });
    // The coarse `f64` forms read and write only the upper word.
    let kept = if format == Format::F64 && mode.flushes { u64::MAX << 32 } else { u64::MAX };
    elementwise(d, ty, count, move |[a, b, ..]| {
        let [x, y] = [a, b].map(|bits| format.to_f64(mode.flush(bits & kept)));
        match function(x, y) {
            result if !result.is_nan() => mode.flush(format.nearest(result)) & kept,
            _ if kept != u64::MAX => i64::MAX as u64 & kept,
            _ => mode.write(Exact::Nan, &[a]),
        }
    })
}
