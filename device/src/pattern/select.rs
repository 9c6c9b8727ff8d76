//! The loop of a stable selection, in one pass.
//!
//! Each warp packs what it keeps into shared memory, learns how much the earlier warps have kept, and copies it out. What
//! it drops goes in from the other end, if that is wanted too.

use super::chain::Chain;
use super::operands::Loose;
use super::plan::Line;
use super::scan::Shares;
use super::strip::{Vectors, ballot, each, lane, own_memory, slow_items, strip_items, sync_lanes};
use super::tile::{Cursor, every};
use super::{Operands, Pattern, Values};
use crate::parameter::global;
use crate::unroll;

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
/// The plan and the launch must be the planner's for these operands, and `posts` as [`Chain::new`] asks. A warp has at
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
    let (shares, results, places) =
        (Shares { line, most }, own_memory::<P::Total>(2 * most), own_memory::<u16>(2 * most));
    // An element, and the one before it unless it is the very first.
    // SAFETY: it is called for the warp's own elements.
    let load = |vectors: Vectors<K>, index: u32, has_previous: bool| unsafe {
        (vectors.load::<P>(index as i32), vectors.load::<P>(index as i32 - i32::from(has_previous)), has_previous)
    };
    let judge =
        |(values, previous, has_previous): (_, _, bool)| P::keep(values, has_previous.then_some(previous), uniform);

    // SAFETY: each element has one slot in the room, which no lane is still reading, and only what was loaded is judged.
    let start = |tile: u32, room: u32| unsafe {
        let ((first, count), mut kept, mut start) = (shares.own(tile), 0, 0);
        let mut sift = |loaded, place: u32, is_within: bool| {
            let (keeps, result) = judge(loaded);
            let lanes = ballot(keeps & is_within);
            let rank = kept + (lanes & ((1 << lane()) - 1)).count_ones();
            let slot = (room * most + if keeps { rank } else { most - 1 - (place - rank) }) as usize;
            match is_parked {
                true if is_within => *results.add(slot) = Loose(result),
                false if is_within => *places.add(slot) = Loose(place as u16),
                _ => {}
            }
            kept += lanes.count_ones();
        };
        sync_lanes();
        while let Some(packed) = vectors.from(first).packed::<P>(false).filter(|_| start + 32 * items <= count) {
            unroll(1);
            let (place, own) = (start + lane(), packed.from((start + lane()) as usize));
            let loaded = each(items, |item| load(own, 32 * item, item > 0 || first > 0 || place > 0));
            each(items, |item| sift(loaded[item as usize].assume_init(), place + 32 * item, true));
            start += 32 * items;
        }
        for start in every(start, 32 * slow_items(items), count) {
            unroll(1);
            let place = |item: u32| start + 32 * item + lane();
            let last = |item: u32| place(item).min(count - 1);
            let loaded =
                each(slow_items(items), |item| load(vectors.from(first), last(item), first > 0 || last(item) > 0));
            each(slow_items(items), |item| sift(loaded[item as usize].assume_init(), place(item), place(item) < count));
        }
        (kept as usize, kept)
    };
    // SAFETY: each slot has one place in an output, whose room is checked.
    let finish = |tile: u32, room: u32, before: usize, kept: u32| unsafe {
        let (first, count) = shares.own(tile);
        let result = |slot: u32| match is_parked {
            true => (*results.add((room * most + slot) as usize)).0,
            false => {
                let place = (*places.add((room * most + slot) as usize)).0;
                judge(load(vectors.from(first), place.into(), first > 0 || place > 0)).1
            }
        };
        let (after, dropped) = (before + kept as usize, if line.list != 0 { count - kept } else { 0 });
        let has_room = after <= line.room && (dropped == 0 || first - before + dropped as usize <= line.listed);
        assert!(has_room, "an output has no room for all that is selected");
        for rank in every(lane(), 32, kept) {
            unroll(4);
            vectors.from(before).write::<P>(rank as i32, result(rank), uniform);
        }
        for rank in every(lane(), 32, dropped) {
            unroll(4);
            *global::<P::Total>(line.list).add(first - before + rank as usize) = result(most - 1 - rank);
        }
        if lane() == 0 && first + count as usize == line.len && (count > 0 || first == 0) {
            *global(line.count) = after;
        }
    };
    // SAFETY: the caller vouches for the posts.
    unsafe { Chain::new(posts.cast(), line.tiles, 0, usize::wrapping_add).relay(start, finish) }
}
