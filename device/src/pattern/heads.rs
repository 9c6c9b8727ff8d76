//! The heads of a strip: the elements at which a total starts afresh. Each lane has a bit for each of its run.

use super::bounds::{Bounds, check_order};
use super::plan::Line;
use super::strip::{ballot, lane, shuffle, sync_lanes};
use crate::warp::Source;
use crate::{grid, unroll};
use cuda_std::{gpu_only, thread};

/// Finds those of a scan, in one strip after another.
pub(super) struct Heads<'a> {
    line: &'a Line,
    /// With segments, the number of the next bound. Otherwise, how far the next row starts from this lane's run.
    next: usize,
}

impl<'a> Heads<'a> {
    /// Has the grid make sure that any bounds are in order.
    ///
    /// # Safety
    /// The plan must be the planner's.
    #[inline(always)]
    pub unsafe fn check(line: &Line) {
        if line.list != 0 {
            // SAFETY: the plan has segments.
            let bounds = unsafe { Bounds::new(line) };
            for index in grid::indices(bounds.count + 1) {
                unroll(1);
                check_order(bounds.get(index) <= bounds.get(index + 1).min(line.greatest));
            }
        }
    }

    /// From element `first` on, in runs of `items`.
    ///
    /// # Safety
    /// The plan must be the planner's.
    #[inline(always)]
    pub unsafe fn new(line: &'a Line, first: usize, items: u32) -> Self {
        let own = first + crate::tensor::afresh(lane() * items) as usize;
        let next = match line.list {
            0 if own > 0 && own <= line.row => line.row - own,
            0 => own.next_multiple_of(line.row) - own,
            // SAFETY: the plan has segments.
            _ => first_from(unsafe { Bounds::new(line) }, first),
        };
        Self { line, next }
    }

    /// Those of the strip that starts at `first`.
    #[inline(always)]
    pub fn next(&mut self, first: usize, items: u32) -> u32 {
        let (line, away) = (self.line, self.next);
        if line.list == 0 {
            self.next = away.checked_sub(line.row_step).unwrap_or(away + line.row - line.row_step);
            return if away < items as usize { line.row_heads << away & ((1 << items) - 1) } else { 0 };
        }
        // SAFETY: the plan has segments.
        let (bounds, marks, len) = (unsafe { Bounds::new(line) }, Marks::new(items, u32::MAX), 32 * items);
        loop {
            unroll(1);
            let index = self.next + lane() as usize;
            let bound = if index <= bounds.count { bounds.get(index) } else { usize::MAX };
            let place = bound.saturating_sub(first).min(len as usize) as u32;
            marks.add(place < len, place);
            let within = ballot(place < len).trailing_ones();
            self.next += within as usize;
            if within < 32 {
                return marks.finish();
            }
            // There may be any number of empty segments here.
            if ballot(place != shuffle(place, Source::Lane(0))) == 0 {
                self.next = first_from(bounds, first + place as usize + 1).max(self.next);
            }
        }
    }
}

/// The number of the first bound that is not below `place`.
#[inline(always)]
fn first_from(bounds: Bounds, place: usize) -> usize {
    let found = bounds.search(|index| bounds.get(index) >= place);
    found + usize::from(bounds.get(found) < place)
}

/// Gathers the heads of a strip in which each lane has a run of `items`. The whole warp makes each call.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    words: *mut u32,
    items: u32,
}

impl Marks {
    /// With one head, at any place or beyond the strip.
    #[inline(always)]
    pub fn new(items: u32, head: u32) -> Self {
        let words = super::tile::memory().cast::<u32>().wrapping_add(thread::thread_idx_x() as usize & !31);
        // SAFETY: each lane has a word, and the lanes meet between its own accesses and the others' atomic ones.
        unsafe {
            *words.add(lane() as usize) = 1u32.unbounded_shl(head.wrapping_sub(lane() * items)) & ((1 << items) - 1)
        };
        sync_lanes();
        Self { words, items }
    }

    /// The place must be within the strip, if there is a head.
    #[inline(always)]
    pub fn add(self, is_head: bool, place: u32) {
        if is_head {
            // SAFETY: the word is some lane's.
            unsafe { mark(crate::shared::address(self.words) + 4 * (place / self.items), 1 << (place % self.items)) };
        }
    }

    /// A bit for each of this lane's elements.
    #[inline(always)]
    pub fn finish(self) -> u32 {
        sync_lanes();
        // SAFETY: as in `new`.
        unsafe { *self.words.add(lane() as usize) }
    }
}

#[gpu_only]
#[inline(always)]
unsafe fn mark(word: u32, bits: u32) {
    // SAFETY: the caller gives a word of shared memory.
    unsafe {
        core::arch::asm!("red.relaxed.cta.shared.or.b32 [{}], {};",
            in(reg32) word, in(reg32) bits, options(nostack));
    }
}
