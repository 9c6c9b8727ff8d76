//! Sorting rows that no block could hold, by Onesweep (Adinets and Merrill, 2022).
//!
//! [`survey`] counts every digit in one reading. Each [`pass`] then moves the keys once: a block ranks a tile, and finds
//! where each digit's keys go by looking back at the counts that the earlier tiles have posted. A byte in which all the
//! keys agree gets no pass.

use super::rank::{DIGITS, Ranking, count_one};
use super::{Order, Word, with_word};
use crate::atomic::Atomic;
use crate::grid::{self, Stride};
use crate::parameter::global;
use crate::pattern::strip::{lane, prefetch, scan_lanes};
use crate::pattern::tile::{every, memory};
use crate::{block, shared, unroll};
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cuda_std::{gpu_only, thread};

/// The most keys of one row in one launch, whose counts must leave room for a post's tag.
pub const MAX_PORTION: usize = 1 << 28;
/// A post has a count, whether that covers the earlier tiles too, and above those the number of its launch.
const IS_PREFIX: u32 = MAX_PORTION as u32;
const LAUNCH_SHIFT: u32 = 29;
/// The earlier tiles' posts that a thread reads at once.
const WINDOW: usize = 8;
/// The keys that a thread writes at once.
const MOVED: u32 = 8;
/// The keys that a thread of the survey loads at once.
const SURVEYED: usize = 16;

/// The keys that each thread of a pass holds.
pub const fn items(bytes: usize) -> usize {
    if bytes > 4 { 16 } else { 32 }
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
    /// How many tiles ahead a pass fetches into the cache.
    pub ahead: u32,
    /// The copies that the survey keeps of each counter, so that lanes do not meet in a bank. A power of two.
    pub copies: u32,
}

