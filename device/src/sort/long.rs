//! Sorting rows that no block could hold, by Onesweep (Adinets and Merrill, 2022).
//!
//! [`survey`] counts every digit in one reading. Each [`pass`] then moves the keys once: a block ranks a tile, and finds
//! where each digit's keys go by looking back at the counts that the earlier tiles have posted. A byte in which all the
//! keys agree gets no pass.

mod survey;
mod tile;

pub use survey::survey;

use super::rank::{DIGITS, Ranking};
use super::{Order, Word, with_word};
use crate::parameter::global;
use crate::pattern::strip::lane;
use crate::pattern::tile::every;
use crate::{block, grid, shared, unroll};
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::{gpu_only, thread};
use tile::{Tile, next_ticket};

/// The most keys of one row in one launch, whose counts must leave room for a post's tag.
pub const MAX_PORTION: usize = 1 << 28;
/// A thread of a pass holds a multiple of so many keys.
pub const BATCH: u32 = 8;

/// The most keys that each thread of a pass holds.
pub const fn most_items(bytes: usize) -> usize {
    match bytes {
        1 => 24,
        8 => 16,
        _ => 32,
    }
}

/// Where in shared memory a place is. Without the gaps, keys that count upwards would all be written to one bank.
#[inline(always)]
pub const fn padded(place: u32) -> u32 {
    place + place / 32
}

/// The bytes that a pass has in shared memory between its ranking and its tile.
pub const TABLE_BYTES: usize = 8 * DIGITS as usize;

/// Some rows of `len` keys, which lie one after another.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Plan {
    pub order: Order,
    pub len: usize,
    /// The addresses of the input, the output, and a spare array that the passes take turns with it.
    pub keys: [usize; 3],
    /// Likewise. With no input, the values are the keys' indices.
    pub values: [usize; 3],
    /// Of a word with a bit for each byte in which keys differ, and then a counter for tickets.
    pub words: usize,
    /// Of a 64-bit place for each digit of each byte, for each row or for each portion of the one row.
    pub starts: usize,
    /// Of a post for each digit of each tile.
    pub posts: usize,
    /// The bytes in a value, or 0; and in one of the output, which may be wider.
    pub value: u32,
    pub last_value: u32,
    /// A bit for each byte that counts.
    pub bytes: u32,
    /// The blocks for each row.
    pub blocks: u32,
    /// Which byte a pass sorts by, and which of the row's portions. All but the last have `most_tiles`.
    pub byte: u32,
    pub portion: u32,
    pub portions: u32,
    pub most_tiles: u32,
    /// The copies that the survey keeps of each counter, so that lanes do not meet in a bank. A power of two.
    pub copies: u32,
    /// The keys for each thread of a pass.
    pub items: u32,
}

/// Moves the keys of a tile, and their values, into the order of one byte. Without `FLOATS` the keys must be integers,
/// whose digits take one instruction.
///
/// # Safety
/// The plan must be the planner's, with the survey and the earlier passes queued before, and zeros at its `posts`
/// before those. A block is of whole warps, with dynamic shared memory for a ranking, a table and a tile.
#[inline(always)]
pub unsafe fn pass<W: Word, const FLOATS: bool, const ITEMS: usize>(plan: &Plan) {
    let (thread, threads) = (thread::thread_idx_x(), thread::block_dim_x());
    let flip = if FLOATS { 0 } else { plan.order.flip.byte(plan.byte) };
    let digit_of = |key: W| if FLOATS { key.key(&plan.order) } else { key }.byte(plan.byte);
    let ((ranking, free), room) = (Ranking::new(flip), threads * plan.items);
    let (table, sorted) = (free.cast::<usize>(), free.wrapping_add(TABLE_BYTES).cast::<W>());
    let known = shared![Tile; 1].as_ptr();
    let own = || crate::tensor::rank() / 32 * 32 * plan.items + lane();
    // SAFETY: the tile's places are a permutation, and so are the places of the row that the tiles find for them. Beyond
    // the row's end a tile is filled with keys of the last digit, which come last and are not written.
    unsafe {
        ranking.clear();
        grid::wait_for_earlier_kernels();
        grid::admit_next_kernel();
        // With no byte to sort by, one pass copies.
        let active = (*global::<u32>(plan.words) & plan.bytes).max(1 << plan.bytes.trailing_zeros());
        if active >> plan.byte & 1 == 0 {
            return;
        }
        // Each step reads the tile again, as the keys leave no registers to keep it in.
        if thread == 0 {
            *known =
                Tile::new::<W>(plan, active, room, next_ticket(global::<u32>(plan.words).add(1), thread::grid_dim_x()));
        }
        block::sync();

        let (keys, left) =
            (global::<W>((*known).keys[0]).wrapping_add(own() as usize), (*known).count.saturating_sub(own()));
        let mut held: [W; ITEMS] = from_fn(|_| last_key(&plan.order));
        each_item::<ITEMS>(plan.items, |item| {
            held[item] = if 32 * (item as u32) < left { *keys.add(32 * item) } else { held[item] }
        });
        each_item::<ITEMS>(plan.items, |item| ranking.count(digit_of(held[item])));
        ranking.plan(|digit, count| (*known).put(digit, count));
        let mut places = [core::mem::MaybeUninit::<u32>::uninit(); ITEMS];
        each_item::<ITEMS>(plan.items, |item| {
            // Kept from the counting, the digits would take as many registers again as the keys.
            let key = afresh(held[item]);
            *sorted.add(*places[item].write(padded(ranking.place(digit_of(key)))) as usize) = key;
        });

        for digit in every(thread, threads, DIGITS) {
            unroll(1);
            let (starts, run) = (global::<usize>((*known).starts).add(digit as usize), ranking.run(digit));
            let start = *starts + (*known).look_back(digit, run.end - run.start) as usize;
            *table.add((digit ^ flip) as usize) = start.wrapping_sub(run.start as usize);
            if (*known).earlier + 1 == plan.blocks && plan.portion + 1 < plan.portions {
                *starts.add(size_of::<W>() * DIGITS as usize) = start + run.len();
            }
        }
        block::sync();

        let (tile, to) = (((*known).count, sorted.cast_const(), table.cast_const()), (*known).keys[1]);
        if plan.value == 0 {
            return move_out::<W, W, 8>(tile, to, |_, key| digit_of(key));
        }
        // The values take the keys' room in their turn, so that two blocks can share a multiprocessor.
        let digits = free.add(TABLE_BYTES + padded(room) as usize * size_of::<W>().max(plan.value as usize));
        move_out::<W, W, 4>(tile, to, |place, key| {
            let digit = digit_of(key);
            *digits.add(place) = digit as u8;
            digit
        });
        block::sync();
        let (Tile { values: [from, _], first, count, .. }, place) = (*known, |item: usize| places[item].assume_init());
        with_word!(plan.value, V => if from == 0 {
                let index = first as u64 + u64::from(own());
                each_item::<ITEMS>(plan.items, |item| *sorted.cast::<V>().add(place(item) as usize) = V::low(index + 32 * item as u64));
            } else {
                let (values, left) = (global::<V>(from).wrapping_add(own() as usize), count.saturating_sub(own()));
                let to = |item: usize| crate::shared::address(sorted) + place(item) * size_of::<V>() as u32;
                each_item::<ITEMS>(plan.items, |item| if 32 * (item as u32) < left { start_copy(values.add(32 * item), to(item)) });
            }, 4: u32, _: u64);

        crate::pattern::tile::finish_loading();
        block::sync();
        let (digit_at, to) = (|place| u32::from(*digits.add(place)), (*known).values[1]);
        match (plan.value, (*known).value) {
            (_, 4) => move_out::<u32, u32, 8>((count, sorted.cast(), table), to, |place, _| digit_at(place)),
            (4, _) => move_out::<u32, u64, 8>((count, sorted.cast(), table), to, |place, _| digit_at(place)),
            _ => move_out::<u64, u64, 8>((count, sorted.cast(), table), to, |place, _| digit_at(place)),
        }
    }
}

