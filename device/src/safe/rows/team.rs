//! Folding the values of a row's threads.
//!
//! A team that is smaller than a warp is a power of two. A larger one is whole warps, and has its block to itself. The
//! grid is one cluster wide.

use crate::shared::{self, guarded};
use crate::tensor::afresh;
use crate::warp::{self, Source};
use crate::{block, unroll};
use bytemuck::Pod;
use cuda_std::{gpu_only, thread};

/// What a block shows to the others of its cluster. One size serves every reduction, so that blocks which have gone
/// different ways still read only what was written.
type Post = [u32; 8];

/// Every thread gets the same bits, as `combine` commutes.
#[inline(always)]
pub fn reduce<T: Pod>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
    const { assert!(size_of::<T>() <= size_of::<Post>(), "a row's reduction takes items of at most 32 bytes") };
    let [threads, rank, blocks] = [thread::block_dim_x(), thread::thread_idx_x(), thread::grid_dim_x()].map(afresh);
    let butterfly = |mut value: T, members: u32, lanes: u32| {
        let mut distance = lanes / 2;
        while distance > 0 {
            unroll(1);
            value = combine(value, warp::shuffle_lanes::<T, { warp::SIZE }>(members, value, Source::Xor(distance)));
            distance /= 2;
        }
        value
    };
    let (mut total, lanes) = (value, threads.min(warp::SIZE));
    // Teams that share a warp may go different ways, but a shuffle whose members differ from lane to lane is slow.
    if crate::warp::active_lanes() == u32::MAX {
        for distance in [1, 2, 4, 8, 16] {
            // SAFETY: every lane is here.
            let other = unsafe { warp::shuffle_full(total, Source::Xor(distance)) };
            total = if distance < threads { combine(total, other) } else { total };
        }
    } else {
        total =
            butterfly(total, u32::MAX >> (warp::SIZE - lanes) << (thread::thread_idx_y() * lanes % warp::SIZE), lanes);
    }
    if threads > warp::SIZE {
        let (totals, warps) = (guarded![T; warp::SIZE as usize], threads / warp::SIZE);
        if rank % warp::SIZE == 0 {
            totals.set((rank / warp::SIZE % warp::SIZE) as usize, total);
        }
        block::enter(totals);
        let (lanes, lane) = among(warps, rank);
        total = if lane < warps { totals.get((lane % warp::SIZE) as usize) } else { identity };
        block::leave();
        total = butterfly(total, u32::MAX, lanes);
    }
    if blocks > 1 {
        let (post, (lanes, lane)) = (guarded![Post; 1], among(blocks, rank));
        if rank == 0 {
            let mut words = Post::default();
            bytemuck::bytes_of_mut(&mut words)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&total));
            post.set(0, words);
            finish_writing();
        }
        block::leave();
        sync_cluster();
        let mut words = Post::default();
        for (word, at) in words.iter_mut().zip(0..size_of::<T>().div_ceil(4) as u32) {
            *word = read_from_block(lane.min(blocks - 1), shared::address(post.as_ptr()) + 4 * at);
        }
        let theirs: T = bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&words)[..size_of::<T>()]);
        // SAFETY: the team is whole warps. The shuffle changes nothing, but cannot start until the reads are over.
        let theirs = unsafe { warp::shuffle_full(theirs, Source::Lane(lane)) };
        sync_cluster();
        total = butterfly(if lane < blocks { theirs } else { identity }, u32::MAX, lanes);
    }
    total
}

/// The lanes that it takes to fold so many values, and which of them a thread stands for.
#[inline(always)]
fn among(count: u32, rank: u32) -> (u32, u32) {
    let mask = u32::MAX.wrapping_shr((count - 1).leading_zeros());
    (mask + 1, rank & mask)
}

/// Waits for the cluster. Only `sm_90` has clusters, and so a grid more than a block wide.
///
/// The barrier's own ordering would wait for global memory, which takes longer than all the rest. Shared memory has no
/// cache: a write is there for every block after [`finish_writing`], and a read is over once its value has come.
#[gpu_only]
#[inline(always)]
fn sync_cluster() {
    // SAFETY: a barrier changes no memory.
    unsafe {
        core::arch::asm!(
            "// sm_90: barrier.cluster.arrive.relaxed; barrier.cluster.wait; // guarded",
            options(nostack)
        );
    }
}

/// A relaxed arrival can overtake a store that is still queued, even past the block's barrier or a fence of the block's
/// scope. This one gives the same machine code as PTX 8.6's `fence.release.sync_restrict::shared::cta.cluster`, which is
/// for this very purpose but needs a newer driver.
#[gpu_only]
#[inline(always)]
fn finish_writing() {
    // SAFETY: a fence changes no memory.
    unsafe { core::arch::asm!("// sm_90: fence.proxy.async.shared::cta;", options(nostack)) };
}

#[gpu_only]
#[inline(always)]
fn read_from_block(rank: u32, address: u32) -> u32 {
    let mut word = address;
    // SAFETY: the block is in this cluster, and waits at the next barrier until the word has been read.
    unsafe {
        core::arch::asm!("// sm_90: mapa.shared::cluster.u32 {0}, {0}, {1}; ld.relaxed.cluster.shared::cluster.u32 {0}, [{0}];",
            inout(reg32) word, in(reg32) rank, options(nostack));
    }
    word
}
