//! A strip: a run of neighbouring elements that one warp works on, for the patterns in which order matters.
//!
//! Neighbouring lanes load neighbouring elements. In shared memory each lane then scans a run of its own, so a strip
//! costs one scan across the warp. A lane's run has an odd length, which keeps the lanes in different banks.

use super::operands::Loose;
use super::tile::{Cursor, every, memory};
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

/// Of so many `items`, those that are loaded at a time where a strip is ragged or has gaps. Each then needs registers for
/// its address.
#[inline(always)]
pub(super) fn slow_items(items: u32) -> u32 {
    if items == MAX_ITEMS as u32 { items / 3 } else { items }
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
    start.cast::<Loose<T>>().wrapping_add((crate::tensor::rank() / 32 * len) as usize)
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

    /// The same vectors with constant strides, which cost no instructions, if the inputs or the `outputs` have no gaps.
    #[inline(always)]
    pub fn packed<P: Pattern>(self, outputs: bool) -> Option<Self> {
        let slots = P::Operands::SLOTS;
        let strides = from_fn(|k| if slots[k].role.is_array() { slots[k].size as i32 } else { 1 });
        let fits =
            (0..K).fold(true, |fits, k| fits & (slots[k].role.writes() != outputs || strides[k] == self.strides[k]));
        fits.then_some(Self { strides, ..self })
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

    /// Has the warp start bringing the first `len` elements of each packed input into the L2 cache.
    #[inline(always)]
    pub fn prefetch<P: Pattern>(self, len: u32) {
        for (k, slot) in P::Operands::SLOTS.iter().enumerate() {
            unroll(0);
            if slot.role.reads() && self.strides[k] == slot.size as i32 {
                crate::prefetch::by_warp(self.origins[k], len * slot.size as u32);
            }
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

    /// This lane's every 32nd term of the vectors' first elements. Beyond their `len` is the identity.
    ///
    /// # Safety
    /// The whole warp must call it, and the vectors must have `len` elements.
    #[inline(always)]
    pub unsafe fn terms<const K: usize>(
        &self,
        vectors: Vectors<K>,
        len: usize,
        uniform: P::Uniform,
    ) -> Items<P::Total> {
        // SAFETY: no element is past the last, and each lane has places of its own in the strip.
        unsafe {
            if let Some(packed) = vectors.packed::<P>(false).filter(|_| len >= Self::LEN as usize) {
                let mut values = each(Self::ITEMS, |item| {
                    packed.from(crate::tensor::afresh(lane()) as usize).load::<P>(32 * item as i32)
                });
                // If both ways ended in loads, the compiler would merge them into one from either kind of memory.
                crate::tensor::afresh(0u32);
                return each(Self::ITEMS, |item| P::apply(values[item as usize].assume_init_mut(), uniform));
            }
            let (len, batch) = (len.min(Self::LEN as usize) as u32, slow_items(Self::ITEMS));
            sync_lanes();
            for first in every(lane(), 32 * batch, Self::LEN) {
                unroll(1);
                let mut terms = each(batch, |_| P::identity());
                if first < len {
                    let mut values = each(batch, |item| vectors.load::<P>((first + 32 * item).min(len - 1) as i32));
                    terms = each(batch, |item| {
                        let term = P::apply(values[item as usize].assume_init_mut(), uniform);
                        if 32 * item < len - first { term } else { P::identity() }
                    });
                }
                each(batch, |item| self.moved(first).set(32 * item, terms[item as usize].assume_init()));
            }
            each(Self::ITEMS, |item| self.moved(lane()).get(32 * item))
        }
    }

    /// The fold of all the lanes' [`terms`](Self::terms), in no particular order.
    #[inline(always)]
    pub unsafe fn total(terms: Items<P::Total>) -> P::Total {
        let mut total = P::identity();
        // SAFETY: the caller vouches for the terms.
        each(Self::ITEMS, |item| total = P::combine(total, unsafe { terms[item as usize].assume_init() }));
        shuffle(scan_lanes(total, P::combine), Source::Lane(31))
    }

    /// Scans the lanes' [`terms`](Self::terms), from `carry`, and gives the carry for the next strip. The bits of `heads` are the elements of
    /// this lane's run at which the total starts afresh.
    ///
    /// For each it leaves what `keep` picks of three totals: the one that reaches it, the one that it is added to,
    /// and the sum.
    ///
    /// # Safety
    /// The whole warp must call it.
    #[inline(always)]
    pub unsafe fn scan<const HAS_HEADS: bool>(
        &self,
        terms: Items<P::Total>,
        heads: u32,
        carry: P::Total,
        keep: impl Fn([P::Total; 3]) -> P::Total,
    ) -> P::Total {
        let own = self.moved(lane() * Self::ITEMS);
        // SAFETY: each lane writes places of its own, and the lanes meet before and after.
        unsafe {
            sync_lanes();
            each(Self::ITEMS, |item| self.moved(lane()).set(32 * item, terms[item as usize].assume_init()));
            sync_lanes();
            let terms = each(Self::ITEMS, |item| own.get(item));
            let step = |heads: u32, item: u32, reaching| {
                let start = if heads & 1 << item != 0 { P::identity() } else { reaching };
                [reaching, start, P::combine(start, terms[item as usize].assume_init())]
            };
            let mut total = if lane() == 0 { carry } else { P::identity() };
            each(Self::ITEMS, |item| total = step(heads, item, total)[2]);
            // The lanes between this one and the nearest that has a head.
            let reach =
                if HAS_HEADS { (ballot(heads != 0) << (31 - lane())).leading_zeros().min(lane()) } else { lane() };
            for distance in (0..5).map(|round| 1 << round) {
                unroll(0);
                let earlier = shuffle(total, Source::Up(distance));
                total = if distance <= reach { P::combine(earlier, total) } else { total };
            }
            let (next_carry, below) = (shuffle(total, Source::Lane(31)), shuffle(total, Source::Up(1)));
            total = if lane() == 0 { carry } else { below };
            // Fifteen tests kept from the first sweep would overflow the predicate registers.
            let heads = if HAS_HEADS { crate::tensor::afresh(heads) } else { 0 };
            each(Self::ITEMS, |item| {
                let totals = step(heads, item, total);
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

pub(super) type Items<T> = [MaybeUninit<T>; MAX_ITEMS];

/// An unrolled loop over a constant number of `items`, which no array's type could name.
#[inline(always)]
pub(super) fn each<T>(items: u32, mut make: impl FnMut(u32) -> T) -> Items<T> {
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
pub(crate) fn shuffle<T: Copy>(value: T, source: Source) -> T {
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
