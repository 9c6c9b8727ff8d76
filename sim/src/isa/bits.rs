//! Logic, shifts and bit fields.

use super::integer::integer_type;
use super::lanewise::{elementwise, lanewise};
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::ptx::{Kind, Type};

const U32: Type = Type::U32;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let family: fn(&mut Decoder, Type) -> Decoded = match d.opcode() {
        "and" => |d, ty| elementwise(d, ty, 2, |[a, b, ..]| a & b),
        "or" => |d, ty| elementwise(d, ty, 2, |[a, b, ..]| a | b),
        "xor" => |d, ty| elementwise(d, ty, 2, |[a, b, ..]| a ^ b),
        "not" => |d, ty| elementwise(d, ty, 1, |[a, ..]| !a),
        "cnot" => |d, ty| elementwise(d, ty, 1, |[a, ..]| (a == 0).into()),
        "lop3" => |d, ty| elementwise(d, ty, 4, look_up),
        "shl" => |d, ty| lanewise(d, ty, &[ty, U32], |[a, b, ..]| a.unbounded_shl(b as u32)),
        "shr" => |d, ty| lanewise(d, ty, &[ty, U32], move |[a, b, ..]| (ty.widen(a) >> b.min(64)) as u64),
        "shf" => funnel_shift,
        "popc" => |d, ty| lanewise(d, U32, &[ty], |[a, ..]| a.count_ones().into()),
        "clz" => {
            |d, ty| lanewise(d, U32, &[ty], move |[a, ..]| (a << (64 - ty.bits)).leading_zeros().min(ty.bits).into())
        }
        "brev" => |d, ty| elementwise(d, ty, 1, move |[a, ..]| a.reverse_bits() >> (64 - ty.bits)),
        "bfind" => find_top_bit,
        "fns" => |d, _| lanewise(d, U32, &[U32, U32, Type::S32], find_nth_set),
        "bfe" => |d, ty| lanewise(d, ty, &[ty, U32, U32], move |[a, start, len, _]| extract(ty, a, start, len)),
        "bfi" => |d, ty| lanewise(d, ty, &[ty, ty, U32, U32], move |operands| insert(ty, operands)),
        "bmsk" => bit_mask,
        "szext" => extend,
        "prmt" => permute,
        _ => return None,
    };
    if matches!(d.opcode(), "and" | "or" | "shl" | "shr" | "shf" | "bfe" | "bfi" | "prmt") {
        d.spread = Spread::Moves;
    }
    if matches!(d.opcode(), "and" | "or" | "xor" | "not") && d.flag("pred") {
        return Some(predicate_logic(d));
    }
    Some(integer_type(d).and_then(|ty| family(d, ty)))
}

fn predicate_logic(d: &mut Decoder) -> Decoded {
    let (count, rule): (_, fn(u32, u32) -> u32) = match d.opcode() {
        "and" => (2, |a, b| a & b),
        "or" => (2, |a, b| a | b),
        "xor" => (2, |a, b| a ^ b),
        _ => (1, |a, _| !a),
    };
    let operands = d.counted_operands(1 + count)?;
    let (a, b) = (d.source(&operands[1], Type::PRED)?, d.source(&operands[count], Type::PRED)?);
    let target = d.target(&operands[0], Type::PRED)?;
    Ok(Action::run(move |cx| {
        cx.registers.set_predicate(target, cx.lanes, rule(cx.registers.predicate(a), cx.registers.predicate(b)));
        Ok(())
    }))
}

fn look_up([a, b, c, table]: [u64; 4]) -> u64 {
    let pick = |value: u64, wanted: u64| if wanted == 0 { !value } else { value };
    let rows = (0..8).filter(|row| table >> row & 1 == 1);
    rows.fold(0, |result, row| result | (pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1)))
}

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count.min(64) as u32)
}

/// Takes `.clamp` or `.wrap`, which say how a count above 31 is read.
fn count_rule(d: &mut Decoder) -> Decoded<fn(u64) -> u64> {
    Ok(if d.require(&["clamp", "wrap"])? == "clamp" { |count| count.min(32) } else { |count| count & 31 })
}

