//! Rewriting an operand so that the tensor-core kernels can read it. This is O(n²) work before their O(n³).

use super::Batch;
use bytemuck::Pod;
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::grid::{self, Stride};
use warpsmith_device::tensor::Format;
use warpsmith_device::tensor::format::Split;
use warpsmith_device::{block, kernel, shared};

/// The side of the squares that [`matmul_pack_along_k`] moves.
pub const SQUARE: usize = 64;
/// The height of its blocks, which are as wide as a square.
pub const SQUARE_BLOCK_ROWS: usize = 4;

/// This block's share of a batch, along the grid's z axis.
#[inline(always)]
pub(super) fn matrices(count: usize) -> Stride {
    Stride::new(thread::block_idx_z() as usize, count, thread::grid_dim_z() as usize)
}

impl Batch {
    #[inline(always)]
    fn offset(self, matrix: usize, row: usize, column: usize) -> usize {
        matrix * self.stride + self.layout.offset(row, column)
    }

    /// An element of the batch at `start`, or zero beyond the edges.
    #[inline(always)]
    unsafe fn get<T: Pod>(self, start: *const T, matrix: usize, row: usize, column: usize) -> T {
        if self.layout.contains(row, column) {
            // SAFETY: the element is inside a matrix that the caller vouches for.
            unsafe { *start.add(self.offset(matrix, row, column)) }
        } else {
            T::zeroed()
        }
    }
}

/// Copies `count` matrices to rows that are aligned to 16 bytes. A thread moves one pack of `LANES` words.
///
/// # Safety
/// The pointers must hold their batches, and the target's rows must be aligned and have room for whole packs.
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
#[kernel((Word, LANES) in [(u16, 8), (u32, 4), (u64, 2)])]
pub unsafe fn matmul_pack_aligned<Word: Pod, const LANES: usize>(
    from: *const Word,
    source: Batch,
    to: *mut Word,
    target: Batch,
    count: usize,
) {
    for matrix in matrices(count) {
        for row in grid::rows(source.layout.rows) {
            for left in grid::indices(source.layout.columns.div_ceil(LANES)).map(|index| index * LANES) {
                // SAFETY: the caller vouches for the source.
                let words: [Word; LANES] = from_fn(|lane| unsafe { source.get(from, matrix, row, left + lane) });
                // SAFETY: the target has room for the pack, which is aligned and has one thread.
                unsafe { warpsmith_device::pack::store(to.add(target.offset(matrix, row, left)), words) };
            }
        }
    }
}

/// Copies `count` matrices of `f32` so that their rows run along K, for which `TURN` transposes them. With `SPLIT`,
/// every 16 numbers become a line of high and low parts.
///
/// # Safety
/// The pointers must hold their batches, and the block must be [`SQUARE`] by [`SQUARE_BLOCK_ROWS`]. With `SPLIT` the
/// target's rows must be whole lines.
#[kernel((TURN, SPLIT) in [(true, false), (true, true), (false, true)])]
pub unsafe fn matmul_pack_along_k<const TURN: bool, const SPLIT: bool>(
    from: *const f32,
    source: Batch,
    to: *mut f32,
    target: Batch,
    count: usize,
) {
    const HALF_LINE: usize = Split::LINE as usize / 2;
    let depth = if TURN { source.layout.rows } else { source.layout.columns };
    for matrix in matrices(count) {
        for top in grid::block_rows(target.layout.rows.div_ceil(SQUARE)).map(|index| index * SQUARE) {
            for left in grid::blocks(depth.div_ceil(SQUARE)).map(|index| index * SQUARE) {
                // SAFETY: the caller vouches for the source.
                let get = |row, column| unsafe { source.get(from, matrix, row, column) };
                let values = if TURN {
                    turn(from_fn(|i| get(left + y(i), top + x())))
                } else {
                    from_fn(|i| get(top + y(i), left + x()))
                };
                let k = left + x();
                let column = if SPLIT { k + k / HALF_LINE * HALF_LINE } else { k };
                for (item, &value) in values.iter().enumerate() {
                    let to = to.wrapping_add(target.offset(matrix, top + y(item), column));
                    match target.layout.contains(top + y(item), column) {
                        // SAFETY: the place is inside the target, as is the rest of its line, and has one thread.
                        true if SPLIT => unsafe { (*to, *to.add(HALF_LINE)) = Split::parts(value) },
                        // SAFETY: the place is inside the target, and has one thread.
                        true => unsafe { *to = value },
                        false => {}
                    }
                }
            }
        }
    }
}

/// A thread's items: every few rows of one column of a square.
type Items = [f32; SQUARE / SQUARE_BLOCK_ROWS];

#[inline(always)]
pub(in crate::matrix) fn x() -> usize {
    thread::thread_idx_x() as usize % SQUARE
}

#[inline(always)]
pub(in crate::matrix) fn y(item: usize) -> usize {
    thread::thread_idx_y() as usize % SQUARE_BLOCK_ROWS + item * SQUARE_BLOCK_ROWS
}

/// Transposes the square that the block's threads hold.
#[inline(always)]
pub(in crate::matrix) fn turn(items: Items) -> Items {
    // One spare column puts the elements of a column in different banks.
    let square = shared![f32; SQUARE * (SQUARE + 1)];
    for (item, &value) in items.iter().enumerate() {
        square.set(y(item) * (SQUARE + 1) + x(), value);
    }
    block::sync();
    let turned = from_fn(|item| square.get(x() * (SQUARE + 1) + y(item)));
    block::sync();
    turned
}
