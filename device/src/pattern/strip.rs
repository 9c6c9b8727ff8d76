//! A strip: a run of neighbouring elements that one warp works on, for the patterns in which order matters.
//!
//! Neighbouring lanes load neighbouring elements. In shared memory each lane then scans a run of its own, so a strip
//! costs one scan across the warp. A lane's run has an odd length, which keeps the lanes in different banks.

use super::operands::Loose;
use super::tile::{Cursor, memory};
use super::{Operands, Pattern, Slot, Values};
use crate::unroll;
use crate::warp::{self, Source};
use core::{array::from_fn, mem::MaybeUninit};
use cuda_std::{gpu_only, thread};

/// The most bytes in a total that is scanned.
pub const MAX_TOTAL: usize = 64;
pub(super) const MAX_ITEMS: usize = 15;

/// The elements that each lane has of a strip: as many as fit in its registers.
pub const fn strip_items(slots: &[Slot], total: usize) -> usize {
    match (Slot::bytes_read(slots), total) {
        (..=8, ..=4) => MAX_ITEMS,
        (..=16, ..=8) => 7,
        (..=32, ..=24) => 3,
        _ => 1,
    }
}

#[inline(always)]
pub(crate) fn lane() -> u32 {
    thread::thread_idx_x() % 32
}

/// This warp's part of the block's dynamic shared memory, in which each has `len` elements. Before them all is a word for
/// each thread.
#[inline(always)]
pub(super) fn own_memory<T>(len: u32) -> *mut Loose<T> {
    let start = memory().wrapping_add(4 * thread::block_dim_x() as usize);
    start.cast::<Loose<T>>().wrapping_add((thread::thread_idx_x() / 32 * len) as usize)
}

/// A function's operands, as vectors.
#[derive(Clone, Copy)]
pub(super) struct Vectors<const K: usize> {
    pub origins: Cursor<K>,
    pub strides: [i32; K],
}

impl<const K: usize> Vectors<K> {
    /// The same vectors from element `first` on.
    #[inline(always)]
    pub fn from(self, first: usize) -> Self {
        Self {
            origins: from_fn(|k| self.origins[k].wrapping_offset(first as isize * self.strides[k] as isize)),
            ..self
        }
    }

    /// This lane's every 32nd of the first `len` elements, and the number of its last. A lane that has none takes another's.
    #[inline(always)]
    pub fn of_lane(self, len: u32) -> (Self, u32) {
        let first = lane().min(len - 1);
        // Or the optimiser would keep each item's offset in registers from one strip to the next.
        let strides = self.strides.map(|stride| crate::tensor::afresh(32 * stride));
        (Self { origins: self.at(first as i32), strides }, (len - 1 - first) / 32)
    }

    #[inline(always)]
    pub fn at(self, index: i32) -> Cursor<K> {
        from_fn(|k| self.origins[k].wrapping_offset(index as isize * self.strides[k] as isize))
    }

    /// # Safety
    /// The inputs must have that element.
    #[inline(always)]
    pub unsafe fn load<P: Pattern>(self, index: i32) -> Values<P> {
        // SAFETY: the caller vouches for it.
        unsafe { P::Operands::load::<1>(&self.at(index), &[0; K])[0] }
    }

    /// Delivers a total.
    ///
    /// # Safety
    /// The outputs must have that element, and no other thread may write it.
    #[inline(always)]
    pub unsafe fn write<P: Pattern>(self, index: i32, total: P::Total, uniform: P::Uniform) {
        // SAFETY: the caller vouches for it.
        unsafe { super::reduce::write::<P>(&self.at(index), total, uniform) }
    }

    /// Starts bringing the first `len` elements of the inputs into the L2 cache, where they are packed.
    #[inline(always)]
    pub fn prefetch<P: Pattern>(self, len: usize) {
        for (k, slot) in P::Operands::SLOTS.iter().enumerate() {
            unroll(0);
            if slot.role.reads() && self.strides[k] == slot.size as i32 {
                prefetch(self.origins[k], len * slot.size);
            }
        }
    }
}

