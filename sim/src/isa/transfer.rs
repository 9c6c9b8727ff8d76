//! Runs `ld` and `st`.

use std::arch::x86_64::__m128i;
use std::array;
use std::mem::transmute_copy;

use super::atomic::refuse_local;
use crate::checks::{Cause, IN_FLIGHT, Origin};
use crate::compile::Action;
use crate::exec::{ALL_LANES, Access, Address, Context, Effect, Row, Slot, Span, Step, each_lane};
use crate::memory::WRITTEN;
use crate::ptx::{Space, Type};

/// The most padding that can follow a field, as nothing is aligned to more than 16 bytes.
const MAX_PADDING: u64 = 15;

/// What a lane's access is moved as: one byte, one half-word, or up to four words.
trait Piece: Copy + Default + Eq + Into<u32> {
    const ALL_WRITTEN: Self;
    fn truncate(value: u32) -> Self;
}

macro_rules! pieces {
    ($($ty:ty),*) => {$(
        impl Piece for $ty {
            const ALL_WRITTEN: Self = Self::from_ne_bytes([WRITTEN; size_of::<Self>()]);
            fn truncate(value: u32) -> Self {
                value as Self
            }
        }
    )*};
}
pieces!(u8, u16, u32);

/// Runs `$body` with `$unit` as the host's type of `T`'s size. Moving that takes one instruction, so a block on
/// another host thread never sees half of an access, which single-pass scans rely on.
macro_rules! with_unit {
    ($T:ty, $unit:ident => $body:expr) => {
        match size_of::<$T>() {
            1 => {
                type $unit = u8;
                $body
            }
            2 => {
                type $unit = u16;
                $body
            }
            4 => {
                type $unit = u32;
                $body
            }
            8 => {
                type $unit = u64;
                $body
            }
            _ => {
                type $unit = __m128i;
                $body
            }
        }
    };
}

/// # Safety
/// `T` is an array of integers, of 1, 2, 4, 8 or 16 bytes, and `from` is aligned to that and valid for it.
#[inline(always)]
unsafe fn read<T>(from: *mut u8) -> T {
    // SAFETY: the caller's promise.
    unsafe { with_unit!(T, Unit => transmute_copy(&from.cast::<Unit>().read_volatile())) }
}

/// # Safety
/// As for [`read`].
#[inline(always)]
unsafe fn write<T>(to: *mut u8, value: &T) {
    // SAFETY: the caller's promise.
    unsafe { with_unit!(T, Unit => to.cast::<Unit>().write_volatile(transmute_copy(value))) }
}

/// Visits each lane of a span with its pointer.
#[inline(always)]
fn each_pointer(span: &Span, addresses: &Row<u64>, mut visit: impl FnMut(usize, *mut u8)) {
    if span.lanes == ALL_LANES {
        (0..32).for_each(|lane| visit(lane, span.pointer(lane, addresses[lane])));
    } else {
        each_lane(span.lanes).for_each(|lane| visit(lane, span.pointer(lane, addresses[lane])));
    }
}

#[derive(Clone)]
pub struct Transfer {
    pub access: Access,
    pub address: Address,
    pub ty: Type,
    /// The elements, each of `ty`.
    pub registers: Vec<Slot>,
    /// Whether each word goes as it is to a 32-bit register.
    pub is_one_register_a_word: bool,
    /// A load that a loop may be waiting on.
    pub polls: bool,
    /// Relaxed, acquiring or releasing.
    pub is_ordered: bool,
    pub releases: bool,
    /// A load that looks like one piece of a struct's copy.
    pub may_copy_padding: bool,
}

impl Transfer {
    fn routine(&self) -> fn(&Self, &mut Context) -> Step {
        fn pick<E: Piece, const N: usize>(effect: Effect) -> fn(&Transfer, &mut Context) -> Step {
            if effect == Effect::Load { Transfer::load::<E, N> } else { Transfer::store::<E, N> }
        }
        match self.access.bytes {
            1 => pick::<u8, 1>(self.access.effect),
            2 => pick::<u16, 1>(self.access.effect),
            4 => pick::<u32, 1>(self.access.effect),
            8 => pick::<u32, 2>(self.access.effect),
            _ => pick::<u32, 4>(self.access.effect),
        }
    }

