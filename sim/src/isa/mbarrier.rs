//! `mbarrier`: barriers in shared memory, which count arrivals and bytes.

use std::ops::Range;

use super::async_copy::finish_copies;
use super::load_store::is_memory_hint;
use crate::FaultKind;
use crate::checks::{Clock, IN_FLIGHT};
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{Access, Address, Block, Context, Effect, Step, Strength, each_lane, window};
use crate::memory::WRITTEN;
use crate::ptx::{Space, Type};

/// The state is opaque to kernels, so it is kept beside shared memory and not in it.
#[derive(Default)]
pub struct Mbarrier {
    offset: u32,
    expected: i64,
    pending: i64,
    bytes_pending: i64,
    /// The phases that have completed.
    phase: u64,
    arrivals: Clock,
    completed: Clock,
    /// What bulk copies have written, with the phase that they count towards.
    in_flight: Vec<(u64, Range<u32>)>,
}

impl Mbarrier {
    fn settle(&mut self) {
        if self.pending == 0 && self.bytes_pending == 0 {
            (self.phase, self.pending, self.completed) = (self.phase + 1, self.expected, self.arrivals);
        }
    }

    /// Counts the bytes of a bulk copy, which stay in flight until a thread sees this phase complete.
    pub fn receive(&mut self, written: Range<u32>, checking: bool) {
        self.bytes_pending -= written.len() as i64;
        self.in_flight.extend(checking.then_some((self.phase, written)));
        self.settle();
    }
}

/// The rank of the block that holds the barrier at an address, and its offset there.
fn place(cx: &Context, lane: usize, space: Space, address: u64) -> Step<(usize, u32)> {
    let span = cx.next_span(
        &[address; 32],
        1 << lane,
        Access { space, effect: Effect::Atomic, bytes: 8, strength: Strength::Ordered },
    )?;
    if span.space != Space::Shared {
        return Err(cx
            .trouble(FaultKind::OutOfBounds, lane, Some(address), "an mbarrier must be in shared memory".into())
            .into());
    }
    Ok((span.owner, window::offset_in_block(address)))
}

/// The rank of the barrier's block, and its index among that block's barriers.
pub fn find(cx: &Context, lane: usize, space: Space, address: u64) -> Step<(usize, usize)> {
    let (rank, offset) = place(cx, lane, space, address)?;
    let index = cx.blocks[rank].mbarriers.iter().position(|barrier| barrier.offset == offset);
    let missing =
        || cx.trouble(FaultKind::Uninitialized, lane, Some(address), "use of an mbarrier before its `init`".into());
    Ok((rank, index.ok_or_else(missing)?))
}

#[derive(Clone, Copy)]
enum Operation {
    Init,
    Invalidate,
    /// The operand is bytes to expect if `expects`, and otherwise the count. With `drops`, later phases expect fewer.
    Arrive {
        expects: bool,
        drops: bool,
    },
    /// Adds this multiple of the operand to the bytes that are pending.
    Bytes(i64),
    Wait {
        by_parity: bool,
    },
    /// Lands the thread's `cp.async` copies, and then arrives this many times.
    AfterCopies(u64),
}

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let modifiers = &d.instruction.modifiers;
    let operation = match (d.opcode(), &modifiers[..]) {
        ("cp", ["async", "mbarrier", ..]) => Operation::AfterCopies(modifiers.contains(&"noinc").into()),
        ("mbarrier", ["init", ..]) => Operation::Init,
        ("mbarrier", ["inval", ..]) => Operation::Invalidate,
        ("mbarrier", ["expect_tx", ..]) => Operation::Bytes(1),
        ("mbarrier", ["complete_tx", ..]) => Operation::Bytes(-1),
        ("mbarrier", ["test_wait" | "try_wait", ..]) => Operation::Wait { by_parity: modifiers.contains(&"parity") },
        ("mbarrier", [kind @ ("arrive" | "arrive_drop"), ..]) => {
            Operation::Arrive { expects: modifiers.contains(&"expect_tx"), drops: *kind == "arrive_drop" }
        }
        _ => return None,
    };
    Some(operands(d, operation))
}

