//! Copying operands to rows that the copy engine can read. This is O(n²) work before the product's O(n³).

use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::product::Divisor;
use warpsmith_device::{grid, kernel, pack};

/// The threads in a block.
pub const THREADS: u32 = 256;
/// The packs of 16 bytes that a thread moves.
pub const ITEMS: u32 = 2;

/// One operand's copy. Its packs are numbered along the rows, and are fewer than 2³¹.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Packing {
    /// Elements from row to row in the source.
    pub stride: usize,
    /// The elements in a row.
    pub columns: u32,
    /// The packs in the copy.
    pub packs: u32,
    /// The packs from row to row in the copy.
    pub in_row: Divisor,
    /// The blocks that move them.
    pub blocks: u32,
}

/// Copies two operands in one launch, the first by the grid's first blocks. Either may have no blocks.
///
/// # Safety
/// The pointers must hold what the packings describe, and the targets be aligned. The block must have [`THREADS`].
#[kernel((Word, LANES) in [(u16, 8), (u32, 4), (u64, 2)], max_threads = THREADS)]
pub unsafe fn matmul_pack_rows<Word: Pod, const LANES: usize>(
    a: *const u8,
    a_copy: *mut u8,
    a_packing: Packing,
    b: *const u8,
    b_copy: *mut u8,
    b_packing: Packing,
) {
    let (block, from, to, packing) = match thread::block_idx_x().checked_sub(a_packing.blocks) {
        None => (thread::block_idx_x(), a, a_copy, a_packing),
        Some(block) => (block, b, b_copy, b_packing),
    };
    let index = |item: usize| (block * ITEMS + item as u32) * THREADS + thread::thread_idx_x();
    // SAFETY: nothing above touches global memory, and the kernel takes no slice.
    unsafe { grid::wait_for_earlier_kernels() };
    grid::admit_next_kernel();
    let packs: [[Word; LANES]; ITEMS as usize] = from_fn(|item| {
        let (row, pack) = packing.in_row.divide(index(item));
        let first = from.cast::<Word>().wrapping_add(row as usize * packing.stride + pack as usize * LANES);
        let left = if index(item) < packing.packs { packing.columns.saturating_sub(pack * LANES as u32) } else { 0 };
        // SAFETY: only elements of the source are read.
        from_fn(|lane| if (lane as u32) < left { unsafe { *first.add(lane) } } else { Word::zeroed() })
    });
    for item in (0..ITEMS as usize).filter(|&item| index(item) < packing.packs) {
        // SAFETY: the copy has this pack, which is aligned and has one thread.
        unsafe { pack::store(to.cast::<Word>().add(index(item) as usize * LANES), packs[item]) };
    }
}
