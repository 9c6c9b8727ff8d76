//! Sums along the rows or down the columns of a row-major matrix. With weights they are matrix-vector products.
//!
//! Where there are too few lines to fill the GPU, each is cut into parts. The parts' sums then form a matrix of their
//! own, with a row for each part, which is summed down its columns.

use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::grid::{self, Stride};
use warpsmith_device::matrix::{Layout, Matrix};
use warpsmith_device::warp::{self, Source};
use warpsmith_device::{Number, Output, block, kernel, pack, unroll};

/// The rows that a thread of [`sum_rows`] works on at once. They share each load of the weights.
pub const ROWS: usize = 4;

/// The widest access, as a type: a slice of these is known to be aligned for it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Pack([u32; 4]);

/// `sums[part][row]` is that part of the row, times `weights` if `WEIGHTED`. The grid's y axis counts the parts.
///
/// # Safety
/// The slices must hold all of that. A block is either one row of threads, or whole warps in rows of a power of two up
/// to 32.
#[kernel((T, S, N, WEIGHTED) in [
    (f32, f32, 4, true), (f64, f64, 2, true),
    (f32, f32, 4, false), (f64, f64, 2, false), (i32, i64, 4, false), (u32, u64, 4, false), (i64, i64, 2, false), (u64, u64, 2, false),
])]
pub unsafe fn sum_rows<T: Number, S: Number + From<T>, const N: usize, const WEIGHTED: bool>(
    matrix: &[T],
    layout: Layout,
    weights: &[T],
    sums: Output<S>,
) {
    let (width, height, part) = (thread::block_dim_x(), thread::block_dim_y() as usize, thread::block_idx_y() as usize);
    let place = part * width as usize + thread::thread_idx_x() as usize;
    let share = |len| Stride::new(place, len, (width * thread::grid_dim_y()) as usize);
    let aligned = rows_align::<T, N>(matrix, layout) && (!WEIGHTED || pack::is_aligned::<T, N>(weights.as_ptr()));
    let packed = if aligned { layout.columns / N * N } else { 0 };
    // Empty rows may start beyond the slice.
    let stride = if layout.columns == 0 { 0 } else { layout.stride };

    let mut top = thread::block_idx_x() as usize * height * ROWS;
    while top < layout.rows {
        let first = top + thread::thread_idx_y() as usize * ROWS;
        // A thread past the last row reads that one again, and drops the result.
        let rows = from_fn(|i| &matrix[(first + i).min(layout.rows - 1) * stride..][..layout.columns]);
        let mut totals = [S::ZERO; ROWS];
        if packed > 0 {
            let (rows, weights) =
                (rows.map(|row| packs(row, packed / N)), WEIGHTED.then(|| packs(weights, packed / N)));
            for index in share(packed / N) {
                unroll(2);
                add_columns::<T, S, N, _>(&mut totals, &rows, weights, index);
            }
        }
        for index in share(layout.columns - packed) {
            unroll(1);
            add_columns::<T, S, 1, _>(&mut totals, &rows, WEIGHTED.then_some(weights), packed + index);
        }
        let add = |a: [S; ROWS], b: [S; ROWS]| from_fn(|i| a[i].plus(b[i]));
        if height == 1 {
            totals = block::reduce(totals, add);
        } else {
            for step in 0..width.trailing_zeros() {
                totals = add(totals, warp::shuffle(totals, Source::Xor(1 << step)));
            }
        }
        for (i, &total) in totals.iter().enumerate() {
            if first + i < layout.rows && thread::thread_idx_x() == 0 {
                sums.set(part * layout.rows + first + i, total);
            }
        }
        top += thread::grid_dim_x() as usize * height * ROWS;
    }
}

/// Adds the `N` columns that make up each row's unit at `index`.
#[inline(always)]
fn add_columns<T: Number, S: Number + From<T>, const N: usize, Unit: Pod>(
    totals: &mut [S; ROWS],
    rows: &[&[Unit]; ROWS],
    weights: Option<&[Unit]>,
    index: usize,
) {
    let read = |units: &[Unit]| bytemuck::cast::<Unit, [T; N]>(units[index]);
    let (packs, weights) = (rows.map(read), weights.map(read));
    for (total, pack) in totals.iter_mut().zip(&packs) {
        *total = (0..N).fold(*total, |total, lane| accumulate(total, pack[lane], weights.map(|weights| weights[lane])));
    }
}

/// `sums[part][column]` is that part of the column, times `weights` if `WEIGHTED`. Each row of threads is a part, and
/// only the first `parts` work.
///
/// # Safety
/// The slices must hold all of that, and the grid must have at least `parts` rows of threads.
#[kernel((T, S, N, WEIGHTED) in [
    (f32, f32, 4, true), (f64, f64, 2, true),
    (f32, f32, 4, false), (f64, f64, 2, false), (i32, i64, 4, false), (u32, u64, 4, false), (i64, i64, 2, false), (u64, u64, 2, false),
])]
pub unsafe fn sum_columns<T: Number, S: Number + From<T>, const N: usize, const WEIGHTED: bool>(
    matrix: &[T],
    layout: Layout,
    weights: &[T],
    sums: Output<S>,
    parts: usize,
) {
    let Some(part) = grid::rows(parts).next() else { return };
    let weights = WEIGHTED.then(|| &weights[..layout.rows]);
    let (mut packed, rows) = (0, Stride::new(part, layout.rows, parts));
    let store = |column: usize, total| sums.set(part * layout.columns + column, total);
    if rows_align::<T, N>(matrix, layout) {
        let layout = Layout { columns: layout.columns / N, stride: layout.stride / N, ..layout };
        let matrix = Matrix::input(packs(matrix, matrix.len() / N), layout);
        add_rows::<T, S, N, _>((matrix, 0), weights, rows.clone(), store);
        packed = layout.columns * N;
    }
    add_rows::<T, S, 1, _>((Matrix::input(matrix, layout), packed), weights, rows, store);
}

/// Sums down those `rows`, from the column `first` on, of a matrix whose units are `N` elements.
#[inline(always)]
fn add_rows<T: Number, S: Number + From<T>, const N: usize, Unit: Pod>(
    (matrix, first): (Matrix<&[Unit]>, usize),
    weights: Option<&[T]>,
    rows: Stride,
    store: impl Fn(usize, S),
) {
    for column in Stride::new(first + grid::index(), matrix.columns(), grid::threads()) {
        let mut totals = [S::ZERO; N];
        for row in rows.clone() {
            // Unrolled, the loop takes more registers and has no more loads in flight.
            unroll(1);
            let pack: [T; N] = bytemuck::cast(matrix.get(row, column));
            totals = from_fn(|lane| accumulate(totals[lane], pack[lane], weights.map(|weights| weights[row])));
        }
        (0..N).for_each(|lane| store(column * N + lane, totals[lane]));
    }
}

/// The first `count` packs of some `elements`. Panics unless they are there, and aligned.
#[inline(always)]
fn packs<T: Pod>(elements: &[T], count: usize) -> &[Pack] {
    &bytemuck::cast_slice(&elements[..count * pack::lanes::<T>()])[..count]
}

#[inline(always)]
fn accumulate<T, S: Number + From<T>>(total: S, value: T, weight: Option<T>) -> S {
    match weight {
        Some(weight) => S::from(value).times_plus(weight.into(), total),
        None => total.plus(value.into()),
    }
}

#[inline(always)]
fn rows_align<T, const N: usize>(matrix: &[T], layout: Layout) -> bool {
    pack::is_aligned::<T, N>(matrix.as_ptr()) && (layout.stride.is_multiple_of(N) || layout.rows == 1)
}