    pub fn into_action(self) -> Action {
        let routine = self.routine();
        Action::run(move |cx| routine(&self, cx))
    }

    pub fn run(&self, cx: &mut Context) -> Step {
        self.routine()(self, cx)
    }

    fn load<E: Piece, const N: usize>(&self, cx: &mut Context) -> Step {
        let addresses = cx.begin_access(&self.address, self.access)?;
        if cx.careful {
            self.registers.iter().for_each(|&slot| cx.mark_defined(slot, cx.lanes));
        }
        let (mut values, mut pending) = ([[E::default(); N]; 32], cx.lanes);
        while pending != 0 {
            let span = cx.next_span(&addresses, pending, self.access)?;
            pending &= !span.lanes;
            if self.is_ordered {
                refuse_local(cx, &span, &addresses)?;
            }
            // SAFETY: a span's pointers are aligned to, and valid for, the access, whose size is that of `[E; N]`.
            each_pointer(&span, &addresses, |lane, from| values[lane] = unsafe { read(from) });
            if let Some(shadow) = span.shadow().filter(|_| cx.checking() && self.access.space != Space::Param) {
                let mut all_written = true;
                each_pointer(&shadow, &addresses, |_, from| {
                    // SAFETY: a shadow has the same size and alignment as its data.
                    all_written &= unsafe { read::<[E; N]>(from) } == [E::ALL_WRITTEN; N]
                });
                if !all_written {
                    self.mark_unwritten(cx, &shadow, &addresses);
                }
            }
            cx.end_span(&span, &addresses, self.access, 0)?;
        }
        let mut words = [[0; 32]; N];
        for (lane, pieces) in values.iter().enumerate() {
            words.iter_mut().zip(pieces).for_each(|(words, &piece)| words[lane] = piece.into());
        }
        if self.polls {
            cx.end_poll(
                &addresses,
                &array::from_fn(|lane| words.iter().fold(0, |all, words| all ^ u64::from(words[lane]))),
            );
        }
        self.write_registers(cx, &words);
        Ok(())
    }

    /// Finishes a load, given the words that each lane read.
    #[inline(always)]
    pub fn write_registers<const N: usize>(&self, cx: &mut Context, words: &[Row<u32>; N]) {
        if self.is_one_register_a_word {
            for (index, words) in words.iter().enumerate() {
                cx.registers.set_row(self.registers[index], cx.lanes, words);
            }
        } else {
            self.unpack(cx, words);
        }
    }

    /// Cuts loaded words into elements, and extends each to its register.
    fn unpack(&self, cx: &mut Context, words: &[Row<u32>]) {
        for (slot, offset) in self.elements() {
            let (low, high) = (&words[offset as usize / 4], &words[(offset as usize + self.ty.bytes() - 1) / 4]);
            let both = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
            match self.ty.bits {
                64 => cx.registers.set_row(slot, cx.lanes, &array::from_fn(both)),
                _ => cx.write(slot, &low.map(|word| self.ty.extend((word >> (offset % 4 * 8)).into()))),
            }
        }
    }