/// Starts bringing the aligned packs within these bytes into the L2 cache, on `sm_90` and later.
#[gpu_only]
#[inline(always)]
pub(crate) fn prefetch(start: *const u8, bytes: usize) {
    let (first, end) = (start.addr().next_multiple_of(16), (start.addr() + bytes) & !15);
    if first < end {
        // SAFETY: it changes no memory.
        unsafe {
            core::arch::asm!("// sm_90: cp.async.bulk.prefetch.L2.global [{}], {};",
                in(reg64) first, in(reg32) (end - first) as u32, options(nostack));
        }
    }
}

/// A total that may start afresh somewhere within what it covers, and so shut out all that came before.
#[derive(Clone, Copy)]
pub(super) struct Headed<T> {
    pub total: T,
    pub heads: u32,
}

impl<T: Copy> Headed<T> {
    #[inline(always)]
    pub fn then<P: Pattern<Total = T>>(self, later: Self) -> Self {
        let total = if later.heads != 0 { later.total } else { P::combine(self.total, later.total) };
        Self { total, heads: self.heads | later.heads }
    }
}

/// Room in shared memory for a total of each element of a strip.
pub(super) struct Strip<P: Pattern>(pub *mut Loose<P::Total>);

impl<P: Pattern> Strip<P> {
    pub const ITEMS: u32 = strip_items(P::Operands::SLOTS, size_of::<P::Total>()) as u32;
    pub const LEN: u32 = 32 * Self::ITEMS;

    /// Fills it with the terms of the vectors' first elements. Beyond their `len`, some come again.
    ///
    /// # Safety
    /// The whole warp must call it, and the vectors must have `len` elements, at least one.
    #[inline(always)]
    pub unsafe fn fill<const K: usize>(&self, vectors: Vectors<K>, len: usize, uniform: P::Uniform) {
        let (own, last) = vectors.of_lane(len.min(Self::LEN as usize) as u32);
        // SAFETY: no index is past the last, and each lane writes places of its own between two barriers.
        unsafe {
            let mut values = each(Self::ITEMS, |item| own.load::<P>(item.min(last) as i32));
            let terms = each(Self::ITEMS, |item| P::apply(values[item as usize].assume_init_mut(), uniform));
            sync_lanes();
            each(Self::ITEMS, |item| self.moved(lane()).set(32 * item, terms[item as usize].assume_init()));
        }
        sync_lanes();
    }

    /// Fills it with the identity.
    ///
    /// # Safety
    /// The whole warp must call it.
    #[inline(always)]
    pub unsafe fn clear(&self) {
        sync_lanes();
        // SAFETY: each lane writes places of its own between two barriers.
        each(Self::ITEMS, |item| unsafe { self.moved(lane()).set(32 * item, P::identity()) });
        sync_lanes();
    }

    /// Scans the terms, from `carry`, and gives the carry for the next strip. The bits of `heads` are the elements of
    /// this lane's run at which the total starts afresh.
    ///
    /// Each term gives way to what `keep` picks of three totals: the one that reaches it, the one that it is added to,
    /// and the sum.
    ///
    /// # Safety
    /// The whole warp must call it, on a full strip.
    #[inline(always)]
    pub unsafe fn scan(&self, heads: u32, carry: P::Total, keep: impl Fn([P::Total; 3]) -> P::Total) -> P::Total {
        let own = self.moved(lane() * Self::ITEMS);
        // SAFETY: each lane has its own run, and the lanes meet at the end.
        unsafe {
            let terms = each(Self::ITEMS, |item| own.get(item));
            let step = |item: u32, reaching| {
                let start = if heads & 1 << item != 0 { P::identity() } else { reaching };
                [reaching, start, P::combine(start, terms[item as usize].assume_init())]
            };
            let mut total = if lane() == 0 { carry } else { P::identity() };
            each(Self::ITEMS, |item| total = step(item, total)[2]);
            // The lanes between this one and the nearest that has a head.
            let reach = (ballot(heads != 0) << (31 - lane())).leading_zeros().min(lane());
            for distance in (0..5).map(|round| 1 << round) {
                unroll(0);
                let earlier = shuffle(total, Source::Up(distance));
                total = if distance <= reach { P::combine(earlier, total) } else { total };
            }
            let (next_carry, below) = (shuffle(total, Source::Lane(31)), shuffle(total, Source::Up(1)));
            total = if lane() == 0 { carry } else { below };
            each(Self::ITEMS, |item| {
                let totals = step(item, total);
                own.set(item, keep(totals));
                total = totals[2];
            });
            sync_lanes();
            next_carry
        }
    }

