//! What the host's planner tells a pattern's kernel. Strides are in bytes, and axis 0 is the fastest.

use crate::array::MAX_AXES;
use crate::tensor::multiply_high;
use bytemuck::{Pod, Zeroable};

/// The most elements in a tile, for which [`Small`] divides exactly.
pub const MAX_VOLUME: usize = 1 << 15;

/// The terms that a thread of a direct reduction loads at once.
pub const BATCH: usize = 8;
/// The elements that a thread takes from shared memory at once.
pub const SHARED_BATCH: usize = 4;
/// The most places in a [`Grid`]. A count of threads can be added to that within 32 bits.
pub const MAX_PLACES: usize = 1 << 30;

/// The most elements and segments for one warp of a reduction over segments.
pub const MAX_SHARE: usize = 1 << 30;

/// A divisor of numbers below 2³¹, as a multiplication and a shift.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Large {
    pub value: u32,
    magic: u32,
    shift: u32,
}

impl Large {
    #[inline]
    pub fn new(value: u32) -> Self {
        let shift = value.next_power_of_two().ilog2();
        Self { value, magic: (1u64 << (31 + shift)).div_ceil(value.into()) as u32, shift }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn split(&self, number: u32) -> (u32, u32) {
        let quotient = multiply_high(2 * number, self.magic).wrapping_shr(self.shift);
        (quotient, number - quotient * self.value)
    }
}

/// A divisor of up to [`MAX_VOLUME`], for numbers below twice that.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Small {
    pub value: u32,
    magic: u32,
}

impl Small {
    #[inline]
    pub fn new(value: usize) -> Self {
        Self { value: value as u32, magic: (1u32 << 31).div_ceil(value as u32) }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn split(&self, number: u32) -> (u32, u32) {
        let quotient = multiply_high(2 * number, self.magic);
        (quotient, number - quotient * self.value)
    }
}

/// A box of `len` places, numbered with axis 0 fastest.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Grid {
    pub len: u32,
    pub rank: u32,
    pub counts: [Large; MAX_AXES],
}

/// A map with a place for each thread. Along axis 0 come `packs` packs, and then the elements on either side of them.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Direct {
    pub grid: Grid,
    /// The elements of a row before its first pack.
    pub head: u32,
    pub packs: u32,
}

/// Tiles, one at each of a grid's places. The last along an axis may be ragged: shorter than the others.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tiles {
    pub grid: Grid,
    /// From each tile to the next. Along one axis a map's may reach further than that, and overlap.
    pub extents: [u32; MAX_AXES],
    /// Over all of a map's axes, or those that a reduction keeps.
    pub results: Walk,
}

/// A number as two digits, either of which may be the one that changes from each number to the next.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Pair {
    fast: Small,
    is_first_fast: u32,
}

impl Pair {
    #[inline]
    pub fn new(counts: [usize; 2], is_first_fast: bool) -> Self {
        Self { fast: Small::new(counts[usize::from(!is_first_fast)]), is_first_fast: is_first_fast.into() }
    }

    #[inline(always)]
    pub fn split(&self, number: u32) -> (u32, u32) {
        let (slow, fast) = self.fast.split(number);
        if self.is_first_fast != 0 { (fast, slow) } else { (slow, fast) }
    }

    /// From a number to the one whose second digit is 1 more.
    #[inline(always)]
    pub fn second_stride(&self) -> u32 {
        if self.is_first_fast != 0 { self.fast.value } else { 1 }
    }
}

/// How threads share some of a tile's axes. Each takes a line: every `ways`th element along `axis`, from some start.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Walk {
    pub lines: u32,
    pub axis: u32,
    pub ways: Small,
    /// The tile's extent along `axis`, and a ragged tile's.
    pub extents: [u32; 2],
    /// A line's number is its start along `axis`, and its place among the `rank` other axes.
    pub digits: Pair,
    pub rank: u32,
    pub levels: [Level; MAX_AXES - 1],
}

/// One of a walk's other axes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Level {
    pub extent: Small,
    pub ragged_extent: u32,
    pub axis: u32,
}

