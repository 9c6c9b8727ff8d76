//! The textbook reduction: a tree in shared memory gives each block a partial result, and a second launch folds those.
//!
//! Each launch needs dynamic shared memory for one partial result a thread.

use super::fold::{ArgMax, Fold, Max, Min, Sum};
use bytemuck::Pod;
use cuda_std::thread;
use warpsmith_device::{Element, Number, Output, Shared, block, grid, kernel};

/// Leaves each block's fold of `input` in `partials`.
#[kernel(T in [f32, f64, i32, u32, i64], F in [Sum, Min, Max, ArgMax])]
pub fn reduce_tree<T: Element, F: Fold<T>>(input: &[T], partials: Output<F::Partial>) {
    let mine = grid::indices(input.len()).map(|i| F::term(i, input[i])).fold(F::IDENTITY, F::combine);
    if let Some(ours) = tree(mine, F::combine) {
        partials.set(thread::block_idx_x() as usize, ours);
    }
}

/// Leaves each block's share of the dot product in `partials`.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn dot_tree<T: Element>(a: &[T], b: &[T], partials: Output<T::Sum>) {
    let products = grid::indices(a.len().min(b.len())).map(|i| a[i].widen().times(b[i].widen()));
    if let Some(ours) = tree(products.fold(Number::ZERO, Number::plus), Number::plus) {
        partials.set(thread::block_idx_x() as usize, ours);
    }
}

/// Folds the partial results, in a grid of one block.
#[kernel(T in [f32, f64, i32, u32, i64], F in [Sum, Min, Max, ArgMax])]
pub fn finish_tree<T: Element, F: Fold<T>>(partials: &[F::Partial], result: Output<F::Result>) {
    let mine = block::indices(partials.len()).map(|i| partials[i]).fold(F::IDENTITY, F::combine);
    if let Some(total) = tree(mine, F::combine) {
        result.set(0, F::finish(total));
    }
}

/// Folds the block's values by halves, and gives the result to its first thread.
#[inline(always)]
fn tree<T: Pod>(mine: T, combine: impl Fn(T, T) -> T) -> Option<T> {
    let (values, me) = (Shared::<T>::dynamic(), block::rank() as usize);
    values.set(me, mine);
    let mut remaining = block::threads() as usize;
    while remaining > 1 {
        block::sync();
        // Pairing the halves, not neighbours, keeps whole warps busy and avoids bank conflicts.
        let half = remaining.div_ceil(2);
        if me + half < remaining {
            values.set(me, combine(values.get(me), values.get(me + half)));
        }
        remaining = half;
    }
    (me == 0).then(|| values.get(0))
}
