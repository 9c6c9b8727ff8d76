//! Clusters: blocks that run at the same time and can reach each other's shared memory. Needs `sm_90`.
//!
//! `blocks` is the kernel's `cluster` option. With 1, these act on the block alone.

use cuda_std::thread;

/// This block's number within its cluster.
#[inline(always)]
pub fn rank(blocks: u32) -> u32 {
    thread::block_idx_x() % blocks
}

/// Waits for every thread of the cluster, and orders their memory accesses.
#[inline(always)]
pub fn sync(blocks: u32) {
    if blocks == 1 {
        crate::block::sync();
    } else {
        ptx!("barrier.cluster.arrive;", "barrier.cluster.wait;");
    }
}
