//! Barriers and fences.

use std::sync::atomic::{Ordering, fence};

use crate::FaultKind;
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{Arrival, BARRIERS, first_lane};
use crate::ptx::Type;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    Some(match d.opcode() {
        "bar" if d.flag("warp") => warp_barrier(d),
        "bar" | "barrier" if !d.instruction.modifiers.contains(&"cluster") => block_barrier(d),
        "membar" | "fence" => {
            let covers_bulk_copies = d.flag("proxy") && d.flag("async") && !d.flag("global");
            d.ignore(|_| true);
            Ok(Action::run(move |cx| {
                if covers_bulk_copies {
                    cx.fence_async_proxy();
                }
                cx.release_fenced();
                fence(Ordering::SeqCst);
                Ok(())
            }))
        }
        "nanosleep" | "pmevent" | "setmaxnreg" | "griddepcontrol" => Ok(no_effect(d)),
        _ => return None,
    })
}

/// An instruction that changes only timing or caches.
pub fn no_effect(d: &mut Decoder) -> Action {
    d.ignore(|_| true);
    Action::run(|_| Ok(()))
}

fn warp_barrier(d: &mut Decoder) -> Decoded {
    d.require(&["sync"])?;
    let [members] = d.operands()?;
    let members = d.source(members, Type::U32)?;
    Ok(Action::run(move |cx| {
        cx.meet("bar.warp", members, &[0; 32], &mut |cx, party| cx.synchronize_lanes(party.present))
    }))
}

fn block_barrier(d: &mut Decoder) -> Decoded {
    d.ignore(|modifier| matches!(modifier, "cta" | "aligned"));
    let kind = d.require(&["sync", "arrive", "red"])?;
    let (waits, mut operands, mut reduction) = (kind != "arrive", &d.instruction.operands[..], None);
    if kind == "red" {
        let [target, middle @ .., vote] = operands else { return Err("it needs a result and a predicate".into()) };
        let (operation, ty) = (d.require(&["popc", "and", "or"])?, d.ty()?);
        let (counts, needs_all) = (operation == "popc", operation == "and");
        reduction = Some((d.target(target, ty)?, d.source(vote, Type::PRED)?, counts, needs_all));
        operands = middle;
    }
    let (barrier, threads) = match operands {
        [barrier] => (d.source(barrier, Type::U32)?, None),
        [barrier, threads] => (d.source(barrier, Type::U32)?, Some(d.source(threads, Type::U32)?)),
        _ => return Err("it takes a barrier and, optionally, a number of threads".into()),
    };
    Ok(Action::run(move |cx| {
        let (barrier, threads) = (cx.read_uniform(barrier) as usize, threads.map(|slot| cx.read_uniform(slot) as u32));
        if barrier >= BARRIERS || threads.is_some_and(|threads| threads % 32 != 0) {
            let detail = "a barrier's number must be below 16, and its number of threads a multiple of 32";
            return cx.fault(FaultKind::Barrier, first_lane(cx.lanes), detail);
        }
        let votes = reduction.map_or(0, |(_, vote, ..)| cx.registers.predicate(vote));
        cx.arrive(
            Arrival { barrier, threads: threads.filter(|&threads| threads != 0), waits, votes },
            |cx, lanes, count| {
                cx.tally().into_iter().for_each(|tally| tally.barriers += 1);
                if let Some((target, _, counts, needs_all)) = reduction {
                    let holds = if needs_all { count.voted == count.arrived } else { count.voted > 0 };
                    cx.registers.write(target, lanes, &[if counts { count.voted.into() } else { holds.into() }; 32]);
                }
            },
        )
    }))
}
