//! Sorting, and what works on sorted vectors. An element is a word of its size, whatever its type.

use warpsmith_device::prelude::*;
use warpsmith_device::sort::{Order, Word, long, short, top};

/// # Safety
/// As for [`long::survey`].
#[kernel(W in [u8, u16, u32, u64], max_threads = 1024)]
pub unsafe fn survey_digits<W: Word>(#[grid_constant] plan: &long::Plan) {
    // SAFETY: the caller's promise is the same.
    unsafe { long::survey::<W>(plan) }
}

/// On `sm_75` a few registers spill.
///
/// # Safety
/// As for [`long::pass`].
#[kernel(
    (W, FLOATS, ITEMS) in [(u8, false, 24), (u16, true, 32), (u32, false, 32), (u32, true, 32), (u64, false, 16), (u64, true, 16)],
    max_threads = 1024,
    local_memory,
)]
pub unsafe fn sort_by_digit<W: Word, const FLOATS: bool, const ITEMS: usize>(#[grid_constant] plan: &long::Plan) {
    // SAFETY: the caller's promise is the same.
    unsafe { long::pass::<W, FLOATS, ITEMS>(plan) }
}

/// # Safety
/// As for [`short::sort`].
#[kernel(max_threads = 1024)]
pub unsafe fn sort_rows(#[grid_constant] plan: &short::Plan) {
    // SAFETY: the caller's promise is the same.
    unsafe { short::sort(plan) }
}

/// # Safety
/// As for [`top::first`].
#[kernel(W in [u8, u16, u32, u64], max_threads = 1024, min_blocks = 1)]
pub unsafe fn top_k<W: Word>(#[grid_constant] plan: &top::Plan) {
    // SAFETY: the caller's promise is the same.
    unsafe { top::first::<W>(plan) }
}

select! {
    /// The first of each run of equals.
    #[kernel(W in [u8, u16, u32, u64])]
    pub fn distinct<W: Word>(x: W, #[previous] before: Option<W>; order: Order) -> bool {
        before.is_none_or(|before| before.key(&order) != x.key(&order))
    }
}

/// How many of `sorted` are less than each value, or with `after` no greater.
#[kernel(W in [u8, u16, u32, u64])]
pub fn search_sorted<W: Word>(sorted: &[W], values: &[W], order: Order, after: bool, places: Elements<i64>) {
    for (i, place) in places {
        let key = values[i].key(&order);
        *place = sorted.partition_point(|it| it.key(&order) < key || after && it.key(&order) == key) as i64;
    }
}
