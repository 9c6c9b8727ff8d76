//! The video instructions, which work on bytes and half-words picked out of their operands.

use super::compare::relation_named;
use super::integer::integer_type;
use super::lanewise::{Rule, apply};
use crate::compile::{Decoded, Decoder};
use crate::ptx::{Kind, Name, Operand, Type};

type Operation = Box<dyn Fn(i128, i128) -> i128 + Send + Sync>;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let name = d.opcode().strip_prefix('v')?;
    let stem = name.trim_end_matches(['2', '4']);
    let operation: Operation = match stem {
        "add" => Box::new(|a, b| a + b),
        "sub" => Box::new(|a, b| a - b),
        "avrg" => Box::new(|a, b| (a + b + i128::from(a + b >= 0)) >> 1),
        "absdiff" => Box::new(|a, b| (a - b).abs()),
        "min" => Box::new(i128::min),
        "max" => Box::new(i128::max),
        "shl" | "shr" => {
            let (wraps, is_left) = (d.one_of(&["clamp", "wrap"]) == Some("wrap"), stem == "shl");
            let count = move |by: i128| if wraps { by & 31 } else { by.clamp(0, 32) };
            // The hardware's shifter is 34 bits wide.
            Box::new(move |a, by| if is_left { a << count(by) << 94 >> 94 } else { a >> count(by) })
        }
        "set" => {
            let relation = d.take(relation_named)?;
            Box::new(move |a, b| relation[(a.cmp(&b) as i8 + 1) as usize].into())
        }
        _ => return None,
    };
    Some(video(d, operation, name[stem.len()..].parse().unwrap_or(1)))
}

/// A selector such as `b2` or `h10`: the width of its parts, and their numbers from the lowest.
fn selector(operand: &Operand) -> Decoded<Option<(u32, Vec<u32>)>> {
    let Operand::Name(Name { component: Some(text), .. }) = operand else { return Ok(None) };
    let (bits, digits) =
        (if text.starts_with('b') { 8 } else { 16 }, text.strip_prefix(['b', 'h']).unwrap_or_default());
    let parts: Option<Vec<_>> = digits.chars().rev().map(|digit| digit.to_digit(64 / bits)).collect();
    Ok(Some((bits, parts.filter(|parts| !parts.is_empty()).ok_or(format!("`.{text}` is not a selector"))?)))
}

fn whole<'a>(operand: &Operand<'a>) -> Operand<'a> {
    match *operand {
        Operand::Name(name) => Operand::Name(Name { component: None, ..name }),
        Operand::Number(number) => Operand::Number(number),
        _ => Operand::List(Vec::new()),
    }
}

fn merge(into: u64, value: i128, bits: u32, index: u32) -> u64 {
    let mask = ((1u64 << bits) - 1) << (bits * index);
    (into & !mask) | ((value as u64) << (bits * index) & mask)
}

fn video(d: &mut Decoder, operation: Operation, count: u32) -> Decoded {
    let result = if d.opcode().starts_with("vset") { Type::U32 } else { integer_type(d)? };
    let (types, saturates) = ([integer_type(d)?, integer_type(d)?], d.flag("sat"));
    let secondary = d.one_of(&["add", "min", "max"]).map(|name| match name {
        "add" => |a, b| a + b,
        "min" => i128::min,
        _ => i128::max,
    });
    let operands = d.counted_operands(d.instruction.operands.len().clamp(3, 4))?;
    let [to, from_a, from_b] = [selector(&operands[0])?, selector(&operands[1])?, selector(&operands[2])?];
    let fit = move |value: i128, bits: u32| {
        let ty = Type::new(result.kind, bits);
        if saturates { ty.widen(ty.saturate(value)) } else { value }
    };
    let part = move |side: usize, word: u64, bits: u32, index: u32| {
        Type::new(types[side].kind, bits).widen(word >> (bits * index))
    };

    let rule: Rule = if count == 1 {
        let shifts = d.opcode().starts_with("vsh");
        let [to, from_a, from_b] =
            [to, from_a, from_b].map(|selector| selector.map_or((32, 0), |(bits, parts)| (bits, parts[0])));
        Box::new(move |[a, b, c, _]| {
            let value = operation(part(0, a, from_a.0, from_a.1), part(1, b, from_b.0, from_b.1));
            // Hopper departs from the manual thrice. A part is clamped as if unsigned, so only from above, and a whole
            // unsigned sum or difference only from below. And `.h1` takes the result's upper half, not its lower.
            let value = match (to.0, result.kind) {
                _ if !saturates => value,
                (8 | 16, _) => fit((value as u64).into(), to.0),
                (_, Kind::Unsigned) if !shifts => (value.max(0) as u32).into(),
                _ => fit(value, to.0),
            };
            let value = if to == (16, 1) { value >> 16 } else { value };
            merge(c, secondary.map_or(value, |secondary| secondary(value, result.widen(c))), to.0, to.1)
        })
    } else {
        let bits = 32 / count;
        let parts = |selector: Option<(u32, Vec<u32>)>, first: u32| {
            selector.map_or_else(|| (first..first + count).collect(), |(_, parts)| parts)
        };
        let (written, from_a, from_b) = (parts(to, 0), parts(from_a, 0), parts(from_b, count));
        let is_inside = |parts: &[u32], end: u32| parts.iter().all(|&part| part < end);
        if !is_inside(&written, count)
            || [&from_a, &from_b].iter().any(|from| from.len() != count as usize || !is_inside(from, 2 * count))
        {
            return Err("a selector does not suit it".into());
        }
        Box::new(move |[a, b, c, _]| {
            written.iter().fold(c, |word, &index| {
                let [x, y] = [(0, &from_a), (1, &from_b)]
                    .map(|(side, from)| part(side, b << 32 | a, bits, from[index as usize]));
                let value = fit(operation(x, y), bits);
                if secondary.is_some() { word.wrapping_add(value as u64) } else { merge(word, value, bits, index) }
            })
        })
    };
    let sources = operands[1..]
        .iter()
        .map(|operand| Ok((d.source(&whole(operand), Type::U32)?, Type::U32)))
        .collect::<Decoded<_>>()?;
    let target = d.target(&whole(&operands[0]), Type::U32)?;
    Ok(apply(d, (target, Type::U32), sources, rule))
}
