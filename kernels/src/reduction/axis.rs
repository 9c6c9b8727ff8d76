//! Sums along the rows or down the columns of a row-major matrix. With weights they are matrix-vector products.
//!
//! Where there are too few lines to fill the GPU, each is cut into parts. The parts' sums then form a matrix of their
//! own, with a row for each part, which is summed down its columns.

use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::grid::{self, Stride};
use warpsmith_device::matrix::Layout;
use warpsmith_device::warp::{self, Source};
use warpsmith_device::{Number, Output, block, kernel, pack, unroll};

/// The rows that a thread of [`sum_rows`] works on at once. They share each load of the weights.
pub const ROWS: usize = 4;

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
    let share = |len| {
        Stride::new(
            part * width as usize + thread::thread_idx_x() as usize,
            len,
            (width * thread::grid_dim_y()) as usize,
        )
    };
    let aligned = rows_align::<T, N>(matrix, layout) && (!WEIGHTED || pack::is_aligned::<T, N>(weights.as_ptr()));
    let packed = if aligned { layout.columns / N * N } else { 0 };

    let mut top = thread::block_idx_x() as usize * height * ROWS;
    while top < layout.rows {
        let first = top + thread::thread_idx_y() as usize * ROWS;
        // A thread past the last row reads that one again, and drops the result.
        let rows: [_; ROWS] =
            from_fn(|i| matrix.as_ptr().wrapping_add((first + i).min(layout.rows - 1) * layout.stride));
        let mut totals = [S::ZERO; ROWS];
        // SAFETY: the columns are within the rows and the weights, and packs are used only where all are aligned.
        unsafe {
            for index in share(packed / N) {
                unroll(2);
                add_columns::<T, S, N, WEIGHTED>(&mut totals, &rows, weights, index * N);
            }
            for index in share(layout.columns - packed) {
                unroll(1);
                add_columns::<T, S, 1, WEIGHTED>(&mut totals, &rows, weights, packed + index);
            }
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
                // SAFETY: the caller has a slot for each row of each part.
                unsafe { sums.set_unchecked(part * layout.rows + first + i, total) };
            }
        }
        top += thread::grid_dim_x() as usize * height * ROWS;
    }
}

#[inline(always)]
unsafe fn add_columns<T: Number, S: Number + From<T>, const N: usize, const WEIGHTED: bool>(
    totals: &mut [S; ROWS],
    rows: &[*const T; ROWS],
    weights: &[T],
    column: usize,
) {
    // SAFETY: the caller vouches for the bounds and the alignment.
    let (packs, weights): ([[T; N]; ROWS], Option<[T; N]>) = unsafe {
        (from_fn(|i| pack::load(rows[i].add(column))), WEIGHTED.then(|| pack::load(weights.as_ptr().add(column))))
    };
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
    let packed = if rows_align::<T, N>(matrix, layout) { layout.columns / N * N } else { 0 };
    let rows = Stride::new(part, layout.rows, parts);
    // SAFETY: the caller vouches for the slices, and packs are used only where every row is aligned.
    unsafe {
        let sums = Output::from_raw_parts(sums.as_ptr().add(part * layout.columns), layout.columns);
        for index in grid::indices(packed / N) {
            add_rows::<T, S, N, WEIGHTED>((matrix, layout), weights, rows.clone(), sums, index * N);
        }
        for index in grid::indices(layout.columns - packed) {
            add_rows::<T, S, 1, WEIGHTED>((matrix, layout), weights, rows.clone(), sums, packed + index);
        }
    }
}

#[inline(always)]
unsafe fn add_rows<T: Number, S: Number + From<T>, const N: usize, const WEIGHTED: bool>(
    (matrix, layout): (&[T], Layout),
    weights: &[T],
    rows: Stride,
    sums: Output<S>,
    column: usize,
) {
    let mut totals = [S::ZERO; N];
    // SAFETY: the caller vouches for the bounds and the alignment.
    unsafe {
        for row in rows {
            unroll(4);
            let pack: [T; N] = pack::load(matrix.as_ptr().add(layout.offset(row, column)));
            let weight = WEIGHTED.then(|| *weights.get_unchecked(row));
            totals = from_fn(|lane| accumulate(totals[lane], pack[lane], weight));
        }
        (0..N).for_each(|lane| sums.set_unchecked(column + lane, totals[lane]));
    }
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
