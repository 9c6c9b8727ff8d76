//! A block's named barriers, and the end of a thread, which counts as arriving at all of them.

use super::{Context, Step, Stop, each_lane, lanes_where};
use crate::checks::Clock;

pub const BARRIERS: usize = 16;

/// How the active lanes come to a barrier.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub barrier: usize,
    /// The threads that it waits for, or `None` for the whole block.
    pub threads: Option<u32>,
    /// Whether the lanes wait too, as for `sync` but not for `arrive`.
    pub waits: bool,
    /// The lanes whose predicate is true, for a reduction.
    pub votes: u32,
}

/// The result of a barrier's reduction.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub voted: u32,
    pub arrived: u32,
}

/// Each array has the lanes of every warp.
#[derive(Default)]
struct Barrier {
    arrived: [u32; 32],
    waiting: [u32; 32],
    votes: [u32; 32],
    threads: Option<u32>,
    /// Where in the kernel the last thread arrived, and at which instruction.
    position: u32,
    site: u32,
    clock: Clock,
}

#[derive(Default)]
pub struct Barriers {
    all: [Barrier; BARRIERS],
    /// One bit for each barrier that a thread has arrived at.
    in_use: u32,
    /// The lanes that are free to go, but have not yet had their turn.
    released: [u32; 32],
    counts: [Count; 32],
}

impl Barriers {
    pub fn reset(&mut self) {
        each_lane(std::mem::take(&mut self.in_use)).for_each(|index| self.all[index] = Barrier::default());
        self.released = [0; 32];
    }

    /// The threads at the barrier that these lanes wait at, if they wait at one.
    pub fn company(&self, warp: usize, lanes: u32) -> Option<u32> {
        let barrier = self.all.iter().find(|barrier| barrier.waiting[warp] & lanes != 0)?;
        Some(population(&barrier.arrived))
    }
}

fn population(lanes: &[u32]) -> u32 {
    lanes.iter().map(|lanes| lanes.count_ones()).sum()
}

impl Context<'_> {
    /// Calls `finish` for the lanes that may go on, and has the rest wait.
    pub fn arrive(&mut self, arrival: Arrival, finish: impl FnOnce(&mut Self, u32, Count)) -> Step {
        let (warp, active, checking) = (self.warp.index, self.lanes, self.checking());
        let (position, site) = (self.kernel_position(), self.site);
        let block = self.block();
        let barrier = &mut block.barriers.all[arrival.barrier];
        let newcomers = active & !barrier.waiting[warp] & !block.barriers.released[warp];
        if newcomers != 0 {
            barrier.arrived[warp] |= newcomers;
            barrier.votes[warp] |= newcomers & arrival.votes;
            barrier.waiting[warp] |= if arrival.waits { newcomers } else { 0 };
            (barrier.threads, barrier.position, barrier.site) = (arrival.threads, position, site);
            block.barriers.in_use |= 1 << arrival.barrier;
            if checking {
                block.races.release(warp, &mut barrier.clock);
            }
            self.release_if_complete(arrival.barrier)?;
        }
        let barriers = &mut self.block().barriers;
        let free = if arrival.waits { active & barriers.released[warp] } else { active };
        barriers.released[warp] &= !free;
        let count = barriers.counts[warp];
        if free != 0 {
            finish(self, free, count);
        }
        if free == active { Ok(()) } else { Err(Stop::Wait(active & !free)) }
    }

    /// The hardware counts warps: one has arrived once all of its live lanes have.
    fn release_if_complete(&mut self, index: usize) -> Step {
        let (warps, checking) = (self.grid.warps(), self.checking());
        let block = self.block();
        let barrier = &mut block.barriers.all[index];
        let live = lanes_where(u32::MAX >> (32 - warps), |warp| block.live[warp] != 0);
        let present = lanes_where(u32::MAX >> (32 - warps), |warp| {
            barrier.arrived[warp] != 0 && block.live[warp] & !barrier.arrived[warp] == 0
        });
        let enough = barrier.threads.is_some_and(|threads| present.count_ones() >= threads.div_ceil(32));
        if !enough && live & !present != 0 {
            return Ok(());
        }

        let count =
            Count { voted: population(&barrier.votes[..warps]), arrived: population(&barrier.arrived[..warps]) };
        let is_block_wide = (0..warps).all(|warp| block.live[warp] & !barrier.waiting[warp] == 0);
        for warp in each_lane(present) {
            if barrier.waiting[warp] != 0 {
                block.barriers.released[warp] |= barrier.waiting[warp];
                block.barriers.counts[warp] = count;
                if checking && !is_block_wide {
                    block.races.acquire(warp, &barrier.clock);
                }
            }
            (barrier.arrived[warp], barrier.waiting[warp], barrier.votes[warp]) = (0, 0, 0);
        }
        if barrier.arrived == [0; 32] {
            block.barriers.in_use &= !(1 << index);
        }
        if checking && is_block_wide {
            block.races.synchronize_block();
        }
        let (position, site, expects_all) = (barrier.position, barrier.site, barrier.threads.is_none());
        if checking && expects_all && (count.arrived as usize) < self.grid.threads {
            (0..warps).try_for_each(|warp| self.check_none_skipped(warp, u32::MAX, position, site))?;
        }
        Ok(())
    }

    /// Ends the active lanes.
    pub(super) fn exit(&mut self) -> Step {
        let (warp, lanes) = (self.warp.index, self.lanes);
        self.activity.advanced = true;
        self.block().live[warp] &= !lanes;
        each_lane(self.block().barriers.in_use).try_for_each(|index| self.release_if_complete(index))
    }
}
