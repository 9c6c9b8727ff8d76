//! What a launch did, in the units that Nsight Compute uses.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use crate::Location;
use crate::compile::Code;

/// One kind of memory access. A transaction is a 32-byte sector in global memory and a wavefront in shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Warp instructions with at least one lane taking part.
    pub requests: u64,
    /// The sectors or wavefronts that they took.
    pub transactions: u64,
    /// What the same bytes would take if coalesced and free of bank conflicts.
    pub ideal_transactions: u64,
    /// The bytes that the lanes asked for.
    pub bytes: u64,
}

impl Traffic {
    /// The transactions that a better access pattern would save.
    pub fn excess(&self) -> u64 {
        self.transactions.saturating_sub(self.ideal_transactions)
    }
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.transactions += other.transactions;
        self.ideal_transactions += other.ideal_transactions;
        self.bytes += other.bytes;
    }
}

/// The counts for a launch, or for one of its source lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// PTX instructions issued, one for each warp.
    pub warp_instructions: u64,
    /// The active lanes of those instructions, summed: 32 times as many if no warp is partial or divergent.
    pub thread_instructions: u64,
    /// Branches issued, one for each warp.
    pub branches: u64,
    /// Branches at which a warp's active lanes went different ways.
    pub divergent_branches: u64,
    /// Block barriers reached, one for each warp.
    pub barriers: u64,
    /// Loads from global memory, in sectors.
    pub global_loads: Traffic,
    /// Stores to global memory, in sectors.
    pub global_stores: Traffic,
    /// Atomics on global memory, in sectors.
    pub global_atomics: Traffic,
    /// Loads from shared memory, in wavefronts.
    pub shared_loads: Traffic,
    /// Stores to shared memory, in wavefronts.
    pub shared_stores: Traffic,
    /// Atomics on shared memory, in wavefronts.
    pub shared_atomics: Traffic,
    /// Loads and stores in local memory (arrays that did not fit in registers), one for each warp.
    pub local_accesses: u64,
    /// Texture fetches, one for each warp.
    pub texture_fetches: u64,
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
        self.branches += other.branches;
        self.divergent_branches += other.divergent_branches;
        self.barriers += other.barriers;
        self.global_loads += other.global_loads;
        self.global_stores += other.global_stores;
        self.global_atomics += other.global_atomics;
        self.shared_loads += other.shared_loads;
        self.shared_stores += other.shared_stores;
        self.shared_atomics += other.shared_atomics;
        self.local_accesses += other.local_accesses;
        self.texture_fetches += other.texture_fetches;
    }
}

/// The counts of one launch. They cover the blocks that ran, and are not scaled up after sampling.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// The sum over all lines.
    pub total: Counters,
    /// The counts for each distinct source line with its callers, or for each PTX line where the source is unknown.
    pub lines: Vec<(Location, Counters)>,
    /// The blocks that ran.
    pub blocks_run: u64,
    /// The blocks in the grid.
    pub blocks_in_grid: u64,
}

impl Profile {
    /// Gathers the counts of instructions, given by site, into lines.
    pub(crate) fn new<'a>(
        code: &Code,
        sites: impl Iterator<Item = (u32, &'a Counters)>,
        blocks_run: u64,
        blocks_in_grid: u64,
    ) -> Self {
        let (mut total, mut lines) = (Counters::default(), BTreeMap::new());
        for (site, &counters) in sites.filter(|(_, counters)| counters.warp_instructions > 0) {
            let location = code.locate(site);
            let key = (location.source.clone(), location.source.is_empty().then_some(location.ptx_line));
            lines.entry(key).or_insert((location, Counters::default())).1 += counters;
            total += counters;
        }
        Self { total, lines: lines.into_values().collect(), blocks_run, blocks_in_grid }
    }
}
