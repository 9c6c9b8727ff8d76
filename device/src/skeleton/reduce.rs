//! The single-launch reduction.

use super::{Inputs, Tiling, with_lanes};
use crate::{Output, atomic, block};
use bytemuck::Pod;
use core::array::from_fn;
use cuda_std::thread;

/// Scratch memory in which the blocks of a reduction meet.
#[derive(Clone, Copy, Debug)]
pub struct Partials<T> {
    values: Output<T>,
    finished: *mut u32,
}

impl<T: Pod> Partials<T> {
    /// Joins a slot for each block with a count of the blocks that have finished.
    ///
    /// # Safety
    /// `values` must have an element for each block of the grid. `finished` must point to a 0 in global memory that no
    /// other running kernel uses; it is 0 again when the launch ends.
    #[inline(always)]
    pub unsafe fn new(values: Output<T>, finished: *mut u32) -> Self {
        Self { values, finished }
    }

    /// Leaves this block's `value`. Only the last block to do so gets true, and it may then read them all.
    #[inline(always)]
    fn publish(self, value: T) -> bool {
        let blocks = thread::grid_dim_x();
        // SAFETY: `new` was promised a slot for each block, and a counter that starts at 0.
        block::any(
            block::rank() == 0
                && unsafe {
                    self.values.set_unchecked(thread::block_idx_x() as usize, value);
                    atomic::take_ticket(self.finished, blocks) == blocks - 1
                },
        )
    }
}

/// Folds `term(index, element)` over the inputs in one launch. One thread of the grid gets the result.
///
/// `combine` must be associative and commutative, with `identity` as its neutral value. The order of the fold depends
/// on the launch shape and the alignment, but never on timing, so a float result is the same on every run.
#[inline(always)]
pub fn reduce<const ITEMS: usize, I: Inputs, T: Pod>(
    inputs: I,
    partials: Partials<T>,
    identity: T,
    term: impl Fn(usize, I::Item) -> T,
    combine: impl Fn(T, T) -> T,
) -> Option<T> {
    let mine = with_lanes!(I::LANES, N => fold_share::<ITEMS, N, I, T>(inputs, identity, term, &combine));
    let mut total = block::reduce(mine, &combine);
    let blocks = thread::grid_dim_x() as usize;
    if blocks > 1 {
        if !partials.publish(total) {
            return None;
        }
        // Folding in block order, not arrival order, is what keeps float results repeatable.
        // SAFETY: every block has a slot, and has filled it.
        let theirs = block::indices(blocks).map(|block| unsafe { partials.values.get_unchecked(block) });
        total = block::reduce(theirs.fold(identity, &combine), &combine);
    }
    (block::rank() == 0).then_some(total)
}

/// Shows each element of the inputs to one thread of the grid.
#[inline(always)]
pub fn for_each<const ITEMS: usize, I: Inputs>(inputs: I, visit: impl Fn(I::Item)) {
    with_lanes!(I::LANES, N => fold_share::<ITEMS, N, I, ()>(inputs, (), |_, item| visit(item), |(), ()| ()));
}

/// Folds the elements that fall to this thread.
#[inline(always)]
fn fold_share<const ITEMS: usize, const N: usize, I: Inputs, T: Pod>(
    inputs: I,
    identity: T,
    term: impl Fn(usize, I::Item) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let head = inputs.head::<N>();
    let tiling = Tiling::new(inputs.len(), head, N, inputs.is_aligned::<N>(head));
    // A pack is folded apart before it joins the total, which shortens both the chain of dependent instructions and the
    // chain of roundings.
    let fold_pack = |first: usize, pack: [I::Item; N]| {
        (1..N).fold(term(first, pack[0]), |total, lane| combine(total, term(first + lane, pack[lane])))
    };
    let mut total = identity;

    // SAFETY: the tiling names only elements below every length, and packs only where all are aligned.
    unsafe {
        for turn in tiling.turns(ITEMS) {
            crate::unroll(1);
            let first = |item| tiling.element(turn, item);
            if tiling.has(turn, ITEMS - 1) {
                let packs: [_; ITEMS] = from_fn(|item| inputs.load::<N>(first(item)));
                let folded = |item: usize| fold_pack(first(item), packs[item]);
                total = combine(total, (1..ITEMS).map(folded).fold(folded(0), &combine));
            } else {
                for item in (0..ITEMS - 1).filter(|&item| tiling.has(turn, item)) {
                    total = combine(total, fold_pack(first(item), inputs.load::<N>(first(item))));
                }
            }
        }
        for index in tiling.singles() {
            total = combine(total, term(index, inputs.load::<1>(index)[0]));
        }
    }
    total
}