/// Finds where each digit's keys start, and which bytes differ.
///
/// # Safety
/// The plan must be the planner's, with zeros at its `words` and `starts`. A block has a warp for each byte, and
/// dynamic shared memory for its counters.
#[inline(always)]
pub unsafe fn survey<W: Word>(plan: &Plan) {
    let (thread, threads, bytes) = (thread::thread_idx_x(), thread::block_dim_x(), size_of::<W>() as u32);
    let (row, part) = ((thread::block_idx_x() / plan.blocks) as usize, (thread::block_idx_x() % plan.blocks) as usize);
    let (keys, counters) = (global::<W>(plan.keys[0]).wrapping_add(row * plan.len), memory().cast::<u32>());
    let counter = |byte: u32, digit: u32, copy: u32| {
        counters.wrapping_add(((byte * DIGITS + digit) * plan.copies + (copy & (plan.copies - 1))) as usize)
    };
    // SAFETY: only the row's keys are read, and barriers part the counting from what comes before and after.
    unsafe {
        every(thread, threads, bytes * DIGITS * plan.copies).for_each(|place| *counters.add(place as usize) = 0);
        grid::wait_for_earlier_kernels();
        grid::admit_next_kernel();
        block::sync();
        let count = |key: W| {
            let key: u64 = key.key(&plan.order).into();
            for byte in 0..bytes {
                unroll(0);
                let digit = ((key >> (byte / 4 * 32)) as u32).byte(byte % 4);
                count_one(crate::shared::address(counter(byte, 0, lane())) + digit * (4 * plan.copies));
            }
        };
        let (chunk, blocks) = (threads as usize * SURVEYED, plan.blocks as usize);
        for first in Stride::new(part * chunk, plan.len, blocks * chunk) {
            unroll(1);
            let (own, next) = ((thread / 32 * 32 * SURVEYED as u32 + lane()) as usize, first + blocks * chunk);
            if thread == 0 {
                prefetch(keys.wrapping_add(next).cast(), plan.len.saturating_sub(next).min(chunk) * size_of::<W>());
            }
            if first + chunk <= plan.len {
                _ = from_fn::<_, SURVEYED, _>(|item| *keys.add(first + own + 32 * item)).map(count);
            } else {
                for index in Stride::new(first + thread as usize, plan.len, threads as usize) {
                    unroll(4);
                    count(*keys.add(index));
                }
            }
        }
        block::sync();

        // The sums of the blocks' prefixes are the prefixes of their sums.
        let (byte, mut before) = (thread / 32, 0);
        for digit in every(if byte < bytes { lane() } else { DIGITS }, 32, DIGITS) {
            unroll(1);
            let count = every(0, 1, plan.copies).map(|copy| *counter(byte, digit, copy + lane())).sum::<u32>();
            let through = before + scan_lanes(count, u32::wrapping_add);
            let place = (row * bytes as usize + byte as usize) * DIGITS as usize + digit as usize;
            u64::add_global(global::<u64>(plan.starts).add(place), (through - count).into());
            before = crate::warp::shuffle_full(through, crate::warp::Source::Lane(31));
            let differs = count > 0 && digit != (*keys).key(&plan.order).byte(byte);
            if crate::pattern::strip::ballot(differs) != 0 && lane() == 0 {
                AtomicU32::from_ptr(global(plan.words)).fetch_or(1 << byte, Relaxed);
            }
        }
    }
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
    let ((ranking, free), room) = (Ranking::new(flip), threads * ITEMS as u32);
    let (table, sorted) = (free.cast::<usize>(), free.wrapping_add(TABLE_BYTES).cast::<W>());
    let (staged, known) = (sorted.wrapping_add(room as usize), shared![Tile; 1].as_ptr());
    let own = || crate::tensor::rank() / 32 * 32 * ITEMS as u32 + lane();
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
        if thread == 32 % threads && thread::block_idx_x() + plan.ahead < thread::grid_dim_x() {
            let later = Tile::new::<W>(plan, active, room, thread::block_idx_x() + plan.ahead);
            prefetch(global(later.keys[0]), later.count as usize * size_of::<W>());
            prefetch(
                global(later.values[0]),
                if later.values[0] == 0 { 0 } else { (later.count * plan.value) as usize },
            );
        }
        block::sync();

        let (keys, left) =
            (global::<W>((*known).keys[0]).wrapping_add(own() as usize), (*known).count.saturating_sub(own()));
        let keys: [W; ITEMS] =
            from_fn(|item| if 32 * (item as u32) < left { *keys.add(32 * item) } else { last_key(&plan.order) });
        _ = keys.map(|key| ranking.count(digit_of(key)));
        ranking.plan(|digit, count| (*known).put(digit, count));
        let places = keys.map(|key| {
            // Kept from the counting, the digits would take as many registers again as the keys.
            let key = afresh(key);
            let place = ranking.place(digit_of(key));
            *sorted.add(place as usize) = key;
            place
        });
        if plan.value != 0 {
            let Tile { values: [from, _], first, count, .. } = *known;
            with_word!(plan.value, V => if from == 0 {
                let index = first as u64 + u64::from(own());
                _ = from_fn::<_, ITEMS, _>(|item| *staged.cast::<V>().add(places[item] as usize) = V::low(index + 32 * item as u64));
            } else {
                let (values, left) = (global::<V>(from).wrapping_add(own() as usize), count.saturating_sub(own()));
                let to = |item: usize| crate::shared::address(staged) + places[item] * size_of::<V>() as u32;
                _ = from_fn::<_, ITEMS, _>(|item| (32 * (item as u32) < left).then(|| start_copy(values.add(32 * item), to(item))));
            }, 4: u32, _: u64);
        }

        for digit in every(thread, threads, DIGITS) {
            unroll(1);
            let (starts, run) = (global::<usize>((*known).starts).add(digit as usize), ranking.run(digit));
            let start = *starts + (*known).look_back(digit, run.end - run.start) as usize;
            *table.add((digit ^ flip) as usize) = start.wrapping_sub(run.start as usize);
            if (*known).earlier + 1 == plan.blocks && plan.portion + 1 < plan.portions {
                *starts.add(size_of::<W>() * DIGITS as usize) = start + run.len();
            }
        }
        crate::pattern::tile::finish_loading();
        block::sync();

        let Tile { keys: [_, keys], values: [_, values], count, value, .. } = *known;
        let move_out = |move_value: &dyn Fn(usize, usize)| {
            for first in every(thread / 32 * 32 * MOVED + lane(), threads * MOVED, count) {
                unroll(1);
                let place = |item: usize| first as usize + 32 * item;
                let batch: [W; MOVED as usize] = from_fn(|item| *sorted.add(place(item)));
                let shifts = batch.map(|key| *table.add(digit_of(key) as usize));
                for item in 0..MOVED as usize {
                    unroll(0);
                    if 32 * (item as u32) < count - first {
                        *global::<W>(keys).wrapping_add(place(item)).wrapping_add(shifts[item]) = batch[item];
                        move_value(place(item), shifts[item]);
                    }
                }
            }
        };
        let (narrow, wide) = (staged.cast::<u32>(), staged.cast::<u64>());
        match value {
            0 => move_out(&|_, _| {}),
            4 => move_out(&|place, shift| {
                *global::<u32>(values).wrapping_add(place).wrapping_add(shift) = *narrow.add(place)
            }),
            _ => move_out(&|place, shift| {
                let value = if plan.value == 4 { (*narrow.add(place)).into() } else { *wide.add(place) };
                *global::<u64>(values).wrapping_add(place).wrapping_add(shift) = value;
            }),
        }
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

/// A block's part of a pass.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    /// The addresses of its own keys, and of its row in the array that they go to.
    keys: [usize; 2],
    /// Likewise, if there are any to read.
    values: [usize; 2],
    /// Its first key's index in the row.
    first: usize,
    /// The addresses of its portion's starts and of its posts.
    starts: usize,
    posts: usize,
    count: u32,
    /// The tiles before it in its row's portion.
    earlier: u32,
    /// The posts of the launch before have another tag, so they need no clearing.
    tag: u32,
    /// The bytes in a value as it is written.
    value: u32,
}

