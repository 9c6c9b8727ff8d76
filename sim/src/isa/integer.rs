//! Integer arithmetic.

use super::lanewise::{elementwise, lanewise};
use crate::FaultKind;
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{each_lane, first_lane, lanes_where};
use crate::ptx::{Instruction, Kind, Number, Operand, Type};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let family: fn(&mut Decoder, Type) -> Decoded = match d.opcode() {
        "addc" | "subc" | "madc" => with_carry,
        "add" | "sub" | "mad" if d.instruction.modifiers.contains(&"cc") => with_carry,
        "add" | "sub" => add,
        "mul" | "mad" | "mul24" | "mad24" => multiply,
        "div" | "rem" => divide,
        "min" | "max" => extreme,
        "abs" => |d, ty| elementwise(d, ty, 1, |[a, ..]| (a as i64).unsigned_abs()),
        "neg" => |d, ty| elementwise(d, ty, 1, |[a, ..]| a.wrapping_neg()),
        "sad" => {
            |d, ty| elementwise(d, ty, 3, move |[a, b, c, _]| c.wrapping_add(ty.widen(a).abs_diff(ty.widen(b)) as u64))
        }
        "dp4a" | "dp2a" => dot_product,
        _ => return None,
    };
    Some(integer_type(d).and_then(|ty| {
        let action = family(d, ty)?;
        if ty == Type::new(Kind::Signed, 16) { refuse_unsound_negation(d, ty, action) } else { Ok(action) }
    }))
}

/// ptxas negates a 16-bit integer in 32 bits, and may leave -32768 as +32768 for an instruction that extends the sign.
/// Whether it does depends on its optimiser, so there is no one answer to give.
fn refuse_unsound_negation(d: &mut Decoder, ty: Type, action: Action) -> Decoded {
    let (result, value) = match (d.opcode(), &d.instruction.operands[..]) {
        ("neg" | "abs", [result, value]) | ("sub", [result, Operand::Number(Number::Integer(0)), value]) => {
            (result, value)
        }
        _ => return Ok(action),
    };
    let extends_sign = |other: &Instruction| {
        let wraps =
            matches!(other.opcode, "add" | "sub" | "neg" | "mov" | "selp" | "st") || other.modifiers.contains(&"lo");
        !wraps && other.modifiers.last() == Some(&"s16") && other.operands.iter().skip(1).any(|source| source == result)
    };
    let (all, index) = d.neighbourhood();
    let (user, run) = match (all[index + 1..].iter().chain(&all[..index]).find(|other| extends_sign(other)), action) {
        (Some(user), Action::Run(run)) => (user, run),
        (_, action) => return Ok(action),
    };
    let detail = format!(
        "`{}` of -32768 goes on to the `{}` of PTX line {}, where a GPU may see +32768; do it in 32 bits instead",
        d.instruction.mnemonic(),
        user.mnemonic(),
        user.line
    );
    let value = d.source(value, ty)?;
    Ok(Action::run(move |cx| {
        let values = cx.read(value);
        match lanes_where(cx.lanes, |lane| values[lane] as i16 == i16::MIN) {
            lanes @ 1.. if cx.checking() => cx.fault(FaultKind::Unsupported, first_lane(lanes), detail.clone()),
            _ => run(cx),
        }
    }))
}

pub fn integer_type(d: &mut Decoder) -> Decoded<Type> {
    d.take(|name| Type::parse(name).filter(|ty| ty.is_integer() && ty.bits <= 64))
        .ok_or_else(|| "it lacks a type that it can work on".into())
}

/// Clamps to the type if `saturates`, and otherwise wraps.
fn fit(ty: Type, saturates: bool, value: i128) -> u64 {
    if saturates { ty.saturate(value) } else { value as u64 }
}

fn add(d: &mut Decoder, ty: Type) -> Decoded {
    let (sign, saturates, element) = (if d.opcode() == "sub" { -1 } else { 1 }, d.flag("sat"), ty.element());
    elementwise(d, ty, 2, move |[a, b, ..]| fit(element, saturates, element.widen(a) + sign * element.widen(b)))
}

/// The product, shifted right. Wrapping loses nothing that the top half of an unsigned 64-bit product needs.
fn product(ty: Type, a: u64, b: u64, shift: u32) -> u64 {
    (ty.widen(a).wrapping_mul(ty.widen(b)) >> shift) as u64
}

