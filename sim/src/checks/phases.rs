//! Which accesses to global memory each thread is ordered after.
//!
//! A phase is a stretch of one block's run in which its own [`Ordering`](super::ordering::Ordering) stands still.
//! Phases and releases take their numbers from one counter. An access by another cluster is over if that cluster has
//! released since, and this one has acquired after that. No account is kept of which flag or lock carried the news,
//! which may hide a race but never invents one.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::stamp::Stamp;
use crate::Memory;
use crate::exec::Context;
use crate::memory::LazyCells;

/// The phases and releases of a launch, after which it goes unchecked.
const MAX_PHASES: u32 = 1 << 21;

/// The phases of the launch that is running. Numbers grow from launch to launch, so no stamp needs clearing.
#[derive(Debug, Default)]
pub struct Timeline {
    /// The launch's own number. All of its phases are later.
    pub start: u32,
    latest: AtomicU32,
    /// For each phase: its block, the block's time, and the release that followed.
    table: LazyCells,
}

impl Timeline {
    pub fn start_launch(&mut self, memory: &mut Memory) {
        let latest = self.latest.get_mut();
        if *latest > u32::MAX / 2 {
            memory.forget_accesses();
            *latest = 0;
        }
        *latest += 1;
        self.start = *latest;
    }

    fn tick(&self) -> u32 {
        self.latest.fetch_add(1, SeqCst) + 1
    }

    fn entry(&self, phase: u32) -> Option<&[AtomicU64; 3]> {
        self.table.get(3 * MAX_PHASES as usize).as_chunks().0.get((phase - self.start) as usize)
    }

    fn begin_phase(&self, block: [u32; 3], time: u32) -> Option<u32> {
        let phase = (self.latest.load(Relaxed) - self.start < MAX_PHASES).then(|| self.tick())?;
        let values = [pack(block), time.into(), u64::MAX];
        self.entry(phase)?.iter().zip(values).for_each(|(cell, value)| cell.store(value, Relaxed));
        Some(phase)
    }

    /// The index of the block that made an access.
    pub fn block_of(&self, access: Stamp) -> [u32; 3] {
        let packed = self.entry(access.time).map_or(0, |[block, ..]| block.load(Relaxed));
        [packed as u32, (packed >> 32) as u16 as u32, (packed >> 48) as u32]
    }
}

fn pack([x, y, z]: [u32; 3]) -> u64 {
    u64::from(x) | u64::from(y) << 32 | u64::from(z) << 48
}

/// One block's place on the timeline.
#[derive(Default)]
pub struct Phases {
    pub first: u32,
    /// The first since the last barrier of the whole block.
    pub since_barrier: u32,
    /// The block's time when the last phase began.
    time: u32,
    /// Those since the cluster's last release.
    unreleased: Vec<u32>,
    /// The timeline's latest number at the cluster's last acquire.
    acquired: u32,
}

impl Phases {
    pub fn start_block(&mut self) {
        (self.first, self.time, self.acquired) = (u32::MAX, 0, 0);
        self.unreleased.clear();
    }

    pub fn release(&mut self, timeline: &Timeline) {
        if !self.unreleased.is_empty() {
            let release = timeline.tick();
            let entries = self.unreleased.drain(..).filter_map(|phase| timeline.entry(phase));
            entries.for_each(|[.., released]| released.store(release.into(), SeqCst));
        }
    }

    pub fn acquire(&mut self, timeline: &Timeline) {
        self.acquired = timeline.latest.load(SeqCst);
    }
}

impl Context<'_> {
    /// The block's present phase, unless there is no room for it.
    pub(super) fn phase(&mut self) -> Option<u32> {
        let block = &mut self.blocks[self.rank];
        let (phases, ordering) = (&mut block.phases, &block.races.ordering);
        if phases.time != ordering.now || phases.unreleased.is_empty() {
            let phase = self.grid.device.timeline.begin_phase(block.index, ordering.now)?;
            if phases.time <= ordering.floor {
                phases.since_barrier = phase;
            }
            (phases.first, phases.time) = (phases.first.min(phase), ordering.now);
            phases.unreleased.push(phase);
        }
        phases.unreleased.last().copied()
    }

    /// Whether an access of this launch is ordered before what `thread` does now.
    pub(super) fn is_after(&self, earlier: Stamp, thread: usize) -> bool {
        let Some([block, time, released]) = self.grid.device.timeline.entry(earlier.time) else { return true };
        let (block, own) = (block.load(Relaxed), &self.blocks[self.rank]);
        // To see a strong access is to follow it, as when the last block to count itself in resets the counter.
        if earlier.is_strong() && earlier.time <= own.phases.acquired {
            return true;
        }
        if block == pack(own.index) {
            return own.races.ordering.is_before(earlier.thread(), time.load(Relaxed) as u32, thread);
        }
        // The blocks of a cluster have barriers of their own, which no clock follows.
        released.load(SeqCst) <= own.phases.acquired.into() || self.blocks.iter().any(|near| pack(near.index) == block)
    }
}
