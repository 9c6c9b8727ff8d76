//! `cp.async`: each thread copies up to 16 bytes from global to shared memory.

use super::load_store::is_memory_hint;
use crate::checks::IN_FLIGHT;
use crate::compile::{Action, Binding, Decoded, Decoder};
use crate::exec::{Access, Address, Context, Effect, Row, Slot, Step, Strength, each_lane, lanes_where};
use crate::memory::WRITTEN;
use crate::ptx::{Number, Operand, Space, Type};

/// A copy that its threads have not yet waited for.
pub struct PendingCopy {
    destinations: Row<u64>,
    access: Access,
    site: u32,
    /// For each lane, a bit for each byte of its source that had never been written.
    unwritten: [u16; 32],
}

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let ("cp", ["async", kind, ..]) = (d.opcode(), &d.instruction.modifiers[..]) else { return None };
    let family: fn(&mut Decoder) -> Decoded = match *kind {
        "bulk" | "mbarrier" => return None,
        "commit_group" => |_| {
            Ok(Action::run(|cx| {
                cx.warp.copies.commit(cx.lanes);
                Ok(())
            }))
        },
        "wait_group" => |d| groups_left(d).map(|left| Action::run(move |cx| finish_copies(cx, left + 1))),
        "wait_all" => |_| Ok(Action::run(|cx| finish_copies(cx, 0))),
        _ => copy,
    };
    d.ignore(|modifier| matches!(modifier, "async" | "commit_group" | "wait_group" | "wait_all"));
    Some(family(d))
}

/// The operand of a `wait_group`.
pub fn groups_left(d: &Decoder) -> Decoded<u64> {
    match d.operands()? {
        [Operand::Number(Number::Integer(groups @ 0..))] => Ok(*groups as u64),
        _ => Err("it needs a constant number of groups".into()),
    }
}

/// Lands the active lanes' copies that have been through `commits`. Other threads must be ordered after this.
pub fn finish_copies(cx: &mut Context, commits: u64) -> Step {
    let (mut copies, site, mut result) = (std::mem::take(&mut cx.warp.copies), cx.site, Ok(()));
    copies.finish(cx.lanes, commits, |lanes, copy| {
        let shadow = cx.block().shared_shadow.as_mut_slice();
        for lane in each_lane(lanes) {
            let states = &mut shadow[copy.destinations[lane] as usize..][..copy.access.bytes as usize];
            (0..)
                .zip(states)
                .for_each(|(byte, state)| *state = if copy.unwritten[lane] >> byte & 1 == 1 { 0 } else { WRITTEN });
        }
        cx.site = copy.site;
        if result.is_ok() {
            result = cx.check_races(&copy.destinations, lanes, copy.access, u32::MAX);
        }
    });
    (cx.warp.copies, cx.site) = (copies, site);
    result
}

struct Copy {
    to: Address,
    from: Address,
    bytes: u32,
    /// The bytes to read, after which the rest are zeros.
    source_bytes: Slot,
    /// A predicate that makes them all zeros.
    ignores_source: Slot,
}

fn copy(d: &mut Decoder) -> Decoded {
    let has_policy = d.flag("L2::cache_hint");
    d.ignore(|modifier| modifier == "cg" || is_memory_hint(modifier));
    let [to, from, size @ Operand::Number(Number::Integer(bytes @ (4 | 8 | 16))), rest @ ..] =
        &d.instruction.operands[..]
    else {
        return Err("it needs two addresses and a size of 4, 8 or 16".into());
    };
    if (d.space(), d.space()) != (Space::Shared, Space::Global) {
        return Err("it copies from global to shared memory".into());
    }
    let (mut source_bytes, mut ignores_source) = (d.source(size, Type::U32)?, d.constant(0, Type::PRED));
    match rest.first().filter(|_| rest.len() > usize::from(has_policy)).map(|extra| (extra, d.binding(extra))) {
        Some((extra, Some(Binding::Register { ty: Type::PRED, .. }))) => {
            ignores_source = d.source(extra, Type::PRED)?
        }
        Some((extra, _)) => source_bytes = d.source(extra, Type::U32)?,
        None => {}
    }
    let (to, from) = (d.address(to, Space::Shared)?, d.address(from, Space::Global)?);
    let copy = Copy { to, from, bytes: *bytes as u32, source_bytes, ignores_source };
    Ok(Action::run(move |cx| copy.run(cx)))
}

impl Copy {
    fn run(&self, cx: &mut Context) -> Step {
        let load = Access { space: Space::Global, effect: Effect::Load, bytes: self.bytes, strength: Strength::Weak };
        let store = Access { space: Space::Shared, effect: Effect::Store, ..load };
        let (active, lengths) = (cx.lanes, cx.read(self.source_bytes).map(|length| length.min(self.bytes.into())));
        let reading = lanes_where(active & !cx.registers.predicate(self.ignores_source), |lane| lengths[lane] > 0);
        let destinations = cx.begin_access(&self.to, store)?;
        cx.lanes = reading;
        let sources = cx.begin_access(&self.from, load)?;
        cx.lanes = active;

        let (mut values, mut unwritten) = ([[0u8; 16]; 32], [0; 32]);
        for lane in each_lane(reading) {
            let source = cx.range(lane, sources[lane], lengths[lane], load)?;
            source.read(&mut values[lane][..lengths[lane] as usize]);
            unwritten[lane] = source.unwritten();
        }
        cx.each_span(&destinations, active, store, |_, span| {
            let to = |lane: usize| span.range(lane, destinations[lane], self.bytes.into());
            each_lane(span.lanes).for_each(|lane| to(lane).write(0, &values[lane][..self.bytes as usize], IN_FLIGHT));
            Ok(())
        })?;
        if cx.checking() {
            let own = lanes_where(active, |lane| destinations[lane] < cx.grid.shared_end as u64);
            cx.warp.copies.push(own, PendingCopy { destinations, access: store, site: cx.site, unwritten });
        }
        Ok(())
    }
}
