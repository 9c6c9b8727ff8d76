//! Kernels for users to launch. The library's own transpose is a strided copy.

use bytemuck::Pod;
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::{Output, block, grid, kernel, pack, shared, unroll};

/// Turns square tiles in shared memory, so that both the reads and the writes coalesce, in packs of `N`.
///
/// Neighbouring blocks take tiles along the rows of `to`: memory suffers more from scattered writes than reads.
///
/// # Safety
/// The slices must hold the two matrices. Launch a one-dimensional block of `THREADS` for each tile.
#[kernel(
    (T, N) in [(u32, 4), (u64, 2)],
    (TILE, THREADS) in [(32, 64), (32, 128), (64, 128), (64, 256), (64, 512)],
    max_threads = THREADS as u32,
)]
pub unsafe fn transpose<T: Pod, const N: usize, const TILE: usize, const THREADS: usize>(
    from: &[T],
    layout: Layout,
    to: Output<T>,
    to_stride: usize,
) {
    // One spare column puts the elements of a column in different banks.
    let (tile, pitch) = (shared![T; TILE * (TILE + 1)], TILE + 1);
    let (index, down) = (thread::block_idx_x(), (layout.rows.div_ceil(TILE) as u32).max(1));
    let (top, left) = ((index % down) as usize * TILE, (index / down) as usize * TILE);
    let (rows, columns) = ((layout.rows - top).min(TILE), (layout.columns - left).min(TILE));
    let rank = thread::thread_idx_x() as usize % THREADS;

    let (from, to) =
        (from.as_ptr().wrapping_add(layout.offset(top, left)), to.as_ptr().wrapping_add(left * to_stride + top));
    let aligned = pack::is_aligned::<T, N>(from) && pack::is_aligned::<T, N>(to);
    if rows == TILE && columns == TILE && aligned && (layout.stride | to_stride).is_multiple_of(N) {
        let places = || (0..TILE * TILE / N / THREADS).map(|item| pack_place::<N, TILE, THREADS>(rank, item));
        for (row, column) in places() {
            // SAFETY: the whole tile is in the matrix, and its rows are aligned.
            let values: [T; N] = unsafe { pack::load(from.add(row * layout.stride + column)) };
            (0..N).for_each(|lane| tile.set(row * pitch + column + lane, values[lane]));
        }
        block::sync();
        for (row, column) in places() {
            let values: [T; N] = from_fn(|lane| tile.get((column + lane) * pitch + row));
            // SAFETY: as above.
            unsafe { pack::store(to.add(row * to_stride + column), values) };
        }
    } else {
        let places = || (0..TILE * TILE / THREADS).map(|item| (rank / TILE + item * (THREADS / TILE), rank % TILE));
        for (row, column) in places() {
            unroll(8);
            let inside = row < rows && column < columns;
            // SAFETY: only an element of the matrix is read.
            let value = if inside { unsafe { *from.add(row * layout.stride + column) } } else { T::zeroed() };
            tile.set(row * pitch + column, value);
        }
        block::sync();
        for (row, column) in places() {
            unroll(8);
            if row < columns && column < rows {
                // SAFETY: the element is in the transpose.
                unsafe { *to.add(row * to_stride + column) = tile.get(column * pitch + row) };
            }
        }
    }
}

/// The row and first column of one of a thread's packs. A warp takes 128 bytes of each of four rows: whole cache lines
/// in global memory, and 32 different banks in the tile, whichever way it is read.
#[inline(always)]
fn pack_place<const N: usize, const TILE: usize, const THREADS: usize>(rank: usize, item: usize) -> (usize, usize) {
    let (warp, lane, warps_across) = (rank / 32, rank % 32, TILE / N / 8);
    (warp / warps_across * 4 + lane / 8 + item * (THREADS * N / TILE), (warp % warps_across * 8 + lane % 8) * N)
}

/// `to = from`: the transpose of a matrix into one of the other order.
#[kernel(T in [u32, u64])]
pub fn matrix_copy<T: Pod>(from: &[T], layout: Layout, to: Output<T>, stride: usize) {
    let (from, to) = (Matrix::input(from, layout), Matrix::output(to, Layout { stride, ..layout }));
    for row in grid::rows(from.rows()) {
        for column in grid::indices(from.columns()) {
            to.set(row, column, from.get(row, column));
        }
    }
}
