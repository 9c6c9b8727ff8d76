//! Asking for global memory ahead of its use, so that it waits in the L2 cache.

use cuda_std::gpu_only;

/// The lanes of a warp each ask for a line of these bytes, up to 4 KiB in all.
#[inline(always)]
pub fn by_warp(start: *const u8, bytes: u32) {
    let offset = 128 * crate::tensor::lane();
    if offset < bytes {
        line(start.wrapping_add(offset as usize));
    }
}

#[gpu_only]
#[inline(always)]
pub fn line(at: *const u8) {
    // SAFETY: it changes no memory.
    unsafe { core::arch::asm!("prefetch.global.L2 [{}];", in(reg64) at, options(nostack)) };
}

/// The same into this multiprocessor's own cache.
#[gpu_only]
#[inline(always)]
pub fn nearby(at: *const u8) {
    // SAFETY: it changes no memory.
    unsafe { core::arch::asm!("prefetch.global.L1 [{}];", in(reg64) at, options(nostack)) };
}
