//! A block whose warps specialise: some load, and the rest work. Needs `sm_90a`.

use super::{Filler, Half, Reader, SharedTile};
use crate::tensor::{Pipeline, TILE_ALIGNMENT, lane, tile_memory, uniform_warp, wgmma};

const WARPS: u32 = wgmma::THREADS / 32;

/// A block of one warpgroup that loads and up to three that work, with its dynamic shared memory.
#[derive(Debug)]
pub struct Crew {
    groups: u32,
    /// The blocks in its cluster.
    blocks: u32,
    warp: u32,
    /// The first address that has not been handed out.
    free: u32,
}

impl Crew {
    /// The threads in a block with so many working warpgroups.
    pub const fn threads(groups: u32) -> u32 {
        (1 + groups) * wgmma::THREADS
    }

    /// The dynamic shared memory that a ring adds, if its stages have these bytes.
    pub const fn ring_bytes(stages: u32, stage_bytes: u32) -> u32 {
        TILE_ALIGNMENT + Pipeline::bytes(stages, stage_bytes)
    }

    /// All the block's threads call this, and then make the same calls until they [`split`](Self::split).
    ///
    /// # Safety
    /// The block must have [`threads`](Self::threads), which must also be the kernel's `max_threads`, with a `min_blocks`
    /// of 1. Its dynamic shared memory must hold every ring, and serve for nothing else.
    #[inline(always)]
    pub unsafe fn new(groups: u32) -> Self {
        Self { groups, blocks: 1, warp: uniform_warp(), free: tile_memory() }
    }

    /// The same for a block whose rings are shared with the others of a cluster. Their producers must then retire.
    #[inline(always)]
    pub(crate) unsafe fn in_cluster(groups: u32, blocks: u32) -> Self {
        // SAFETY: the caller keeps the same rules.
        Self { blocks, ..unsafe { Self::new(groups) } }
    }

    /// The two ends of a ring of so many tiles.
    #[inline(always)]
    #[allow(clippy::type_complexity)]
    pub fn ring<T: Half, const ROWS: usize, const COLUMNS: usize>(
        &mut self,
        stages: u32,
    ) -> (Filler<SharedTile<'static, T, ROWS, COLUMNS>>, Reader<SharedTile<'static, T, ROWS, COLUMNS>>) {
        self.ring_of(SharedTile::at(0), stages, SharedTile::<T, ROWS, COLUMNS>::BYTES)
    }

    #[inline(always)]
    pub(crate) fn ring_of<C: Copy>(&mut self, contents: C, stages: u32, bytes: u32) -> (Filler<C>, Reader<C>) {
        let start = self.reserve(Pipeline::bytes(stages, bytes));
        // SAFETY: the memory is the ring's alone.
        let pipeline = unsafe { Pipeline::new(start, stages, bytes, WARPS * self.groups, self.blocks) };
        (Filler { pipeline: pipeline.clone(), contents }, Reader { pipeline, contents })
    }

    /// The address of so many bytes, aligned as a tile.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, bytes: u32) -> u32 {
        let start = self.free;
        self.free += bytes.next_multiple_of(TILE_ALIGNMENT);
        start
    }

    /// This thread's warp, among all the block's.
    #[inline(always)]
    pub(crate) fn warp(&self) -> u32 {
        self.warp
    }

    /// Has one thread `load`, and gives the registers of its warpgroup to the others. Each of their warps calls `work`
    /// with its number, from 0.
    #[inline(always)]
    pub fn split(self, load: impl FnOnce(), work: impl FnOnce(u32)) {
        let kept = [0, 0, 40, 32][self.groups as usize];
        self.split_among(1, kept, |_| load(), work);
    }

    /// The same with a thread in each of several warps to load, which keep so many registers, or with 0 all.
    #[inline(always)]
    pub(crate) fn split_among(self, producers: u32, kept: u32, load: impl FnOnce(u32), work: impl FnOnce(u32)) {
        if self.warp < WARPS {
            match kept {
                // SAFETY: the assembler keeps the code that follows within the limit.
                40 => unsafe { wgmma::shrink_registers::<40>() },
                // SAFETY: as above.
                32 => unsafe { wgmma::shrink_registers::<32>() },
                // SAFETY: as above.
                56 => unsafe { wgmma::shrink_registers::<56>() },
                _ => {}
            }
            if self.warp < producers && lane() == 0 {
                load(self.warp);
            }
        } else {
            match kept {
                // SAFETY: three warpgroups start with 168 registers a thread, and two share what the third gives up.
                40 => unsafe { wgmma::grow_registers::<232>() },
                // SAFETY: four start with 128, and three share what the fourth gives up.
                32 => unsafe { wgmma::grow_registers::<160>() },
                // SAFETY: as for 40.
                56 => unsafe { wgmma::grow_registers::<224>() },
                _ => {}
            }
            work(self.warp - WARPS);
        }
    }
}