    #[inline(always)]
    pub fn moved(&self, places: u32) -> Self {
        Self(self.0.wrapping_add(places as usize))
    }

    #[inline(always)]
    pub unsafe fn get(&self, index: u32) -> P::Total {
        // SAFETY: the caller keeps within the room.
        unsafe { (*self.0.add(index as usize)).0 }
    }

    #[inline(always)]
    unsafe fn set(&self, index: u32, total: P::Total) {
        // SAFETY: the caller keeps within the room.
        unsafe { *self.0.add(index as usize) = Loose(total) }
    }
}

/// An unrolled loop over a constant number of `items`, which no array's type could name.
#[inline(always)]
pub(super) fn each<T>(items: u32, mut make: impl FnMut(u32) -> T) -> [MaybeUninit<T>; MAX_ITEMS] {
    let mut made = [const { MaybeUninit::uninit() }; MAX_ITEMS];
    for item in 0..items {
        unroll(0);
        made[item as usize].write(make(item));
    }
    made
}

/// The inclusive prefixes of a full warp's values.
#[inline(always)]
pub(crate) fn scan_lanes<T: Copy>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    for distance in (0..5).map(|round| 1 << round) {
        unroll(0);
        let earlier = shuffle(value, Source::Up(distance));
        value = if lane() >= distance { combine(earlier, value) } else { value };
    }
    value
}

/// A shuffle in a full warp, of a value that may have padding.
#[inline(always)]
pub(super) fn shuffle<T: Copy>(value: T, source: Source) -> T {
    // SAFETY: they are the words of some lane's `T`.
    unsafe { from_words(|word| warp::shuffle_lanes::<u32, 32>(u32::MAX, word_of(value, word), source)).assume_init().0 }
}

#[inline(always)]
pub(crate) fn ballot(predicate: bool) -> u32 {
    warp::ballot_lanes(u32::MAX, predicate)
}

#[inline(always)]
pub(crate) fn sync_lanes() {
    warp::sync_lanes(u32::MAX);
}

/// A value in whole words.
#[repr(C, align(4))]
pub(super) struct Words<T>(pub T);

/// One of the words of a value, with some number in place of any padding.
#[inline(always)]
pub(super) fn word_of<T>(value: T, word: usize) -> u32 {
    assert!(4 * word < size_of::<T>());
    // SAFETY: it lies within the value.
    frozen(unsafe { *core::ptr::from_ref(&Words(value)).cast::<MaybeUninit<u32>>().add(word) })
}

#[inline(always)]
pub(super) fn from_words<T>(mut make: impl FnMut(usize) -> u32) -> MaybeUninit<Words<T>> {
    let mut value = MaybeUninit::<Words<T>>::uninit();
    for word in 0..size_of::<T>().div_ceil(4) {
        unroll(0);
        // SAFETY: it lies within the value.
        unsafe { *value.as_mut_ptr().cast::<u32>().add(word) = make(word) };
    }
    value
}

#[gpu_only]
#[inline(always)]
fn frozen(word: MaybeUninit<u32>) -> u32 {
    let bits;
    // SAFETY: a register always holds some number.
    unsafe { core::arch::asm!("mov.b32 {}, {};", out(reg32) bits, in(reg32) word, options(pure, nomem, nostack)) };
    bits
}
