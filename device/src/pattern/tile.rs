//! A block's tile of every operand, and walking over it.
//!
//! Global memory is always moved in its own order, 16 bytes at a time, so its speed depends on neither the shape, the
//! alignment nor the type. Only shared memory is taken by single elements, in whatever order the function needs.

mod copy;

pub(crate) use copy::finish_loading;

use super::plan::{Image, SHARED_BATCH, Tiles, Walk};
use crate::{Shared, pack, unroll};
use core::array::from_fn;
use cuda_std::thread;

/// The address of one element of each operand.
pub(super) type Cursor<const K: usize> = [*mut u8; K];

pub(super) struct Tile<'a, const K: usize> {
    images: &'a [Image; K],
    /// Which operands have their image in shared memory. The others are addressed where they are.
    staged: [bool; K],
    origins: Cursor<K>,
    /// A bit for each axis along which this is the last tile, and likewise the first.
    ragged: u32,
    first: u32,
    /// The images' own, [`pinned`].
    ahead: [[i32; SHARED_BATCH]; K],
}

impl<'a, const K: usize> Tile<'a, K> {
    /// This block's tiles of the operands that start at `origins`.
    #[inline(always)]
    pub fn each(
        plan: &'a Tiles,
        images: &'a [Image; K],
        staged: [bool; K],
        origins: Cursor<K>,
    ) -> impl Iterator<Item = Self> {
        let ahead = from_fn(|k| match images[k].ahead {
            [a, b, c, d] if staged[k] => [pinned(a), pinned(b), pinned(c), pinned(d)],
            unused => unused,
        });
        every(thread::block_idx_x(), thread::grid_dim_x(), plan.grid.len).map(move |mut index| {
            let mut tile = Self { images, staged, origins, ragged: 0, first: 0, ahead };
            for axis in 0..plan.grid.rank {
                unroll(1);
                let count = nth(&plan.grid.counts, axis);
                let place;
                (index, place) = count.split(index);
                tile.ragged |= u32::from(place + 1 == count.value) << axis;
                tile.first |= u32::from(place == 0) << axis;
                let first = (u64::from(place) * u64::from(*nth(&plan.extents, axis))) as isize;
                tile.origins = from_fn(|k| tile.origins[k].wrapping_offset(first * nth(&images[k].strides, axis)));
            }
            tile
        })
    }

    /// The tile's first element.
    #[inline(always)]
    pub fn origin(&self) -> Cursor<K> {
        from_fn(
            |k| if self.staged[k] { memory().wrapping_add(self.shared_origin(k) as usize) } else { self.origins[k] },
        )
    }

    #[inline(always)]
    fn shared_origin(&self, k: usize) -> u32 {
        self.images[k].base + (self.origins[k].addr() % pack::BYTES) as u32
    }

    #[inline(always)]
    fn is_ragged(&self, axis: u32) -> bool {
        self.ragged.wrapping_shr(axis) & 1 != 0
    }

    /// The bytes in so many `steps` along `axis`.
    #[inline(always)]
    fn offsets(&self, axis: u32, steps: u32) -> Offsets<K> {
        from_fn(|k| match self.staged[k] {
            true => (steps as i32 * nth(&self.images[k].shared_strides, axis)) as isize,
            false => steps as isize * nth(&self.images[k].strides, axis),
        })
    }

    /// From each element of a walk's lines to the next.
    #[inline(always)]
    pub fn step(&self, walk: &Walk) -> Offsets<K> {
        self.offsets(walk.axis, walk.ways.value)
    }

    /// The element `n` after `at` in its line, for `n` from 1 to [`SHARED_BATCH`]. The images must look ahead along `walk`.
    #[inline(always)]
    pub fn after(&self, walk: &Walk, at: Cursor<K>, n: usize) -> Cursor<K> {
        let step = self.step(walk);
        from_fn(|k| {
            at[k].wrapping_offset(if self.staged[k] { self.ahead[k][n - 1] as isize } else { n as isize * step[k] })
        })
    }

    /// The first element of a `line` that is counted from `at`, and the number of its elements.
    #[inline(always)]
    pub fn line(&self, walk: &Walk, line: u32, mut at: Cursor<K>) -> (Cursor<K>, u32) {
        let count = self.start(walk, line, |axis, steps| at = moved(at, self.offsets(axis, steps)));
        (at, count)
    }

    /// Has `advance` move along each axis to the start of `line`, and gives its length: 0 outside a ragged tile.
    #[inline(always)]
    fn start(&self, walk: &Walk, line: u32, mut advance: impl FnMut(u32, u32)) -> u32 {
        let (way, mut rest) = walk.digits.split(line);
        let extent = if self.is_ragged(walk.axis) { walk.extents[1] } else { walk.extents[0] };
        let mut count = walk.ways.split(extent + walk.ways.value - 1 - way).0;
        advance(walk.axis, way);
        for digit in 0..walk.rank {
            unroll(1);
            let level = nth(&walk.levels, digit);
            let steps;
            (rest, steps) = level.extent.split(rest);
            count = if self.is_ragged(level.axis) && steps >= level.ragged_extent { 0 } else { count };
            advance(level.axis, steps);
        }
        count
    }
}

/// The bytes from one cursor to another.
pub(super) type Offsets<const K: usize> = [isize; K];

#[inline(always)]
pub(super) fn moved<const K: usize>(at: Cursor<K>, offsets: Offsets<K>) -> Cursor<K> {
    from_fn(|k| at[k].wrapping_offset(offsets[k]))
}

/// Every `step`th number from `first` to below `end`. Both are at most 2³¹, so nothing here need watch for overflow.
#[inline(always)]
pub(crate) fn every(mut first: u32, step: u32, end: u32) -> impl Iterator<Item = u32> {
    core::iter::from_fn(move || {
        let number = first;
        first = first.wrapping_add(step);
        (number < end).then_some(number)
    })
}

/// So many turns of a loop, in fewer instructions than a range takes.
#[inline(always)]
pub(super) fn times(mut count: u32) -> impl Iterator<Item = ()> {
    core::iter::from_fn(move || count.checked_sub(1).map(|less| count = less))
}

/// An entry of one of a plan's tables.
#[inline(always)]
pub(super) fn nth<T>(table: &[T], index: u32) -> &T {
    // SAFETY: the planner names only axes and levels that its tables have.
    unsafe { table.get_unchecked(index as usize) }
}

#[inline(always)]
pub(crate) fn memory() -> *mut u8 {
    Shared::<u8>::dynamic().as_ptr()
}

/// The same offset in shared memory, by an instruction that ptxas will neither repeat nor merge into its uses. Made as
/// the kernel starts, it stays in a uniform register, which a load or a store adds to its address for nothing.
#[cuda_std::gpu_only]
#[inline(always)]
fn pinned(offset: i32) -> i32 {
    let same;
    // SAFETY: it touches only registers.
    unsafe { core::arch::asm!("bfe.s32 {}, {}, 0, 24;", out(reg32) same, in(reg32) offset, options(nomem, nostack)) };
    same
}