fn operands(d: &mut Decoder, operation: Operation) -> Decoded {
    const UNDERSTOOD: &str = "async mbarrier noinc init inval expect_tx complete_tx test_wait try_wait parity arrive \
        arrive_drop noComplete relaxed acquire release b64";
    d.ignore(|modifier| is_memory_hint(modifier) || UNDERSTOOD.split(' ').any(|known| known == modifier));
    let (result, operand_type) = match operation {
        Operation::Arrive { .. } => (Some(Type::U64), Type::U32),
        Operation::Wait { by_parity } => (Some(Type::PRED), if by_parity { Type::U32 } else { Type::U64 }),
        _ => (None, Type::U32),
    };
    let (space, all) = (d.space(), &d.instruction.operands[..]);
    let Some([address, rest @ ..]) = all.get(usize::from(result.is_some())..) else {
        return Err("it needs an address".into());
    };
    let address: Address = d.address(address, space)?;
    let operand =
        if let Some(operand) = rest.first() { d.source(operand, operand_type)? } else { d.constant(1, Type::U32) };
    let target = result.map(|ty| d.target(&all[0], ty)).transpose()?;
    Ok(Action::run(move |cx| {
        if let Operation::AfterCopies(_) = operation {
            finish_copies(cx, 0)?;
        }
        let (addresses, operands, mut results) = (cx.addresses(&address), cx.read(operand), [0; 32]);
        let mut last_wait = None;
        for lane in each_lane(cx.lanes) {
            // A whole warp usually waits on one barrier, which need be tested only once.
            results[lane] = match (operation, last_wait) {
                (Operation::Wait { .. }, Some((asked, result))) if asked == (addresses[lane], operands[lane]) => result,
                _ => operation.apply(cx, lane, space, addresses[lane], operands[lane])?,
            };
            last_wait = Some(((addresses[lane], operands[lane]), results[lane]));
        }
        target.into_iter().for_each(|target| cx.write(target, &results));
        Ok(())
    }))
}

impl Operation {
    fn apply(self, cx: &mut Context, lane: usize, space: Space, address: u64, operand: u64) -> Step<u64> {
        if let Self::Init = self {
            let ((rank, offset), count) = (place(cx, lane, space, address)?, operand as i64);
            cx.blocks[rank].mbarriers.retain(|barrier| barrier.offset != offset);
            cx.blocks[rank].mbarriers.push(Mbarrier { offset, expected: count, pending: count, ..Mbarrier::default() });
            return Ok(0);
        }
        let (rank, index) = find(cx, lane, space, address)?;
        // Clocks are kept for each block, so an arrival from another one orders nothing.
        let warp = (cx.checking() && rank == cx.rank).then_some(cx.warp.index);
        let block = &mut cx.blocks[rank];
        let phase = block.mbarriers[index].phase;
        let (count, bytes, drops) = match self {
            Self::Wait { by_parity } => {
                let is_over = if by_parity { (phase ^ operand) & 1 == 1 } else { phase != operand };
                warp.filter(|_| is_over).into_iter().for_each(|warp| acquire(block, index, warp));
                cx.note_poll(address ^ phase << 32);
                return Ok(is_over.into());
            }
            Self::Init | Self::Invalidate => return Ok(block.mbarriers.swap_remove(index).phase),
            Self::Bytes(sign) => (0, sign * operand as i64, false),
            Self::AfterCopies(count) => (count, 0, false),
            Self::Arrive { expects: true, drops } => (1, operand as i64, drops),
            Self::Arrive { expects: false, drops } => (operand, 0, drops),
        };
        let barrier = &mut block.mbarriers[index];
        warp.into_iter().for_each(|warp| block.races.release(warp, &mut barrier.arrivals));
        barrier.bytes_pending += bytes;
        barrier.pending -= count as i64;
        barrier.expected -= if drops { count as i64 } else { 0 };
        if barrier.pending < 0 {
            let detail = "more threads arrive at this mbarrier than its phase expects".into();
            return Err(cx.trouble(FaultKind::Barrier, lane, Some(address), detail).into());
        }
        barrier.settle();
        Ok(phase)
    }
}

/// Orders a warp after the completed phases, and lands their copies.
fn acquire(block: &mut Block, index: usize, warp: usize) {
    let Mbarrier { phase, completed, in_flight, .. } = &mut block.mbarriers[index];
    block.races.acquire(warp, completed);
    for (_, range) in in_flight.extract_if(.., |(counted_in, _)| counted_in < phase) {
        for state in &mut block.shared_shadow.as_mut_slice()[range.start as usize..range.end as usize] {
            *state = if *state == IN_FLIGHT { WRITTEN } else { *state };
        }
    }
}
