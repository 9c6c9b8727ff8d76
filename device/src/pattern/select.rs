//! The loop of a stable selection, in one pass.
//!
//! Each warp packs what it keeps into shared memory, learns how much the earlier warps have kept, and copies it out. What
//! it drops goes in from the other end, if that is wanted too.

use super::operands::Loose;
use super::plan::Line;
use super::strip::{Vectors, ballot, each, lane, own_memory, strip_items, sync_lanes};
use super::tile::{Cursor, every};
use super::{Operands, Pattern, Values};
use crate::parameter::global;
use crate::unroll;
use cuda_std::thread;

/// A `select!` function. Its total is what it keeps of an element.
///
/// # Safety
/// Only the macro implements it.
pub unsafe trait Select: Pattern {
    /// Whether it keeps the element, and as what.
    fn keep(values: Values<Self>, previous: Option<Values<Self>>, uniform: Self::Uniform) -> (bool, Self::Total);
}

/// The most bytes of a result that waits in shared memory. A larger one leaves its place there, and is made again.
const MAX_PARKED: usize = 4;

/// The bytes of shared memory for each element.
pub const fn parked_bytes(total: usize) -> usize {
    if total <= MAX_PARKED { total } else { size_of::<u16>() }
}

/// # Safety
/// The plan and the launch must be the planner's for these operands, and `posts` as `Chain::join` asks. A warp has at
/// most 2¹⁶ elements.
#[inline(always)]
pub unsafe fn select_strips<P: Select, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (line, strides): (&Line, &[i32; K]),
    posts: *mut P::Total,
) {
    let (vectors, items) =
        (Vectors { origins, strides: *strides }, const { strip_items(P::Operands::SLOTS, 0) as u32 });
    let (most, is_parked) = (line.strips * 32 * items, const { size_of::<P::Total>() <= MAX_PARKED });
    let (results, places) = (own_memory::<P::Total>(most), own_memory::<u16>(most));
    // SAFETY: no element is read beyond the warp's own and the one before. Each has one slot in shared memory and then
    // one in an output, whose room is checked.
    unsafe {
        let (chain, first, count) = super::scan::share::<P, K>(vectors, line, 32 * items, posts.cast());
        let own = vectors.from(first);
        // An element, and the one before it unless it is the very first.
        let load = |vectors: Vectors<K>, index: u32, has_previous: bool| {
            let earlier = Vectors { origins: vectors.at(index as i32), ..own };
            (vectors.load::<P>(index as i32), earlier.load::<P>(-i32::from(has_previous)), has_previous)
        };
        let judge =
            |(values, previous, has_previous): (_, _, bool)| P::keep(values, has_previous.then_some(previous), uniform);
        let park = |slot: u32, place: u32, result: P::Total| match is_parked {
            true => *results.add(slot as usize) = Loose(result),
            false => *places.add(slot as usize) = Loose(place as u16),
        };
        let mut kept = 0;
        for start in every(0, 32 * items, count) {
            unroll(1);
            let ((mine, last), place) = (own.from(start as usize).of_lane(count - start), start + lane());
            let left = count.saturating_sub(place);
            let is_first = first + place.min(count - 1) as usize == 0;
            let loaded = each(items, |item| load(mine, item.min(last), !is_first || item.min(last) > 0));
            each(items, |item| {
                let (keeps, result) = judge(loaded[item as usize].assume_init());
                let keeps = keeps & (32 * item < left);
                let lanes = ballot(keeps);
                let rank = kept + (lanes & ((1 << lane()) - 1)).count_ones();
                // Places beyond the count are dropped last, so they take slots that nothing reads.
                park(if keeps { rank } else { most - 1 - (place + 32 * item - rank) }, place + 32 * item, result);
                kept += lanes.count_ones();
            });
        }
        sync_lanes();
        let before = chain.before(kept as usize, 0, usize::wrapping_add);
        let result = |slot: u32| match is_parked {
            true => (*results.add(slot as usize)).0,
            false => {
                let place = (*places.add(slot as usize)).0;
                judge(load(own, place.into(), first > 0 || place > 0)).1
            }
        };
        assert!(before + kept as usize <= line.room, "the output has no room for all that is kept");
        for rank in every(lane(), 32, kept) {
            unroll(4);
            vectors.from(before).write::<P>(rank as i32, result(rank), uniform);
        }
        if line.list != 0 && count > 0 {
            let (dropped, before) = (count - kept, first - before);
            assert!(before + dropped as usize <= line.listed, "the second output has no room for all that is dropped");
            for rank in every(lane(), 32, dropped) {
                unroll(4);
                *global::<P::Total>(line.list).add(before + rank as usize) = result(most - 1 - rank);
            }
        }
        if chain.tile + 1 == thread::grid_dim_x() && thread::thread_idx_x() + 1 == thread::block_dim_x() {
            *global(line.count) = before + kept as usize;
        }
    }
}
