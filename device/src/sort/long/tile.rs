//! A tile of a pass: where it lies, and how it learns of the keys before it.

use super::{MAX_PORTION, Plan, TABLE_BYTES};
use crate::parameter::global;
use crate::sort::DIGITS;
use crate::unroll;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::gpu_only;

/// A post has a count, whether that covers the earlier tiles too, and above those the number of its launch.
const IS_PREFIX: u32 = MAX_PORTION as u32;
const LAUNCH_SHIFT: u32 = 29;
/// The earlier tiles' posts that a thread reads at once.
const WINDOW: usize = 8;

/// A block's part of a pass.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    /// The addresses of its own keys, and of its row in the array that they go to.
    pub keys: [usize; 2],
    /// Likewise, if there are any to read.
    pub values: [usize; 2],
    /// Its first key's index in the row.
    pub first: usize,
    /// The addresses of its portion's starts and of its posts.
    pub starts: usize,
    posts: usize,
    pub count: u32,
    /// The tiles before it in its row's portion.
    pub earlier: u32,
    /// The posts of the launch before have another tag, so they need no clearing.
    tag: u32,
    /// The bytes in a value as it is written.
    pub value: u32,
}

impl Tile {
    /// `active` has a bit for each byte that gets a pass. The last of those writes the output.
    #[inline(always)]
    pub fn new<W>(plan: &Plan, active: u32, room: u32, number: u32) -> Self {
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
    pub unsafe fn put(self, digit: u32, count: u32) {
        let post = self.tag | if self.earlier == 0 { IS_PREFIX | count } else { count };
        // SAFETY: the tile has a post for each digit.
        unsafe { store(global::<u32>(self.posts).add(digit as usize), post) }
    }

    /// The keys of this digit in the earlier tiles. It posts that with the tile's own `count`, for the later ones.
    #[inline(always)]
    pub unsafe fn look_back(self, digit: u32, count: u32) -> u32 {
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
pub unsafe fn next_ticket(counter: *mut u32, count: u32) -> u32 {
    let ticket;
    // SAFETY: as above.
    unsafe {
        core::arch::asm!("atom.relaxed.gpu.global.inc.u32 {}, [{}], {};",
            out(reg32) ticket, in(reg64) counter, in(reg32) count - 1, options(nostack));
    }
    ticket
}
