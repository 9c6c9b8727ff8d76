//! `to = fromᵀ`. Elements are moved as words of their size, whatever their type.

use bytemuck::Pod;
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::{Output, block, grid, kernel, shared};

/// A thread for each element. The reads coalesce, but a warp's writes land in 32 different rows.
#[kernel(T in [u32, u64])]
pub fn transpose_textbook<T: Pod>(from: &[T], layout: Layout, to: Output<T>, to_stride: usize) {
    let (from, to) = (Matrix::input(from, layout), Matrix::output(to, layout.transposed(to_stride)));
    for row in grid::rows(from.rows()) {
        for column in grid::indices(from.columns()) {
            to.set(column, row, from.get(row, column));
        }
    }
}

/// Turns square tiles in shared memory, so that both the reads and the writes coalesce.
///
/// A block is `TILE` threads wide and `TILE / ITEMS` high, and each thread has `ITEMS` loads in flight. The grid's x
/// axis runs along the rows of `to`: memory suffers more from scattered writes than from scattered reads.
#[kernel(T in [u32, u64], (TILE, ITEMS) in [(32, 1), (32, 4), (32, 8), (64, 4), (64, 8), (64, 16)])]
pub fn transpose<T: Pod, const TILE: usize, const ITEMS: usize>(
    from: &[T],
    layout: Layout,
    to: Output<T>,
    to_stride: usize,
) {
    let (from, to) = (Matrix::input(from, layout), Matrix::output(to, layout.transposed(to_stride)));
    // One spare column puts the elements of a column in different banks.
    let tile = shared![T; TILE * (TILE + 1)];
    let x = thread::thread_idx_x() as usize % TILE;
    let y = |item: usize| thread::thread_idx_y() as usize % (TILE / ITEMS) + item * (TILE / ITEMS);

    for left in grid::block_rows(from.columns().div_ceil(TILE)).map(|index| index * TILE) {
        for top in grid::blocks(from.rows().div_ceil(TILE)).map(|index| index * TILE) {
            let values: [T; ITEMS] = from_fn(|item| from.get_or(top + y(item), left + x, T::zeroed()));
            for (item, &value) in values.iter().enumerate() {
                tile.set(y(item) * (TILE + 1) + x, value);
            }
            block::sync();
            for item in 0..ITEMS {
                to.set_if_inside(left + y(item), top + x, tile.get(x * (TILE + 1) + y(item)));
            }
            block::sync();
        }
    }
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