fn funnel_shift(d: &mut Decoder, _: Type) -> Decoded {
    let (is_left, count) = (d.require(&["l", "r"])? == "l", count_rule(d)?);
    elementwise(d, U32, 3, move |[low, high, by, _]| {
        (high << 32 | low) >> if is_left { 32 - count(by) } else { count(by) }
    })
}

fn bit_mask(d: &mut Decoder, _: Type) -> Decoded {
    let count = count_rule(d)?;
    elementwise(d, U32, 2, move |[start, len, ..]| low_bits(count(len)) << count(start))
}

fn extend(d: &mut Decoder, ty: Type) -> Decoded {
    let count = count_rule(d)?;
    lanewise(d, ty, &[ty, U32], move |[a, bits, ..]| extract(ty, a, 0, count(bits)))
}

fn find_top_bit(d: &mut Decoder, ty: Type) -> Decoded {
    let wants_shift = d.flag("shiftamt");
    lanewise(d, U32, &[ty], move |[a, ..]| match (if ty.widen(a) < 0 { !a } else { a }).checked_ilog2() {
        None => u64::MAX,
        Some(position) => (if wants_shift { ty.bits - 1 - position } else { position }).into(),
    })
}

fn find_nth_set([mask, base, offset, _]: [u64; 4]) -> u64 {
    let is_set = |position: &u64| *position < 32 && mask >> position & 1 == 1;
    let found = match offset as i64 {
        0 => Some(base).filter(is_set),
        nth @ 1.. => (base..32).filter(is_set).nth(nth as usize - 1),
        nth => (0..=base).rev().take_while(|&position| position < 32).filter(is_set).nth((-nth - 1) as usize),
    };
    found.unwrap_or(u64::MAX)
}

/// A field's start or length, up to 64. Only the 32-bit forms ignore all but its low byte.
fn bound(ty: Type, operand: u64) -> u32 {
    (if ty.bits == 64 { operand } else { operand & 0xff }).min(64) as u32
}

fn extract(ty: Type, value: u64, start: u64, len: u64) -> u64 {
    // Shifting the widened value fills with the sign, which is what a field that runs off the top is padded with.
    match bound(ty, len) {
        0 => 0,
        len => Type::new(ty.kind, len).extend((ty.widen(value) >> bound(ty, start)) as u64),
    }
}

fn insert(ty: Type, [field, into, start, len]: [u64; 4]) -> u64 {
    let [field, mask] = [field, low_bits(bound(ty, len).into())].map(|bits| bits.unbounded_shl(bound(ty, start)));
    (into & !mask) | (field & mask)
}

fn permute(d: &mut Decoder, _: Type) -> Decoded {
    // Each mode is four selectors of the general form, picked by the low two bits of the operand.
    let selectors = d.one_of(&["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"]).map(|mode| match mode {
        "f4e" => [0x3210, 0x4321, 0x5432, 0x6543],
        "b4e" => [0x5670, 0x6701, 0x7012, 0x0123],
        "rc8" => [0x0000, 0x1111, 0x2222, 0x3333],
        "ecl" => [0x3210, 0x3211, 0x3222, 0x3333],
        "ecr" => [0x0000, 0x1110, 0x2210, 0x3210],
        _ => [0x1010, 0x3232, 0x1010, 0x3232],
    });
    elementwise(d, U32, 3, move |[a, b, c, _]| {
        let selector = selectors.map_or(c, |selectors: [u64; 4]| selectors[c as usize % 4]);
        (0..4).fold(0, |result, index| {
            let nibble = selector >> (4 * index);
            let byte = Type::new(Kind::Signed, 8).extend((b << 32 | a) >> (8 * (nibble & 7)));
            result | (if nibble & 8 == 0 { byte } else { byte >> 8 } & 0xff) << (8 * index)
        })
    })
}
