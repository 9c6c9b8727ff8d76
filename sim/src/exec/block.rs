//! What the warps of one block share.

use super::barrier::Barriers;
use super::{ALL_LANES, Grid};
use crate::checks::{AsyncReads, Phases, Races, Skips, Spills};
use crate::isa::{ClusterBarrier, Mbarrier};
use crate::memory::{Bytes, WRITTEN};
use crate::shared_layout::RESERVED_BYTES;

#[derive(Default)]
pub struct Block {
    /// Its index in the grid.
    pub index: [u32; 3],
    /// For each warp, the lanes that have not ended.
    pub live: [u32; 32],
    pub shared: Bytes,
    /// Which bytes of `shared` have been written. Kept up only while checking.
    pub shared_shadow: Bytes,
    pub barriers: Barriers,
    pub mbarriers: Vec<Mbarrier>,
    pub cluster_barrier: ClusterBarrier,
    pub races: Races,
    pub phases: Phases,
    pub async_reads: AsyncReads,
    pub skips: Skips,
    pub spills: Spills,
    pub printed: String,
}

impl Block {
    /// Makes this a new block, keeping the host memory of the old one.
    pub fn start(&mut self, index: [u32; 3], grid: &Grid) {
        self.index = index;
        self.live = std::array::from_fn(|warp| match grid.threads.saturating_sub(32 * warp) {
            lanes @ ..32 => (1 << lanes) - 1,
            _ => ALL_LANES,
        });
        for bytes in [&mut self.shared, &mut self.shared_shadow] {
            bytes.reserve(grid.shared_end);
            bytes.as_mut_slice()[..grid.shared_end].fill(0);
        }
        if grid.kernel.needs.reserved_shared {
            self.shared_shadow.as_mut_slice()[..RESERVED_BYTES as usize].fill(WRITTEN);
        }
        self.barriers.reset();
        self.mbarriers.clear();
        self.cluster_barrier = ClusterBarrier::default();
        self.async_reads.clear();
        self.printed.clear();
        if grid.options.checks {
            self.races.start_block(grid.shared_end, grid.warps());
            self.phases.start_block();
            self.skips.start_block(grid.warps());
            self.spills.clear();
        }
    }
}
