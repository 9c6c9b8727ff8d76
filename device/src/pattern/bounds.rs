//! Where segments begin and end.

use super::plan::{Line, MAX_SHARE};
use super::strip::{ballot, lane};
use crate::parameter::global;
use crate::unroll;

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

    /// A negative bound comes as a number beyond the plan's greatest.
    #[inline(always)]
    pub fn get(self, index: usize) -> usize {
        let Line { list, len, width, .. } = *self.line;
        // SAFETY: the list has that many numbers, of that width.
        unsafe {
            match index < self.stored {
                true if width == 4 => *global::<u32>(list).add(index) as usize,
                true => *global::<usize>(list).add(index),
                false => len,
            }
        }
    }

    /// The ends of the segments from number `first` on.
    #[inline(always)]
    pub fn ends(self, first: usize) -> Ends<'a> {
        let [stored, count] =
            [self.stored.saturating_sub(first + 1), self.count - first].map(|it| it.min(MAX_SHARE) as u32);
        Ends { line: self.line, list: global(self.line.list + (first + 1) * self.line.width as usize), stored, count }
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
}

/// As many of the segments' ends as one warp can reach, numbered in 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Ends<'a> {
    line: &'a Line,
    list: *const u8,
    stored: u32,
    pub count: u32,
}

impl Ends<'_> {
    /// This lane's every 32nd of the `len` from number `first`. All the loads go at once.
    #[inline(always)]
    pub fn of_lane<const N: usize>(self, first: u32, len: u32) -> [usize; N] {
        let (own, mut ends) = (first + lane(), [self.line.len; N]);
        let left = self.stored.min(first + len) as i32 - own as i32;
        let mut load = |load: &dyn Fn(usize) -> usize| {
            for (round, end) in ends.iter_mut().enumerate() {
                unroll(0);
                if 32 * (round as i32) < left {
                    *end = load(own as usize + 32 * round);
                }
            }
        };
        // SAFETY: the list has so many numbers, of that width.
        unsafe {
            match self.line.width {
                4 => load(&|index| *self.list.cast::<u32>().add(index) as usize),
                _ => load(&|index| *self.list.cast::<usize>().add(index)),
            }
        }
        ends
    }

    /// Starts bringing `len` from number `first` into the cache.
    #[inline(always)]
    pub fn prefetch(self, first: u32, len: u32) {
        let start = self.list.wrapping_add(first as usize * self.line.width as usize);
        crate::prefetch::by_warp(start, if first + len <= self.stored { len * self.line.width } else { 0 });
    }
}

#[inline(always)]
pub(super) fn check_order(holds: bool) {
    assert!(holds, "the segments' offsets must never fall, and must lie within the elements");
}