/// Writes `count` elements that are `sorted`, `LEN` for each thread at a time. The `table` has, for each digit, how far
/// its elements move from their places in the tile.
#[inline(always)]
unsafe fn move_out<T: Copy, Written: From<T>, const LEN: usize>(
    (count, sorted, table): (u32, *const T, *const usize),
    to: usize,
    digit: impl Fn(usize, T) -> u32,
) {
    let (own, step) = (crate::tensor::rank() / 32 * 32 * LEN as u32 + lane(), thread::block_dim_x() * LEN as u32);
    // Whatever `LEN` is, the same places are visited.
    for first in every(own, step, count.next_multiple_of(32 * BATCH)) {
        unroll(1);
        let place = |item: usize| first as usize + 32 * item;
        // SAFETY: the tile is whole batches, of which only the count is written.
        unsafe {
            let batch: [T; LEN] = from_fn(|item| *sorted.add(padded(first) as usize + 33 * item));
            let digits: [u32; LEN] = from_fn(|item| digit(place(item), batch[item]));
            let shifts = digits.map(|digit| *table.add(digit as usize));
            each_item::<LEN>(BATCH, |item| {
                if 32 * (item as u32) < count.saturating_sub(first) {
                    *global::<Written>(to).wrapping_add(place(item)).wrapping_add(shifts[item]) = batch[item].into();
                }
            });
        }
    }
}

/// An unrolled loop, which ends after the first so many `items`.
#[inline(always)]
fn each_item<const ITEMS: usize>(items: u32, mut visit: impl FnMut(usize)) {
    for item in 0..ITEMS {
        unroll(0);
        if item > 0 && item.is_multiple_of(BATCH as usize) && item as u32 >= items {
            return;
        }
        visit(item);
    }
}

/// An element whose key is all ones.
#[inline(always)]
fn last_key<W: Word>(order: &Order) -> W {
    W::low(if order.sign != 0 { u64::MAX } else { !order.flip })
}

#[inline(always)]
fn afresh<W: Word>(key: W) -> W {
    let bits: u64 = key.into();
    W::low(if size_of::<W>() > 4 { crate::tensor::afresh(bits) } else { crate::tensor::afresh(bits as u32).into() })
}

/// From `sm_80` on, the value bypasses the registers and the thread goes on.
#[gpu_only]
#[inline(always)]
unsafe fn start_copy<V>(from: *const V, to: u32) {
    // SAFETY: the caller gives a value of 4 or 8 bytes in global memory, and a place in shared.
    unsafe {
        core::arch::asm!(
            "{{ .reg .b{bits} w; ld.global.b{bits} w, [{from}]; st.shared.b{bits} [{to}], w; }} \
             // sm_80: cp.async.ca.shared.global [{to}], [{from}], {bytes};",
            from = in(reg64) from, to = in(reg32) to,
            bits = const 8 * size_of::<V>(), bytes = const size_of::<V>(), options(nostack));
    }
}
