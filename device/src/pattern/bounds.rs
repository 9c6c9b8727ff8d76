//! Where segments begin and end.

use super::plan::Line;
use super::strip::{ballot, lane, sync_lanes};
use crate::parameter::global;
use crate::unroll;
use cuda_std::{gpu_only, thread};

/// Segment `s` of `count` runs from bound `s` to bound `s + 1`. Nothing here trusts them to be in order.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    line: &'a Line,
    /// Those that are in memory. Any later one is the vectors' end.
    stored: usize,
    pub count: usize,
}

impl<'a> Bounds<'a> {
    /// # Safety
    /// The plan must be the planner's, for a call with segments.
    #[inline(always)]
    pub unsafe fn new(line: &'a Line) -> Self {
        if line.count == 0 {
            return Self { line, stored: line.listed, count: line.listed - 1 };
        }
        // SAFETY: the plan leads to a count.
        let count = unsafe { *global::<usize>(line.count) };
        assert!(count <= line.listed, "there are fewer starts than their count says");
        Self { line, stored: count, count }
    }

    /// A negative bound comes as a number beyond any vector's length.
    #[inline(always)]
    pub fn get(self, index: usize) -> usize {
        let Line { list, len, width, mask, .. } = *self.line;
        // SAFETY: the list has that many numbers, of that width.
        unsafe {
            match index < self.stored {
                true if width == 4 => *global::<i32>(list).add(index) as usize & mask,
                true => *global::<usize>(list).add(index),
                false => len,
            }
        }
    }

    /// The least number up to `count` that `is_past`, or else `count`. A warp tries 32 places at a time.
    #[inline(always)]
    pub fn search(self, is_past: impl Fn(usize) -> bool) -> usize {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            unroll(1);
            let step = (high - low).div_ceil(32);
            let place = low + (lane() as usize + 1) * step - 1;
            low += ballot(place >= high || is_past(place)).trailing_zeros() as usize * step;
            high = high.min(low + step - 1);
        }
        low.min(self.count)
    }

    /// Starts bringing the bounds that follow number `index` into the cache.
    #[inline(always)]
    pub fn prefetch(self, index: usize, len: usize) {
        let (Line { list, width, .. }, len) = (*self.line, len.min(self.stored.saturating_sub(index)));
        super::strip::prefetch(global(list + index * width as usize), len * width as usize);
    }
}

#[inline(always)]
pub(super) fn check_order(holds: bool) {
    assert!(holds, "the segments' offsets must never fall, and must lie within the elements");
}

/// Marks the bounds that lie in the strip from `first`, in which each lane has a run of `items`. It gives this lane's, a
/// bit for each element, and the number of the first bound beyond the strip.
///
/// `bound` is asked from number `next` on. Where 32 in a row are equal, `skip` may pass over more of that value.
#[inline(always)]
pub(super) fn heads(
    (first, items): (usize, u32),
    mut next: usize,
    bound: impl Fn(usize) -> usize,
    skip: impl Fn(usize, usize) -> usize,
) -> (u32, usize) {
    let marks = super::tile::memory().cast::<u32>().wrapping_add(thread::thread_idx_x() as usize & !31);
    let place_of =
        |number: usize| bound(number + lane() as usize).saturating_sub(first).min(32 * items as usize) as u32;
    let mut place = place_of(next);
    if ballot(place < 32 * items) & 1 == 0 {
        return (0, next);
    }
    // SAFETY: each lane has a word, and barriers part its own accesses from the others' atomic ones.
    unsafe {
        *marks.add(lane() as usize) = 0;
        sync_lanes();
        loop {
            unroll(1);
            if place < 32 * items {
                mark(marks.add((place / items) as usize), 1 << (place % items));
            }
            let within = ballot(place < 32 * items).trailing_ones();
            next += within as usize;
            if within < 32 {
                break;
            }
            next = skip(next, first + place as usize);
            place = place_of(next);
        }
        sync_lanes();
        (*marks.add(lane() as usize), next)
    }
}

#[gpu_only]
#[inline(always)]
unsafe fn mark(word: *mut u32, bits: u32) {
    // SAFETY: the caller gives a word of shared memory.
    unsafe {
        core::arch::asm!("red.relaxed.cta.shared.or.b32 [{}], {};",
            in(reg32) crate::shared::address(word), in(reg32) bits, options(nostack));
    }
}
