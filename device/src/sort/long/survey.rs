//! Counting every digit of every key, in one reading.

use super::Plan;
use crate::atomic::Atomic;
use crate::grid::{self, Stride};
use crate::parameter::global;
use crate::pattern::strip::{ballot, lane, scan_lanes, shuffle};
use crate::pattern::tile::{every, memory};
use crate::sort::Word;
use crate::sort::rank::{DIGITS, count_one};
use crate::warp::Source;
use crate::{block, unroll};
use core::array::from_fn;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cuda_std::thread;

/// The keys that a thread of the survey loads at once.
const SURVEYED: usize = 16;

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
            let own = (thread / 32 * 32 * SURVEYED as u32 + lane()) as usize;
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
            before = shuffle(through, Source::Lane(31));
            let differs = count > 0 && digit != (*keys).key(&plan.order).byte(byte);
            if ballot(differs) != 0 && lane() == 0 {
                AtomicU32::from_ptr(global(plan.words)).fetch_or(1 << byte, Relaxed);
            }
        }
    }
}
