//! Comparison and selection.

use std::cmp::Ordering;

use super::arithmetic::Mode;
use super::lanewise::lanewise;
use super::vectorized;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Context, Slot, lanes_where};
use crate::float::Format;
use crate::ptx::{Operand, Type};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    Some(match d.opcode() {
        "setp" => set_predicate(d),
        "set" => set(d),
        "selp" => select(d),
        "slct" => select_by_sign(d),
        _ => return None,
    })
}

/// The outcomes for which a comparison is true: less, equal, greater and unordered.
pub type Relation = [bool; 4];

pub fn relation_named(name: &str) -> Option<Relation> {
    let (ordered, unordered) = name.strip_suffix('u').map_or((name, false), |ordered| (ordered, true));
    Some(match ordered {
        "lt" | "lo" => [true, false, false, unordered],
        "le" | "ls" => [true, true, false, unordered],
        "eq" => [false, true, false, unordered],
        "ne" => [true, false, true, unordered],
        "ge" | "hs" => [false, true, true, unordered],
        "gt" | "hi" => [false, false, true, unordered],
        "num" => [true, true, true, false],
        "nan" => [false, false, false, true],
        _ => return None,
    })
}

type Logic = fn(u32, u32) -> u32;

/// The operands of `setp` and `set`, with the predicate that the outcome is combined with.
#[derive(Clone, Copy)]
struct Comparison {
    relation: Relation,
    ty: Type,
    flushes: bool,
    sides: [Slot; 2],
    combination: Option<(Logic, Slot)>,
}

impl Comparison {
    fn decode<'a>(d: &mut Decoder<'a, '_, '_>) -> Decoded<(Self, &'a Operand<'a>)> {
        let relation = d.take(relation_named).ok_or("it needs a comparison such as `.lt`")?;
        let (ty, flushes, logic) = (d.ty()?, d.flag("ftz"), d.one_of(&["and", "or", "xor"]));
        let operands = d.counted_operands(3 + usize::from(logic.is_some()))?;
        let sides = [d.source(&operands[1], ty)?, d.source(&operands[2], ty)?];
        let combine: Logic = match logic {
            Some("and") => |a, b| a & b,
            Some("or") => |a, b| a | b,
            _ => |a, b| a ^ b,
        };
        let combination =
            operands.get(3).map(|with| d.source(with, Type::PRED)).transpose()?.map(|with| (combine, with));
        Ok((Self { relation, ty, flushes, sides, combination }, &operands[0]))
    }

    fn holds(&self, a: u64, b: u64) -> bool {
        let ty = self.ty.element();
        let order = match ty.format() {
            None => Some(ty.widen(a).cmp(&ty.widen(b))),
            Some(format) => {
                let value = |bits| format.to_f64(Mode::plain(format).flushing(self.flushes).flush(ty.extend(bits)));
                value(a).partial_cmp(&value(b))
            }
        };
        self.relation[order.map_or(3, |order: Ordering| (order as i8 + 1) as usize)]
    }

    /// The lanes in which each result is true: for the two halves of a pair, or else the outcome and its opposite.
    fn evaluate(&self, cx: &Context) -> [u32; 2] {
        let [a, b] = self.sides.map(|slot| cx.read(slot));
        let half = |shift: u32| lanes_where(cx.lanes, |lane| self.holds(a[lane] >> shift, b[lane] >> shift));
        let first = half(0);
        let results = [first, if self.ty.paired { half(16) } else { !first }];
        results
            .map(|lanes| self.combination.map_or(lanes, |(combine, with)| combine(lanes, cx.registers.predicate(with))))
    }
}

fn set_predicate(d: &mut Decoder) -> Decoded {
    let (comparison, results) = Comparison::decode(d)?;
    let (first, second) = d.with_predicate(results)?;
    let first = d.target(first, Type::PRED)?;
    let Comparison { relation, ty, flushes, sides, combination } = comparison;
    let is_plain = second.is_none() && combination.is_none() && !flushes;
    let vectorized = is_plain.then(|| vectorized::find_comparison(d, ty, relation, first, sides)).flatten();
    Ok(vectorized.unwrap_or(Action::run(move |cx| {
        for (target, values) in [Some(first), second].into_iter().zip(comparison.evaluate(cx)) {
            target.into_iter().for_each(|target| cx.registers.set_predicate(target, cx.lanes, values));
        }
        Ok(())
    })))
}

fn set(d: &mut Decoder) -> Decoded {
    let result = d.ty()?;
    let (comparison, target) = Comparison::decode(d)?;
    let (target, paired) = (d.target(target, result)?, comparison.ty.paired);
    let truth = result.format().map_or(if paired { 0xffff } else { u64::MAX }, Format::one);
    Ok(Action::run(move |cx| {
        let [low, high] = comparison.evaluate(cx);
        let value = |lanes: u32, lane: usize| if lanes >> lane & 1 == 1 { truth } else { 0 };
        cx.write(
            target,
            &std::array::from_fn(|lane| value(low, lane) | if paired { value(high, lane) << 16 } else { 0 }),
        );
        Ok(())
    }))
}

fn select(d: &mut Decoder) -> Decoded {
    let ty = d.ty()?;
    d.spread = Spread::Selects;
    lanewise(d, ty, &[ty, ty, Type::PRED], |[a, b, choice, _]| if choice == 1 { a } else { b })
}

fn select_by_sign(d: &mut Decoder) -> Decoded {
    let (ty, chooser, mode) = (d.ty()?, d.ty()?, Mode::plain(Format::F32).flushing(d.flag("ftz")));
    d.spread = Spread::Moves;
    lanewise(d, ty, &[ty, ty, chooser], move |[a, b, c, _]| {
        let picks_first = if chooser.is_integer() { c as i64 >= 0 } else { Format::F32.to_f64(mode.flush(c)) >= 0.0 };
        if picks_first { a } else { b }
    })
}
