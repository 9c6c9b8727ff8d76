//! The barrier of a cluster, and addresses in its other blocks' shared memory.

use crate::checks::Clock;
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{Context, Step, Stop, window};
use crate::ptx::{Space, Type};

/// One block's part of its cluster's barrier. The arrays hold the lanes of each warp.
#[derive(Default)]
pub struct ClusterBarrier {
    arrived: [u32; 32],
    /// The lanes whose next `wait` is already over.
    released: [u32; 32],
    arrivals: Clock,
    completed: Clock,
}

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    Some(match d.opcode() {
        "barrier" if d.flag("cluster") => {
            d.ignore(|modifier| matches!(modifier, "aligned" | "relaxed" | "release" | "acquire"));
            d.require(&["arrive", "wait"])
                .map(|kind| if kind == "arrive" { Action::run(arrive) } else { Action::run(wait) })
        }
        "mapa" | "getctarank" => map_address(d),
        _ => return None,
    })
}

fn arrive(cx: &mut Context) -> Step {
    let (warp, checking) = (cx.warp.index, cx.checking());
    let block = &mut cx.blocks[cx.rank];
    block.cluster_barrier.arrived[warp] |= cx.lanes;
    if checking {
        block.races.release(warp, &mut block.cluster_barrier.arrivals);
    }
    Ok(())
}

/// Threads that have ended count as having arrived.
fn wait(cx: &mut Context) -> Step {
    if cx
        .blocks
        .iter()
        .all(|block| block.live.iter().zip(block.cluster_barrier.arrived).all(|(live, arrived)| live & !arrived == 0))
    {
        for barrier in cx.blocks.iter_mut().map(|block| &mut block.cluster_barrier) {
            (barrier.released, barrier.completed) = (std::mem::take(&mut barrier.arrived), barrier.arrivals);
        }
    }
    let (warp, checking) = (cx.warp.index, cx.checking());
    let block = &mut cx.blocks[cx.rank];
    let waiting = cx.lanes & !block.cluster_barrier.released[warp];
    block.cluster_barrier.released[warp] &= !cx.lanes;
    if checking && waiting != cx.lanes {
        block.races.acquire(warp, &block.cluster_barrier.completed);
    }
    if waiting == 0 { Ok(()) } else { Err(Stop::Wait(waiting)) }
}

fn map_address(d: &mut Decoder) -> Decoded {
    let (space, ty, maps) = (d.space(), d.ty()?, d.opcode() == "mapa");
    let operands = d.counted_operands(2 + usize::from(maps))?;
    let address = d.bare_address(&operands[1], if space == Space::Generic { space } else { Space::Shared })?;
    let rank = operands.get(2).map(|rank| d.source(rank, Type::U32)).transpose()?;
    let target = d.target(&operands[0], if maps { ty } else { Type::U32 })?;
    Ok(Action::run(move |cx| {
        let (addresses, ranks) = (cx.addresses(&address), rank.map(|rank| cx.read(rank)));
        let result = |lane: usize| match ranks {
            Some(ranks) => window::in_block(addresses[lane], ranks[lane]),
            None => window::block_of(addresses[lane]).unwrap_or(cx.rank) as u64,
        };
        cx.write(target, &std::array::from_fn(result));
        Ok(())
    }))
}