    /// Joins the elements to be stored into words.
    fn pack(&self, cx: &Context, words: &mut [Row<u32>]) {
        for (slot, offset) in self.elements() {
            let word = offset as usize / 4;
            if self.ty.bits == 64 {
                let values = cx.registers.row::<u64>(slot);
                (words[word], words[word + 1]) =
                    (values.map(|value| value as u32), values.map(|value| (value >> 32) as u32));
            } else {
                let (values, mask) = (cx.registers.read_narrow(slot), u32::MAX >> (32 - self.ty.bits));
                words[word]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(word, value)| *word |= (value & mask) << (offset % 4 * 8));
            }
        }
    }

    fn store<E: Piece, const N: usize>(&self, cx: &mut Context) -> Step {
        let addresses = cx.begin_access(&self.address, self.access)?;
        let (mut words, mut pending) = ([[0; 32]; N], cx.lanes);
        self.pack(cx, &mut words);
        let values: Row<[E; N]> = array::from_fn(|lane| array::from_fn(|index| E::truncate(words[index][lane])));
        if self.releases {
            cx.release_fenced();
        }
        while pending != 0 {
            let span = cx.next_span(&addresses, pending, self.access)?;
            pending &= !span.lanes;
            if self.is_ordered {
                refuse_local(cx, &span, &addresses)?;
            }
            let watch = cx.watch(&span, &addresses, self.access);
            watch.iter().try_for_each(|watch| watch.check(cx, &words))?;
            // The shadow goes first, so that a block on another host thread that sees the data sees it as written.
            if let Some(shadow) = span.shadow() {
                // SAFETY: a shadow has the same size and alignment as its data.
                each_pointer(&shadow, &addresses, |_, to| unsafe { write(to, &[E::ALL_WRITTEN; N]) });
            }
            let (mut unchanged, may_race) = (0, span.space == Space::Shared);
            // SAFETY: a span's pointers are aligned to, and valid for, the access, whose size is that of `[E; N]`.
            each_pointer(&span, &addresses, |lane, to| unsafe {
                unchanged |= u32::from(may_race && read::<[E; N]>(to) == values[lane]) << lane;
                write(to, &values[lane]);
            });
            watch.iter().try_for_each(|watch| watch.note_write(cx, &words))?;
            if cx.careful && self.access.space != Space::Param {
                self.store_undefined(cx, &span, &addresses)?;
            }
            cx.end_span(&span, &addresses, self.access, unchanged)?;
        }
        Ok(())
    }

    /// Each element's register, with its offset in the access.
    fn elements(&self) -> impl Iterator<Item = (Slot, u64)> {
        self.registers.iter().copied().zip((0..).step_by(self.ty.bytes()))
    }

    /// Marks the loaded elements of which no byte had been written. One that is partly written is a padded field.
    #[cold]
    fn mark_unwritten(&self, cx: &mut Context, shadow: &Span, addresses: &Row<u64>) {
        // SAFETY: the address is checked to be inside the span's region.
        let state =
            |lane, address| shadow.holds(address).then(|| unsafe { shadow.pointer(lane, address).read_volatile() });
        let is_written = |lane: usize, address: u64| state(lane, address) == Some(WRITTEN);
        for lane in each_lane(shadow.lanes) {
            for (slot, offset) in self.elements() {
                let address = addresses[lane] + offset;
                if (address..address + self.ty.bytes() as u64).any(|byte| is_written(lane, byte)) {
                    continue;
                } else if state(lane, address) == Some(IN_FLIGHT) {
                    cx.mark_undefined(slot, lane, cx.new_origin(Cause::InFlight(address), lane));
                    continue;
                }
                let spilled = cx.blocks[cx.rank].spills.get(&spill_key(cx, shadow.space, lane, address)).copied();
                let origin = spilled.filter(|_| shadow.space != Space::Global).unwrap_or_else(|| {
                    let follows_field =
                        (address.saturating_sub(MAX_PADDING)..address).any(|byte| is_written(lane, byte));
                    let may_be_padding = follows_field && (self.may_copy_padding || offset > 0);
                    Origin { may_be_padding, ..cx.new_origin(Cause::Unwritten { space: shadow.space, address }, lane) }
                });
                cx.mark_undefined(slot, lane, origin);
            }
        }
    }

    /// An undefined value leaves its destination unwritten, and is a fault if it is a result in global memory.
    #[cold]
    fn store_undefined(&self, cx: &mut Context, span: &Span, addresses: &Row<u64>) -> Step {
        for (slot, offset) in self.elements() {
            for lane in each_lane(span.lanes & cx.undefined_lanes(slot)) {
                let (Some(origin), address) = (cx.origin_of(slot, lane), addresses[lane] + offset) else { continue };
                if span.space != Space::Global {
                    let key = spill_key(cx, span.space, lane, address);
                    cx.block().spills.insert(key, origin);
                } else if !origin.may_be_padding {
                    return Err(cx.report_undefined(origin, "is stored to global memory").into());
                }
                if let Some(shadow) = span.shadow() {
                    // SAFETY: the element is part of this lane's access.
                    unsafe { shadow.pointer(lane, address).write_bytes(0, self.ty.bytes()) };
                }
            }
        }
        Ok(())
    }
}

fn spill_key(cx: &Context, space: Space, lane: usize, address: u64) -> (Option<usize>, u32) {
    ((space == Space::Local).then(|| cx.thread(lane)), address as u32)
}
