//! `cp.async`: copies from global to shared memory that bypass the registers. Needs `sm_80`.

use super::tile::swizzled;
use super::{Format, LINE_BYTES, Tile};
use crate::matrix::Layout;
use cuda_std::thread;

const CHUNK_BYTES: u32 = 16;
const CHUNKS_IN_LINE: u32 = LINE_BYTES / CHUNK_BYTES;

/// Starts filling `tile` with `extent` rows or columns from `first`, and a line's depth from `k`. Whatever lies outside
/// the matrix becomes zero. The block's `threads` all call this, and must divide the tile's chunks evenly.
///
/// # Safety
/// `matrix` must hold `layout`, with every row aligned to 16 bytes, and nothing may touch the tile until [`wait`].
#[inline(always)]
pub unsafe fn fill<F: Format, const K_MAJOR: bool>(
    tile: Tile<F, K_MAJOR>,
    (matrix, layout): (*const F::Element, Layout),
    (first, k): (u32, u32),
    (extent, threads): (u32, u32),
) {
    let size = size_of::<F::Element>() as u32;
    let byte = thread::thread_idx_x() % CHUNKS_IN_LINE * CHUNK_BYTES;
    for pass in 0..extent * CHUNKS_IN_LINE / threads {
        let line = thread::thread_idx_x() / CHUNKS_IN_LINE + pass * (threads / CHUNKS_IN_LINE);
        let (row, left) =
            if K_MAJOR { (first + line, k) } else { (k + line % F::LINE, first + line / F::LINE * F::LINE) };
        let column = left + byte / size;
        let remaining = if row < layout.rows as u32 { (layout.columns as u32).saturating_sub(column) } else { 0 };
        let offset = if remaining > 0 { layout.offset(row as usize, column as usize) } else { 0 };
        let (to, from) = (tile.address + swizzled(line, byte), matrix.wrapping_add(offset));
        let bytes = remaining.min(CHUNK_BYTES / size) * size;
        let global: u64;
        ptx!("cvta.to.global.u64 {}, {};", out(reg64) global, in(reg64) from.expose_provenance(), options(pure, nomem, nostack));
        ptx!("cp.async.cg.shared.global [{}], [{}], 16, {};", in(reg32) to, in(reg64) global, in(reg32) bytes);
    }
}

/// Makes a group of the copies that this thread has started since the last call. A group may be empty.
#[inline(always)]
pub fn commit() {
    ptx!("cp.async.commit_group;");
}

/// Waits for all but the last `PENDING` of this thread's groups. Other threads see the data after a barrier.
#[inline(always)]
pub fn wait<const PENDING: u32>() {
    ptx!("cp.async.wait_group {};", const PENDING);
}