fn multiply(d: &mut Decoder, ty: Type) -> Decoded {
    let (is_24_bit, adds) = (d.opcode().ends_with("24"), d.opcode().starts_with("mad"));
    let (result, shift) = match d.require(&["lo", "hi", "wide"])? {
        "lo" => (ty, 0),
        "hi" => (ty, if is_24_bit { 16 } else { ty.bits }),
        _ => (Type::new(ty.kind, 2 * ty.bits), 0),
    };
    let (factor, saturates) = (if is_24_bit { Type::new(ty.kind, 24) } else { ty }, d.flag("sat"));
    lanewise(d, result, &[ty, ty, result][..2 + usize::from(adds)], move |[a, b, c, _]| {
        fit(result, saturates, result.widen(product(factor, a, b, shift)) + result.widen(c))
    })
}

/// The manual leaves division by zero to the machine, and the hardware gives all ones.
fn divide(d: &mut Decoder, ty: Type) -> Decoded {
    let wants_remainder = d.opcode() == "rem";
    elementwise(d, ty, 2, move |[a, b, ..]| match (ty.is_signed(), wants_remainder) {
        _ if b == 0 => u64::MAX,
        (false, false) => a / b,
        (false, true) => a % b,
        (true, false) => (a as i64).wrapping_div(b as i64) as u64,
        (true, true) => (a as i64).wrapping_rem(b as i64) as u64,
    })
}

fn extreme(d: &mut Decoder, ty: Type) -> Decoded {
    let (wants_max, relu, element) = (d.opcode() == "max", d.flag("relu"), ty.element());
    elementwise(d, ty, 2, move |[a, b, ..]| {
        let (a, b) = (element.widen(a), element.widen(b));
        let chosen = if wants_max { a.max(b) } else { a.min(b) };
        (if relu { chosen.max(0) } else { chosen }) as u64
    })
}

fn dot_product(d: &mut Decoder, a_type: Type) -> Decoded {
    let b_byte = Type::new(integer_type(d)?.kind, 8);
    let (terms, first_byte) = match d.opcode() {
        "dp4a" => (4, 0),
        _ => (2, if d.require(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    let a_part = Type::new(a_type.kind, 32 / terms);
    elementwise(d, Type::U32, 3, move |[a, b, c, _]| {
        let term = |i| a_part.extend(a >> (i * a_part.bits)).wrapping_mul(b_byte.extend(b >> (8 * (first_byte + i))));
        (0..terms).map(term).fold(c, u64::wrapping_add)
    })
}

/// The instructions that read or write the carry flag. After a subtraction the flag is set if nothing was borrowed.
fn with_carry(d: &mut Decoder, ty: Type) -> Decoded {
    let (reads_carry, writes_carry) = (d.opcode().ends_with('c'), d.flag("cc"));
    let subtracts = d.opcode().starts_with("sub");
    let multiplies =
        d.opcode().starts_with("mad").then(|| if d.one_of(&["lo", "hi"]) == Some("hi") { ty.bits } else { 0 });
    let operands = d.counted_operands(3 + usize::from(multiplies.is_some()))?;
    let (a, b) = (d.source(&operands[1], ty)?, d.source(&operands[2], ty)?);
    let addend = operands.get(3).map_or(Ok(b), |c| d.source(c, ty))?;
    let (target, unsigned) = (d.target(&operands[0], ty)?, Type::new(Kind::Unsigned, ty.bits));
    Ok(Action::run(move |cx| {
        let (a, b, addend, mut sums) = (cx.read(a), cx.read(b), cx.read(addend), [0; 32]);
        for lane in each_lane(cx.lanes) {
            let left = multiplies.map_or(a[lane], |shift| product(ty, a[lane], b[lane], shift));
            let right = if subtracts { !addend[lane] } else { addend[lane] };
            let carry = if reads_carry { cx.warp.carry >> lane & 1 == 1 } else { subtracts };
            sums[lane] = unsigned.widen(left) + unsigned.widen(right) + i128::from(carry);
        }
        if writes_carry {
            cx.warp.carry = (cx.warp.carry & !cx.lanes) | lanes_where(cx.lanes, |lane| sums[lane] >> ty.bits != 0);
        }
        cx.write(target, &sums.map(|sum| sum as u64));
        Ok(())
    }))
}