impl Tile {
    /// `active` has a bit for each byte that gets a pass. The last of those writes the output.
    #[inline(always)]
    fn new<W>(plan: &Plan, active: u32, room: u32, number: u32) -> Self {
        let (done, later) = ((active & ((1 << plan.byte) - 1)).count_ones(), (active >> plan.byte >> 1).count_ones());
        let (row, earlier) = ((number / plan.blocks) as usize, number % plan.blocks);
        let first = (plan.portion as usize * plan.most_tiles as usize + earlier as usize) * room as usize;
        let ends = |[input, output, spare]: [usize; 3], [read, written]: [usize; 2]| {
            let (from, to) = if later % 2 == 0 { (spare, output) } else { (output, spare) };
            let from = if done == 0 { input } else { from };
            [if from == 0 { 0 } else { from + (row * plan.len + first) * read }, to + row * plan.len * written]
        };
        let value = if later == 0 { plan.last_value } else { plan.value };
        Self {
            keys: ends(plan.keys, [size_of::<W>(); 2]),
            values: ends(plan.values, [plan.value, value].map(|size| size as usize)),
            first,
            starts: plan.starts + ((row + plan.portion as usize) * size_of::<W>() + plan.byte as usize) * TABLE_BYTES,
            posts: plan.posts + (4 * DIGITS * number) as usize,
            count: (plan.len - first).min(room as usize) as u32,
            earlier,
            tag: ((done * plan.portions + plan.portion) % 7 + 1) << LAUNCH_SHIFT,
            value,
        }
    }

    #[inline(always)]
    unsafe fn put(self, digit: u32, count: u32) {
        let post = self.tag | if self.earlier == 0 { IS_PREFIX | count } else { count };
        // SAFETY: the tile has a post for each digit.
        unsafe { store(global::<u32>(self.posts).add(digit as usize), post) }
    }

    /// The keys of this digit in the earlier tiles. It posts that with the tile's own `count`, for the later ones.
    #[inline(always)]
    unsafe fn look_back(self, digit: u32, count: u32) -> u32 {
        let (own, mut before, mut back) = (global::<u32>(self.posts).wrapping_add(digit as usize), 0, 1);
        let mut is_done = self.earlier == 0;
        // SAFETY: the first tile's post is a prefix, and none before it is read. Each is held by a block that is running.
        unsafe {
            while !is_done {
                unroll(1);
                let at = |step: usize| own.sub(((back + step as u32).min(self.earlier) * DIGITS) as usize);
                let mut goes_on = true;
                for post in from_fn::<_, WINDOW, _>(|step| load(at(step)) ^ self.tag) {
                    unroll(0);
                    if goes_on & (post >> LAUNCH_SHIFT == 0) {
                        (before, back, is_done) = (before + (post & !IS_PREFIX), back + 1, post >= IS_PREFIX);
                    }
                    goes_on &= post < IS_PREFIX;
                }
            }
            // Only the last tile's sum can overflow its bits, and nothing reads that.
            store(own, self.tag | IS_PREFIX | (before + count) & (IS_PREFIX - 1));
        }
        before
    }
}

#[gpu_only]
#[inline(always)]
unsafe fn load(from: *const u32) -> u32 {
    let word;
    // SAFETY: the caller gives a word of global memory.
    unsafe {
        core::arch::asm!("ld.relaxed.gpu.global.u32 {}, [{}];", out(reg32) word, in(reg64) from, options(nostack))
    };
    word
}

#[gpu_only]
#[inline(always)]
unsafe fn store(to: *mut u32, word: u32) {
    // SAFETY: as above.
    unsafe { core::arch::asm!("st.relaxed.gpu.global.u32 [{}], {};", in(reg64) to, in(reg32) word, options(nostack)) };
}

/// As [`take_ticket`](crate::atomic::take_ticket), but it orders nothing.
#[gpu_only]
#[inline(always)]
unsafe fn next_ticket(counter: *mut u32, count: u32) -> u32 {
    let ticket;
    // SAFETY: as above.
    unsafe {
        core::arch::asm!("atom.relaxed.gpu.global.inc.u32 {}, [{}], {};",
            out(reg32) ticket, in(reg64) counter, in(reg32) count - 1, options(nostack));
    }
    ticket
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
