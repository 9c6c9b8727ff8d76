//! The first `k` of a row in some order, in one reading.
//!
//! A block keeps the elements that beat its `k`th best so far. When its room is full, it sorts them and so tightens that
//! bound. It reads its steps in bit-reversed order, so that a sorted row tightens the bound as soon as a random one does.

use super::{Order, Word};
use crate::parameter::global;
use crate::pattern::strip::lane;
use crate::pattern::tile::{every, memory};
use crate::{block, shared, unroll};
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::thread;

/// The elements that each thread loads at once.
pub const ITEMS: usize = 16;
/// The shared memory for each candidate: a key and an index.
pub const CANDIDATE_BYTES: usize = 12;

/// Rows that lie one after another, each cut into `parts`. A block gives `k` of one part, which has at least so many
/// elements and at most 2³¹.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Plan {
    pub order: Order,
    pub len: usize,
    /// The elements of each part but the last, which has the rest.
    pub part: usize,
    /// The addresses of the input and the output.
    pub values: [usize; 2],
    /// Likewise. With no input, they are the indices in the row.
    pub indices: [usize; 2],
    pub parts: u32,
    pub k: u32,
    /// For candidates: a power of two above `k`.
    pub room: u64,
}

#[derive(Clone, Copy)]
struct Candidates {
    keys: *mut u64,
    indices: *mut u32,
}

/// # Safety
/// The plan must be the planner's. A block is of whole warps, with dynamic shared memory for its candidates.
#[inline(always)]
pub unsafe fn first<W: Word>(plan: &Plan) {
    let (thread, threads, room) = (thread::thread_idx_x(), thread::block_dim_x(), plan.room as u32);
    let (row, part) = ((thread::block_idx_x() / plan.parts) as usize, thread::block_idx_x() % plan.parts);
    let (start, taken) = (part as usize * plan.part, shared![u32; 1]);
    let len = if part + 1 == plan.parts { plan.len - start } else { plan.part } as u32;
    let values = global::<W>(plan.values[0]).wrapping_add(row * plan.len + start);
    let candidates = Candidates { keys: memory().cast(), indices: memory().wrapping_add(8 * room as usize).cast() };
    let (step, mut bound) = (threads * ITEMS as u32, (u64::MAX, u32::MAX));
    let turns = len.div_ceil(step).next_power_of_two();
    if thread == 0 {
        taken.set(0, 0);
    }
    block::sync();
    // SAFETY: only the part is read, each candidate has a slot of its own, and the block meets around each sort.
    unsafe {
        for turn in 0..=turns {
            unroll(1);
            let first = turn.reverse_bits().unbounded_shr(32 - turns.ilog2()) * step;
            let (own, mut waiting) = (first + thread / 32 * 32 * ITEMS as u32 + lane(), 0u32);
            if turn < turns && first < len {
                // After the bound's own index, an equal key cannot beat it.
                let most = W::low(bound.0.saturating_sub((first > bound.1).into()));
                let (mine, left) = (values.wrapping_add(own as usize), len.saturating_sub(own));
                let loaded: [W; ITEMS] =
                    from_fn(|item| if 32 * (item as u32) < left { *mine.add(32 * item) } else { most });
                let keys = loaded.map(|value| value.key(&plan.order));
                waiting = (0..ITEMS).fold(0, |bits, item| bits | u32::from(keys[item] <= most) << item);
                // The best of each thread's first keys make a tight bound for the price of one short sort.
                if turn == 0 && len >= step && 2 * plan.k <= threads && threads <= room {
                    candidates.set(thread, (keys.into_iter().fold(keys[0], W::min).into(), u32::MAX));
                    block::sync();
                    candidates.sort(threads);
                    bound = candidates.get(plan.k - 1);
                    block::sync();
                    waiting = (0..ITEMS).fold(0, |bits, item| bits | u32::from(keys[item] <= W::low(bound.0)) << item);
                }
            }
            loop {
                unroll(1);
                while waiting != 0 {
                    unroll(1);
                    let index = own + 32 * waiting.trailing_zeros();
                    let candidate = ((*values.add(index.min(len - 1) as usize)).key(&plan.order).into(), index);
                    if index < len && candidate < bound {
                        let slot = taken.atomic_add(0, 1);
                        if slot >= room {
                            break;
                        }
                        candidates.set(slot, candidate);
                    }
                    waiting &= waiting - 1;
                }
                if !block::any(waiting != 0) && turn < turns {
                    break;
                }
                candidates.sort(taken.get(0).min(room));
                if turn == turns {
                    break;
                }
                bound = candidates.get(plan.k - 1);
                if thread == 0 {
                    taken.set(0, plan.k);
                }
                block::sync();
            }
        }
        for place in every(thread, threads, plan.k) {
            unroll(1);
            let (index, to) =
                (candidates.get(place).1 as usize, thread::block_idx_x() as usize * plan.k as usize + place as usize);
            let known = global::<usize>(plan.indices[0]).wrapping_add(row * plan.len + start + index);
            *global::<W>(plan.values[1]).add(to) = *values.add(index);
            *global::<usize>(plan.indices[1]).add(to) = if plan.indices[0] == 0 { start + index } else { *known };
        }
    }
}

impl Candidates {
    #[inline(always)]
    unsafe fn get(self, slot: u32) -> (u64, u32) {
        // SAFETY: the caller keeps within the room.
        unsafe { (*self.keys.add(slot as usize), *self.indices.add(slot as usize)) }
    }

    #[inline(always)]
    unsafe fn set(self, slot: u32, (key, index): (u64, u32)) {
        // SAFETY: as above.
        unsafe { (*self.keys.add(slot as usize), *self.indices.add(slot as usize)) = (key, index) }
    }

    /// A bitonic sort in which every comparison puts the lesser first, so it needs nothing beyond `count`.
    #[inline(always)]
    unsafe fn sort(self, count: u32) {
        let size = count.next_power_of_two();
        for level in 0..size.ilog2() {
            unroll(1);
            for stage in (0..level + 1).rev() {
                unroll(1);
                let across = if stage == level { (2 << stage) - 1 } else { 1 << stage };
                for pair in every(thread::thread_idx_x(), thread::block_dim_x(), size / 2) {
                    unroll(1);
                    let low = pair + (pair >> stage << stage);
                    if low ^ across < count {
                        // SAFETY: each slot is in one pair of a stage.
                        unsafe {
                            let [a, b] = [low, low ^ across].map(|slot| self.get(slot));
                            if (b.0 < a.0) | ((b.0 == a.0) & (b.1 < a.1)) {
                                self.set(low, b);
                                self.set(low ^ across, a);
                            }
                        }
                    }
                }
                block::sync();
            }
        }
    }
}
