//! Shuffles, votes and the other instructions through which a warp's lanes exchange values.

use std::array;

use crate::checks::Cause;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Context, Party, Row, Slot, Step, each_lane, first_lane, lanes_where};
use crate::ptx::{Operand, Type};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    Some(match d.opcode() {
        "shfl" => shuffle(d),
        "vote" => vote(d),
        "match" => match_values(d),
        "redux" => reduce(d),
        "elect" => elect(d),
        "activemask" => active_mask(d),
        _ => return None,
    })
}

/// The lanes that take part: those of a member mask, or for the forms without `.sync`, the active ones.
#[derive(Clone, Copy)]
struct Members(&'static str, Option<Slot>);

impl Members {
    /// Takes `.sync` and its mask, and returns the `N` operands before that.
    fn decode<'a, const N: usize>(
        d: &mut Decoder<'a, '_, '_>,
        name: &'static str,
    ) -> Decoded<(Self, &'a [Operand<'a>; N])> {
        let count = N + usize::from(d.flag("sync"));
        let (operands, mask) = d.counted_operands(count)?.split_first_chunk().ok_or("it lacks operands")?;
        Ok((Self(name, mask.first().map(|mask| d.source(mask, Type::U32)).transpose()?), operands))
    }

    fn meet(self, cx: &mut Context, values: &Row<u64>, finish: &mut dyn FnMut(&mut Context, Party)) -> Step {
        if let Some(mask) = self.1 {
            return cx.meet(self.0, mask, values, &mut |cx, party| finish(cx, party));
        }
        finish(cx, Party { lanes: cx.lanes, present: cx.lanes, values });
        Ok(())
    }
}

/// The lane that `lane` reads, if that is within its segment. `bounds` packs the segment's mask over a clamp.
type SourceLane = fn(lane: u32, operand: u32, first: u32, segment: u32, bound: u32) -> Option<u32>;

fn shuffle(d: &mut Decoder) -> Decoded {
    d.spread = Spread::Custom;
    let source_lane: SourceLane = match d.require(&["up", "down", "bfly", "idx"])? {
        "up" => |lane, by, _, _, bound| lane.checked_sub(by).filter(|&from| from >= bound),
        "down" => |lane, by, _, _, bound| Some(lane + by).filter(|&from| from <= bound),
        "bfly" => |lane, by, _, _, bound| Some(lane ^ by).filter(|&from| from <= bound),
        _ => |_, index, first, segment, bound| Some(first | (index & !segment)).filter(|&from| from <= bound),
    };
    d.require(&["b32"])?;
    let (members, [results, value, operand, bounds]) = Members::decode(d, "shfl")?;
    let [value, operand, bounds] =
        [d.source(value, Type::U32)?, d.source(operand, Type::U32)?, d.source(bounds, Type::U32)?];
    let (target, in_range) = d.with_predicate(results)?;
    let target = d.target(target, Type::U32)?;
    Ok(Action::run(move |cx| {
        let (operands, bounds) = (cx.read(operand), cx.read(bounds));
        let sources: Row<Option<u32>> = array::from_fn(|lane| {
            let (operand, segment, clamp) =
                (operands[lane] as u32 & 31, (bounds[lane] >> 8) as u32 & 31, bounds[lane] as u32 & 31);
            let first = lane as u32 & segment;
            source_lane(lane as u32, operand, first, segment, first | (clamp & !segment))
        });
        let from: Row<usize> = array::from_fn(|lane| sources[lane].map_or(lane, |from| from as usize % 32));
        members.meet(cx, &cx.read(value), &mut |cx, party| {
            if cx.careful || (cx.checking() && party.present != u32::MAX) {
                shuffle_marks(cx, &party, &from, value, target);
                in_range.into_iter().for_each(|slot| cx.mark_defined(slot, party.lanes));
            }
            cx.registers.write(target, party.lanes, &from.map(|from| party.values[from]));
            if let Some(slot) = in_range {
                cx.registers.set_predicate(slot, party.lanes, lanes_where(party.lanes, |lane| sources[lane].is_some()));
            }
        })
    }))
}

