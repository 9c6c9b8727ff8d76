//! The threads that share a multiprocessor's memory: barrier, reduce and scan.
//!
//! Every thread of the block must make the same call, and a reduction or a scan panics if one does not. Blocks may have any shape and any size.

use crate::shared::{Shared, guarded};
use crate::{grid::Stride, warp};
use bytemuck::Pod;
use cuda_std::{gpu_only, thread};

/// The most warps in a block.
const MAX_WARPS: usize = 32;

/// This thread's place in the block's linear order: x fastest, then y, then z.
#[inline(always)]
pub fn rank() -> u32 {
    let row = thread::thread_idx_z() * thread::block_dim_y() + thread::thread_idx_y();
    row * thread::block_dim_x() + thread::thread_idx_x()
}

/// The number of threads in the block.
#[inline(always)]
pub fn threads() -> u32 {
    thread::block_dim_x() * thread::block_dim_y() * thread::block_dim_z()
}

/// The number of the multiprocessor that is running this block. The numbers in use may have gaps.
#[gpu_only]
#[inline(always)]
pub fn multiprocessor() -> u32 {
    let number;
    // SAFETY: it only reads a special register.
    unsafe { core::arch::asm!("mov.u32 {}, %smid;", out(reg32) number, options(nomem, nostack)) };
    number
}

/// This thread's share of `0..len`, which the block covers together.
#[inline(always)]
pub fn indices(len: usize) -> Stride {
    Stride::new(rank() as usize, len, threads() as usize)
}

/// Waits for the whole block, and orders its memory accesses.
#[inline(always)]
pub fn sync() {
    thread::sync_threads();
}

/// Waits for the whole block, and tells whether `predicate` holds in any thread.
#[inline(always)]
pub fn any(predicate: bool) -> bool {
    thread::sync_threads_or(predicate.into()) != 0
}

/// Folds the block's values in rank order with an associative `combine`. Every thread gets the result.
#[inline(always)]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    scan(value, combine).total
}

/// What [`scan`] gives each thread.
#[derive(Clone, Copy, Debug)]
pub struct Prefix<T> {
    /// The fold of every value up to and including this thread's.
    pub inclusive: T,
    /// The fold of every value before this thread's; `None` in the first thread.
    pub exclusive: Option<T>,
    /// The fold of the whole block.
    pub total: T,
}

/// The prefixes of the block's values, in rank order, under an associative `combine`.
#[inline(always)]
pub fn scan<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> Prefix<T> {
    // Two arrays, so that a second call may fill one while slower warps still read the other.
    let (totals, prefixes) = (guarded![T; MAX_WARPS], guarded![T; MAX_WARPS]);
    let (lane, index) = (warp::lane() as usize, warp::index() as usize);
    let last = (threads() as usize - 1) / warp::SIZE as usize;

    let within = warp::scan(value, &combine);
    let before = warp::shuffle(within, warp::Source::Up(1));
    // SAFETY: lanes and warps both number at most 32, and a barrier parts each write from its readers.
    let (earlier_warps, total) = unsafe {
        if lane as u32 == warp::lanes() - 1 {
            totals.set_unchecked(index, within);
        }
        enter(totals);
        if index == 0 {
            prefixes.set_unchecked(lane, warp::scan(totals.get_unchecked(lane.min(last)), &combine));
        }
        leave();
        (index.checked_sub(1).map(|previous| prefixes.get_unchecked(previous)), prefixes.get_unchecked(last))
    };
    let after_earlier = |value| earlier_warps.map_or(value, |earlier| combine(earlier, value));
    let exclusive = if lane == 0 { earlier_warps } else { Some(after_earlier(before)) };
    Prefix { inclusive: after_earlier(within), exclusive, total }
}

/// A barrier that panics unless every thread of the block has come to it for the same `array`. [`leave`] must follow.
///
/// Safe code can send threads different ways, and plain barriers would then pair up wrongly. Between the two calls, the
/// block is known to be in one place.
#[gpu_only]
#[inline(always)]
#[track_caller]
pub(crate) fn enter<T: Pod>(array: Shared<T>) {
    let (firsts, own, mut present) = (guarded![u32; 1], crate::shared::address(array.as_ptr()), 0u32);
    if rank() == 0 {
        firsts.set(0, own);
    }
    // SAFETY: a barrier changes no memory. This form allows threads to reach it from different branches.
    unsafe {
        core::arch::asm!("{{ .reg .pred p; setp.eq.u32 p, {0}, 0; barrier.red.popc.u32 {0}, 0, p; }} // guarded",
            inout(reg32) present, options(nostack));
    }
    assert!(present == threads() && firsts.get(0) == own, "every thread of the block must make this call");
}

#[gpu_only]
#[inline(always)]
pub(crate) fn leave() {
    // SAFETY: a barrier changes no memory.
    unsafe { core::arch::asm!("barrier.sync 0; // guarded", options(nostack)) };
}
