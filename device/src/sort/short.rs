//! Sorting rows that a block can hold.
//!
//! The keys stay where they are in shared memory, and the passes move only their 16-bit indices. So one kernel serves
//! every size of key. Several rows in a block take one more pass, by their numbers.

use super::rank::{DIGITS, Ranking};
use super::{Order, Word, with_word};
use crate::parameter::global;
use crate::pattern::plan::Small;
use crate::pattern::strip::lane;
use crate::pattern::tile::every;
use crate::{block, unroll};
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::thread;

/// The keys for each thread.
pub const ITEMS: usize = 16;

/// Rows that lie one after another. Of each, the first `kept` in order are written.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Plan {
    pub order: Order,
    pub rows: usize,
    /// The addresses of the input, and of the output or 0.
    pub keys: [usize; 2],
    /// Likewise. With no input, the values are the keys' indices.
    pub values: [usize; 2],
    pub len: Small,
    pub kept: Small,
    /// The bytes in a key and in a value: 1, 2, 4 or 8.
    pub key: u32,
    pub value: u32,
    /// At most [`DIGITS`].
    pub rows_in_block: u32,
    /// The first byte that counts.
    pub first_byte: u32,
}

/// # Safety
/// The plan must be the planner's. A block is of whole warps that hold its rows, with dynamic shared memory for a
/// ranking, and a key and an index for each item.
#[inline(always)]
pub unsafe fn sort(plan: &Plan) {
    let (thread, threads) = (thread::thread_idx_x(), thread::block_dim_x());
    let ((ranking, free), room) = (Ranking::new(0), threads * ITEMS as u32);
    let (indices, keys) = (free.cast::<u16>(), free.wrapping_add(2 * room as usize));
    let first_row = thread::block_idx_x() as usize * plan.rows_in_block as usize;
    let (rows, first) =
        ((plan.rows - first_row).min(plan.rows_in_block as usize) as u32, first_row * plan.len.value as usize);
    let (count, own) = (rows * plan.len.value, thread / 32 * 32 * ITEMS as u32 + lane());
    // SAFETY: the indices stay a permutation, in which those beyond the count come last. Every thread has read its own
    // before the ranking's barriers, and writes others after them.
    unsafe {
        with_word!(plan.key, W => {
            let (mine, left) = (global::<W>(plan.keys[0]).wrapping_add(first + own as usize), count.saturating_sub(own));
            let loaded: [W; ITEMS] = from_fn(|item| if 32 * (item as u32) < left { *mine.add(32 * item) } else { 0 });
            let (keys, left) = (keys.cast::<W>().add(own as usize), crate::tensor::afresh(left));
            _ = from_fn::<_, ITEMS, _>(|item| {
                *keys.add(32 * item) = if 32 * (item as u32) < left { loaded[item].key(&plan.order) } else { W::MAX }
            });
        });
        _ = from_fn::<_, ITEMS, _>(|item| *indices.add(own as usize + 32 * item) = (own as usize + 32 * item) as u16);
        for byte in every(plan.first_byte, 1, plan.key + u32::from(rows > 1)) {
            unroll(1);
            ranking.clear();
            let held: [u32; ITEMS] = from_fn(|item| (*indices.add(own as usize + 32 * item)).into());
            let digits = match byte < plan.key {
                true => held.map(|index| u32::from(*keys.add((index * plan.key + byte) as usize))),
                false => held.map(|index| plan.len.split(index).0.min(DIGITS - 1)),
            };
            _ = digits.map(|digit| ranking.count(digit));
            ranking.plan(|_, _| {});
            _ = from_fn::<_, ITEMS, _>(|item| {
                *indices.add(ranking.place(crate::tensor::afresh(digits[item])) as usize) = held[item] as u16
            });
            block::sync();
        }

        let (written, results) = (first_row * plan.kept.value as usize, rows * plan.kept.value);
        for which in every(0, 1, 2) {
            unroll(1);
            let ([from, to], size) = if which == 0 { (plan.keys, plan.key) } else { (plan.values, plan.value) };
            with_word!(size, W => for place in every(thread, threads, if to != 0 { results } else { 0 }) {
                unroll(4);
                let (row, column) = plan.kept.split(place);
                let index = u32::from(*indices.add((row * plan.len.value + column) as usize));
                let value = if from != 0 { *global::<W>(from).add(first + index as usize) } else { (index - row * plan.len.value) as W };
                *global::<W>(to).add(written + place as usize) = value;
            });
        }
    }
}