/// How a tile of one operand lies in global memory and in shared.
///
/// It is made of runs of neighbouring bytes. Each byte's two addresses agree modulo 16, so a run moves in aligned
/// chunks wherever it starts, and yet an element's place in shared memory is a sum of strides.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Image {
    pub strides: [isize; MAX_AXES],
    /// The least address at which a tile may start and have all its chunks within the operand, and how many may follow.
    pub inner: [usize; 2],
    pub shared_strides: [i32; MAX_AXES],
    /// In shared memory, from an element to each of the next few in its line: of a map's results, or a reduction's terms.
    pub ahead: [i32; SHARED_BATCH],
    /// From a run's first element to its lowest byte, and its length: in any tile, and in one ragged along `run_axis`.
    pub spans: [[i32; 2]; 2],
    pub run_axis: u32,
    /// Where in shared memory the chunk with the tile's first element goes.
    pub base: u32,
    pub edges: Edges,
    /// Each of so many crews of neighbouring threads takes a line of `runs` at a time.
    pub crews: u32,
    pub crew: Small,
    pub runs: Walk,
    /// From each run of a line to the next.
    pub step: isize,
    pub shared_step: i32,
    /// The most chunks that a thread has in one run.
    pub turns: u32,
}

/// What is done where a run starts or ends within a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Edges(u32);

impl Edges {
    /// None does.
    pub const NONE: Self = Self(0);
    /// The bytes at either end are written in pieces, which is slow.
    pub const PIECES: Self = Self(1);
    /// Tiles overlap along the run, and each writes the chunks that start in its own part. That leaves pieces only at the
    /// two ends of the axis.
    pub const OVERLAP: Self = Self(2);
}

/// How the threads of a reduction share its terms. Each works on one of `results` at a time, with `parts − 1` others.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Team {
    pub terms: Walk,
    pub results: u32,
    pub parts: u32,
    /// A thread's number is its result and its part.
    pub digits: Pair,
    /// Whether a thread finds all the terms of its result in one tile.
    pub alone: u32,
    /// The blocks of the grid have this many different sets of results,
    pub sets: u32,
    /// and this many blocks share each set.
    pub splits: u32,
}

/// Vectors of `len` elements, which warps take in order, a strip at a time.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Line {
    pub len: usize,
    /// The length of a selection's or a reduction's outputs.
    pub room: usize,
    /// The address of the segments' bounds, or of the output for what a selection drops; or 0.
    pub list: usize,
    pub listed: usize,
    /// The address of the number of segments, if only their starts are listed; or of a selection's count.
    pub count: usize,
    /// The greatest that a bound may be.
    pub greatest: usize,
    /// A scan with no segments starts afresh at every `row`th element. `row_step` is a strip's length modulo that.
    pub row: usize,
    pub row_step: usize,
    /// A bit at each multiple of `row`.
    pub row_heads: u32,
    /// The bytes in a bound.
    pub width: u32,
    /// For each warp.
    pub strips: u32,
    pub tiles: u32,
    pub exclusive: u64,
}

/// A scan of `lines` lines of `len` elements, in runs. Axis 0 is along them.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Columns {
    pub len: usize,
    pub lines: usize,
    pub run: usize,
    pub sizes: [usize; MAX_AXES],
    /// The address of an earlier launch's totals, if they stand in for the operands; or 0.
    pub earlier: usize,
    pub rank: u32,
    /// Whether it only leaves each run's total.
    pub folds: u32,
    pub exclusive: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divisors_are_exact_up_to_their_limits() {
        for value in [1, 2, 3, 7, 641, 32767, 32768] {
            for number in 0..2 * MAX_VOLUME as u32 {
                assert_eq!(Small::new(value).split(number), (number / value as u32, number % value as u32));
            }
        }
        let most = i32::MAX as u32;
        for value in [1, 2, 3, 7, 641, (1 << 30) + 1, most] {
            for number in [0, 1, value - 1, value, most / value * value - 1, most / value * value, most] {
                assert_eq!(Large::new(value).split(number), (number / value, number % value));
            }
        }
    }
}
