//! The 32 threads that step together: shuffles, votes, reduce and scan.
//!
//! Every thread of the warp must make the same call. When a block's size is no multiple of 32, its last warp is
//! partial, and these functions use only the lanes that exist.

use crate::block;
use bytemuck::Pod;
use cuda_std::gpu_only;

/// Threads in a full warp.
pub const SIZE: u32 = 32;

/// This thread's place in its warp. Warps are cut from the block's linear order, whatever its shape.
#[inline(always)]
pub fn lane() -> u32 {
    block::rank() % SIZE
}

/// This warp's place in its block.
#[inline(always)]
pub fn index() -> u32 {
    block::rank() / SIZE
}

/// The number of lanes that exist in this warp.
#[inline(always)]
pub fn lanes() -> u32 {
    (block::threads() - index() * SIZE).min(SIZE)
}

/// One bit for each lane that exists.
#[inline(always)]
fn members() -> u32 {
    u32::MAX >> (SIZE - lanes())
}

/// Waits for the warp, and orders its memory accesses.
#[inline(always)]
pub fn sync() {
    sync_lanes(members());
}

/// One bit for each lane whose `predicate` holds.
#[inline(always)]
pub fn ballot(predicate: bool) -> u32 {
    ballot_lanes(members(), predicate)
}

/// Whether `predicate` holds in any lane.
#[inline(always)]
pub fn any(predicate: bool) -> bool {
    ballot(predicate) != 0
}

/// Whether `predicate` holds in every lane.
#[inline(always)]
pub fn all(predicate: bool) -> bool {
    ballot(!predicate) == 0
}

/// Where a [`shuffle`] takes its value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// That lane of the segment, modulo its width.
    Lane(u32),
    /// So many lanes lower. The first lanes of a segment keep their own value.
    Up(u32),
    /// So many lanes higher. The last lanes of a segment keep their own value.
    Down(u32),
    /// The lane whose number is this one's xor the mask. A lane that would read a later segment keeps its own value.
    Xor(u32),
}

/// Takes `value` from another lane. What comes from a lane that does not exist is unspecified.
#[inline(always)]
pub fn shuffle<T: Pod>(value: T, source: Source) -> T {
    shuffle_within::<T, SIZE>(value, source)
}

/// A [`shuffle`] inside segments of `WIDTH` lanes, a power of two.
#[inline(always)]
pub fn shuffle_within<T: Pod, const WIDTH: u32>(value: T, source: Source) -> T {
    shuffle_lanes::<T, WIDTH>(members(), value, source)
}

/// A [`shuffle`] in a warp that has all 32 lanes. Knowing the members spares the hardware a check that they agree.
///
/// # Safety
/// The warp must be full, as every warp is when the block's size is a multiple of 32.
#[inline(always)]
pub unsafe fn shuffle_full<T: Pod>(value: T, source: Source) -> T {
    shuffle_lanes::<T, SIZE>(u32::MAX, value, source)
}

#[inline(always)]
pub(crate) fn shuffle_lanes<T: Pod, const WIDTH: u32>(members: u32, mut value: T, source: Source) -> T {
    const { assert!(WIDTH.is_power_of_two() && WIDTH <= SIZE, "a segment is 1, 2, 4, 8, 16 or 32 lanes wide") };
    // The instruction takes the mask that picks the segment in bits 8 to 12, and the lane to clamp to in bits 0 to 4.
    let segment = (SIZE - WIDTH) << 8;
    let bytes = (&raw mut value).cast::<u8>();
    for start in (0..size_of::<T>().div_ceil(4)).map(|word| 4 * word) {
        let (mut word, len) = (0u32, (size_of::<T>() - start).min(4));
        // SAFETY: these bytes lie within `value`, which is `Pod`, and there are at most four.
        unsafe { bytes.add(start).copy_to_nonoverlapping((&raw mut word).cast(), len) };
        word = match source {
            Source::Lane(lane) => shuffle_index(word, lane, segment | 31, members),
            Source::Up(distance) => shuffle_up(word, distance, segment, members),
            Source::Down(distance) => shuffle_down(word, distance, segment | 31, members),
            Source::Xor(mask) => shuffle_butterfly(word, mask, segment | 31, members),
        };
        // SAFETY: as above.
        unsafe { bytes.add(start).copy_from_nonoverlapping((&raw const word).cast(), len) };
    }
    value
}

/// Folds the warp's values in lane order with an associative `combine`. Every lane gets the result.
#[inline(always)]
pub fn reduce<T: Pod>(value: T, combine: impl Fn(T, T) -> T) -> T {
    shuffle(scan(value, combine), Source::Lane(lanes() - 1))
}

/// The inclusive prefix of the warp's values under an associative `combine`.
#[inline(always)]
pub fn scan<T: Pod>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for step in 0..SIZE.ilog2() {
        let earlier = shuffle(value, Source::Up(1 << step));
        if lane() >= 1 << step {
            value = combine(earlier, value);
        }
    }
    value
}

macro_rules! shuffles {
    ($($name:ident $mode:literal)*) => {$(
        #[gpu_only]
        #[inline(always)]
        fn $name(word: u32, operand: u32, clamp: u32, members: u32) -> u32 {
            let taken;
            // SAFETY: a shuffle touches only registers.
            unsafe {
                core::arch::asm!(concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, {}, {};"),
                    out(reg32) taken, in(reg32) word, in(reg32) operand, in(reg32) clamp, in(reg32) members,
                    options(nomem, nostack));
            }
            taken
        }
    )*};
}
shuffles!(shuffle_index "idx" shuffle_up "up" shuffle_down "down" shuffle_butterfly "bfly");

#[gpu_only]
#[inline(always)]
pub(crate) fn ballot_lanes(members: u32, predicate: bool) -> u32 {
    let bits;
    // SAFETY: a vote touches only registers.
    unsafe {
        core::arch::asm!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, {2}; }}",
            out(reg32) bits, in(reg32) u32::from(predicate), in(reg32) members, options(nomem, nostack));
    }
    bits
}

#[gpu_only]
#[inline(always)]
pub(crate) fn active_lanes() -> u32 {
    let lanes;
    // SAFETY: it touches only a register.
    unsafe { core::arch::asm!("activemask.b32 {};", out(reg32) lanes, options(nostack)) };
    lanes
}

#[gpu_only]
#[inline(always)]
pub(crate) fn sync_lanes(members: u32) {
    // SAFETY: a barrier changes no memory.
    unsafe { core::arch::asm!("bar.warp.sync {};", in(reg32) members, options(nostack)) };
}
