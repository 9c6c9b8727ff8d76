//! A ring of buffers in shared memory, which the copy engine fills and the tensor cores empty.

use super::{Barrier, cluster, lane, sync_warp, tma};
use cuda_std::thread;

/// One thread's place in a ring of stages. Needs `sm_90`.
///
/// One producer thread calls [`acquire`](Self::acquire) and starts copies. Every consumer warp calls
/// [`wait`](Self::wait) and later [`release`](Self::release), for every stage in turn. In a cluster a stage is free
/// only once all blocks have released it, so a producer may fill its twins too.
#[derive(Clone, Debug)]
pub struct Pipeline {
    start: u32,
    stages: u32,
    stage_bytes: u32,
    blocks: u32,
    next: u32,
    parity: u32,
}

/// One buffer of a [`Pipeline`].
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// Where it starts in shared memory.
    pub address: u32,
    /// The barrier that copies into it must report to.
    pub filled: Barrier,
}

impl Stage {
    #[inline(always)]
    fn emptied(self) -> Barrier {
        Barrier { address: self.filled.address + Barrier::BYTES }
    }
}

impl Pipeline {
    /// The shared memory that a pipeline takes.
    pub const fn bytes(stages: u32, stage_bytes: u32) -> u32 {
        stages * (stage_bytes + 2 * Barrier::BYTES)
    }

    /// Sets up a pipeline for `consumers` warps in each of a cluster's `blocks`. Every thread of the cluster calls
    /// this.
    ///
    /// # Safety
    /// The [`bytes`](Self::bytes) from `start` must serve for nothing else, and every thread must
    /// [`finish`](Self::finish).
    #[inline(always)]
    pub unsafe fn new(start: u32, stages: u32, stage_bytes: u32, consumers: u32, blocks: u32) -> Self {
        let pipeline = Self { start, stages, stage_bytes, blocks, next: 0, parity: 0 };
        if thread::thread_idx_x() < stages {
            let stage = pipeline.stage(thread::thread_idx_x());
            stage.filled.init(1);
            stage.emptied().init(consumers * blocks);
            ptx!("fence.mbarrier_init.release.cluster;");
        }
        crate::block::sync();
        if blocks > 1 {
            // The fence above is all the order that is needed. A full one would wait for global memory.
            ptx!("barrier.cluster.arrive.relaxed;", "barrier.cluster.wait;");
        }
        pipeline
    }

    /// Waits until the next stage is free. The caller must then start copies that fill every byte of it.
    #[inline(always)]
    pub fn acquire(&mut self) -> Stage {
        self.acquire_for(self.stage_bytes)
    }

    /// The same for copies that bring only so many `bytes`. The rest of the stage keeps whatever it held.
    #[inline(always)]
    pub(super) fn acquire_for(&mut self, bytes: u32) -> Stage {
        let (stage, parity) = self.advance();
        stage.emptied().wait(parity ^ 1);
        stage.filled.arrive_expecting(bytes);
        stage
    }

    /// Leaves the next `stages` to other producers. There may be as many producers, taking turns, as there are stages.
    #[inline(always)]
    pub(super) fn skip(&mut self, stages: u32) {
        self.next += stages;
        if self.next >= self.stages {
            (self.next, self.parity) = (self.next - self.stages, self.parity ^ 1);
        }
    }

    /// Waits until the next stage is free, and fills it no more. A whole lap of this stands in for `finish`.
    #[inline(always)]
    pub(super) fn retire(&mut self) {
        let (stage, parity) = self.advance();
        stage.emptied().wait(parity ^ 1);
    }

    /// Waits until the next stage is full.
    #[inline(always)]
    pub fn wait(&mut self) -> Stage {
        let (stage, parity) = self.advance();
        stage.filled.wait(parity);
        stage
    }

    /// Says that this warp has read all that it needs from `stage`. Every lane calls this.
    #[inline(always)]
    pub fn release(&self, stage: Stage) {
        // A barrier orders ordinary loads only with other ordinary accesses, so the next copy could overtake them.
        tma::publish();
        self.release_after_wgmma(stage);
    }

    /// As [`release`](Self::release), for a warp that has read `stage` only through `wgmma`, and has waited for that.
    ///
    /// It saves a fence: `wgmma` reaches shared memory through the same proxy as the copy engine.
    #[inline(always)]
    pub fn release_after_wgmma(&self, stage: Stage) {
        sync_warp();
        // SAFETY: the block exists, and waits for this one in `finish`. A lone block is a cluster of one.
        unsafe { stage.emptied().arrive_elsewhere_if(lane() % self.blocks, lane() < self.blocks) };
    }

    /// Keeps this block's barriers alive for as long as another block may arrive at them.
    #[inline(always)]
    pub fn finish(self) {
        if self.blocks > 1 {
            cluster::sync(self.blocks);
        }
    }

    #[inline(always)]
    fn stage(&self, index: u32) -> Stage {
        let barriers = self.start + self.stages * self.stage_bytes;
        let filled = Barrier { address: barriers + index * 2 * Barrier::BYTES };
        Stage { address: self.start + index * self.stage_bytes, filled }
    }

    /// The next stage, and the parity of this lap of the ring.
    #[inline(always)]
    fn advance(&mut self) -> (Stage, u32) {
        let current = (self.stage(self.next), self.parity);
        self.skip(1);
        current
    }
}