/// Undefined values move with a shuffle, and a lane that took no part gives one.
fn shuffle_marks(cx: &mut Context, party: &Party, from: &Row<usize>, value: Slot, target: Slot) {
    let origin = |lane: usize| match from[lane] {
        source if party.present >> source & 1 == 0 => {
            cx.checking().then(|| cx.new_origin(Cause::AbsentLane(source as u8), lane))
        }
        source => cx.origin_of(value, source).filter(|_| party.lanes >> source & 1 == 1),
    };
    let origins: Vec<_> = each_lane(party.lanes).filter_map(|lane| Some((lane, origin(lane)?))).collect();
    cx.mark_defined(target, party.lanes);
    origins.into_iter().for_each(|(lane, origin)| cx.mark_undefined(target, lane, origin));
}

/// An instruction that gives each lane a result, and perhaps a predicate, from what all the members brought.
fn exchange<'a>(
    d: &mut Decoder<'a, '_, '_>,
    (members, source): (Members, Slot),
    (results, ty): (&'a Operand<'a>, Type),
    rule: impl Fn(&Party, usize) -> (u64, bool) + Send + Sync + 'static,
) -> Decoded {
    let (target, predicate) = d.with_predicate(results)?;
    let target = d.target(target, ty)?;
    Ok(Action::run(move |cx| {
        members.meet(cx, &cx.read(source), &mut |cx, party| {
            let mut results = [(0, false); 32];
            each_lane(party.lanes).for_each(|lane| results[lane] = rule(&party, lane));
            cx.registers.write(target, party.lanes, &results.map(|(value, _)| value));
            if let Some(slot) = predicate {
                cx.registers.set_predicate(slot, party.lanes, lanes_where(party.lanes, |lane| results[lane].1));
            }
        })
    }))
}

/// As [`exchange`], for a result that is the same in every lane.
fn combine<'a>(
    d: &mut Decoder<'a, '_, '_>,
    name: &'static str,
    (from, to): (Type, Type),
    rule: impl Fn(&Party) -> u64 + Send + Sync + 'static,
) -> Decoded {
    let (members, [target, source]) = Members::decode(d, name)?;
    let (source, target) = (d.source(source, from)?, d.target(target, to)?);
    Ok(Action::run(move |cx| {
        members
            .meet(cx, &cx.read(source), &mut |cx, party| cx.registers.write(target, party.lanes, &[rule(&party); 32]))
    }))
}

fn vote(d: &mut Decoder) -> Decoded {
    let rule: fn(u32, u32) -> u32 = match d.require(&["all", "any", "uni", "ballot"])? {
        "all" => |votes, voters| (votes == voters).into(),
        "any" => |votes, _| (votes != 0).into(),
        "uni" => |votes, voters| (votes == 0 || votes == voters).into(),
        _ => |votes, _| votes,
    };
    let types = (Type::PRED, d.ty()?);
    combine(d, "vote", types, move |party| {
        rule(lanes_where(party.present, |lane| party.values[lane] == 1), party.present).into()
    })
}

fn reduce(d: &mut Decoder) -> Decoded {
    let rule: fn(i128, i128) -> i128 = match d.require(&["add", "min", "max", "and", "or", "xor"])? {
        "add" => |a, b| a + b,
        "min" => i128::min,
        "max" => i128::max,
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        _ => |a, b| a ^ b,
    };
    let ty = super::integer::integer_type(d)?;
    combine(d, "redux", (ty, ty), move |party| {
        each_lane(party.present).map(|lane| ty.widen(party.values[lane])).reduce(rule).unwrap_or(0) as u64
    })
}

fn match_values(d: &mut Decoder) -> Decoded {
    let (needs_all, ty) = (d.require(&["any", "all"])? == "all", d.ty()?);
    let (members, [results, value]) = Members::decode(d, "match")?;
    let value = d.source(value, ty)?;
    exchange(d, (members, value), (results, Type::U32), move |party, lane| {
        let same = lanes_where(party.present, |other| party.values[other] == party.values[lane]);
        (if needs_all && same != party.present { 0 } else { same.into() }, same == party.present)
    })
}

fn elect(d: &mut Decoder) -> Decoded {
    let (members, [results]) = Members::decode(d, "elect")?;
    let nothing = d.constant(0, Type::U32);
    exchange(d, (members, nothing), (results, Type::U32), |party, lane| {
        (first_lane(party.present) as u64, lane == first_lane(party.present))
    })
}

fn active_mask(d: &mut Decoder) -> Decoded {
    let (ty, [target]) = (d.ty()?, d.operands()?);
    let target = d.target(target, ty)?;
    Ok(Action::run(move |cx| {
        cx.write(target, &[cx.lanes.into(); 32]);
        Ok(())
    }))
}
