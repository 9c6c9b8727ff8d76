//! Putting a block's keys in the order of one digit.
//!
//! Each warp counts its digits. Those counts become the places at which its keys of each digit start, and it then deals
//! the places out, 32 keys at a time. Lanes find each other by votes, which cost the same whatever the keys are.

use crate::pattern::strip::{lane, scan_lanes, sync_lanes};
use crate::pattern::tile::{every, memory};
use crate::{block, unroll};
use cuda_std::{gpu_only, thread};

/// The values of a digit.
pub const DIGITS: u32 = 256;
/// Digits are added up in groups of a warp's width.
const GROUPS: u32 = DIGITS / 32;

/// What a [`Ranking`] takes from the start of dynamic shared memory, in a block of so many warps.
pub const fn ranking_bytes(warps: u32) -> u32 {
    4 * ((warps + 2) * DIGITS + GROUPS)
}

#[derive(Clone, Copy)]
pub(super) struct Ranking {
    /// For each digit: how many keys have it, and how many have a lesser one of its group. Then each group's total.
    totals: *mut u32,
    /// This warp's counter for each digit.
    own: *mut u32,
    /// The bits in which the digits that keys come with differ from those that give their order.
    flip: u32,
}

impl Ranking {
    /// With the first byte of shared memory that it leaves free.
    #[inline(always)]
    pub fn new(flip: u32) -> (Self, *mut u8) {
        let [own, free] = [thread::thread_idx_x(), thread::block_dim_x()].map(|it| ranking_bytes(it / 32) as usize);
        (Self { totals: memory().cast(), own: memory().wrapping_add(own).cast(), flip }, memory().wrapping_add(free))
    }

    /// # Safety
    /// For each digit of the keys, the whole block calls this, [`count`](Self::count) for each key, [`plan`](Self::plan),
    /// and [`place`](Self::place) for each key in order. It is of whole warps, and has its [`ranking_bytes`].
    #[inline(always)]
    pub unsafe fn clear(self) {
        sync_lanes();
        for group in 0..GROUPS {
            unroll(0);
            // SAFETY: the counters are this warp's.
            unsafe { *self.own.add((32 * group + lane()) as usize) = 0 };
        }
        sync_lanes();
    }

    #[inline(always)]
    pub unsafe fn count(self, digit: u32) {
        // SAFETY: a digit is a byte.
        unsafe { count_one(crate::shared::address(self.own) + 4 * digit) };
    }

    /// Shows `counted` each digit and the block's count of it, as early as can be.
    #[inline(always)]
    pub unsafe fn plan(self, counted: impl Fn(u32, u32)) {
        let (threads, warps) = (thread::block_dim_x(), thread::block_dim_x() / 32);
        block::sync();
        // SAFETY: between the barriers each digit's counters are one thread's, and after them each warp's are its own.
        unsafe {
            for digit in every(thread::thread_idx_x(), threads, DIGITS) {
                unroll(1);
                let (counters, mut count) = (self.totals.add((2 * DIGITS + GROUPS + (digit ^ self.flip)) as usize), 0);
                for warp in every(0, 1, warps) {
                    unroll(4);
                    count += counters.add((warp * DIGITS) as usize).replace(count);
                }
                counted(digit, count);
                let through = scan_lanes(count, u32::wrapping_add);
                *self.totals.add(digit as usize) = count;
                *self.totals.add((DIGITS + digit) as usize) = through - count;
                if lane() == 31 {
                    *self.totals.add((2 * DIGITS + digit / 32) as usize) = through;
                }
            }
            block::sync();
            let mut before = 0;
            for group in 0..GROUPS {
                unroll(0);
                let digit = (32 * group + lane()) as usize;
                *self.own.add(digit ^ self.flip as usize) += before + *self.totals.add(DIGITS as usize + digit);
                before += *self.totals.add((2 * DIGITS + group) as usize);
            }
        }
        sync_lanes();
    }

    /// The places of the block's keys that have this digit, once they are planned.
    #[inline(always)]
    pub unsafe fn run(self, digit: u32) -> core::ops::Range<u32> {
        // SAFETY: nothing writes these until the next plan.
        unsafe {
            let groups = (0..GROUPS - 1).map(|group| (group, *self.totals.add((2 * DIGITS + group) as usize)));
            let before: u32 = groups.map(|(group, total)| if group < digit / 32 { total } else { 0 }).sum();
            let start = before + *self.totals.add((DIGITS + digit) as usize);
            start..start + *self.totals.add(digit as usize)
        }
    }

    /// The place in the block of this lane's next key.
    #[inline(always)]
    pub unsafe fn place(self, digit: u32) -> u32 {
        let alike = alike(digit, thread::grid_dim_y().wrapping_neg());
        // SAFETY: of the lanes that share a counter the last writes it, and the warp meets on either side of that.
        unsafe {
            let place = *self.own.add(digit as usize) + (alike & ((1 << lane()) - 1)).count_ones();
            sync_lanes();
            if alike & (!1 << lane()) == 0 {
                *self.own.add(digit as usize) = place + 1;
            }
            sync_lanes();
            place
        }
    }
}

/// The lanes whose `digit` is this one's. `match.any` would take a turn for each different digit.
///
/// `ones` is all ones, which the assembler must not know.
#[gpu_only]
#[inline(always)]
fn alike(digit: u32, ones: u32) -> u32 {
    // The complement is a multiplication, as the logic unit has the votes to do.
    macro_rules! vote {
        ($votes:literal $bit:literal) => {
            concat!(
                "and.b32 ",
                $votes,
                ", {digit}, ",
                $bit,
                "; setp.ne.b32 set, ",
                $votes,
                ", 0; vote.sync.ballot.b32 ",
                $votes,
                ", set, -1; @!set mad.lo.s32 ",
                $votes,
                ", ",
                $votes,
                ", {ones}, {ones}; "
            )
        };
    }
    macro_rules! votes {
        ($($low:literal $high:literal)*) => {
            concat!("{{ .reg .pred set; .reg .b32 low, high; mov.b32 {alike}, -1; ",
                $(vote!("low" $low), vote!("high" $high), "lop3.b32 {alike}, {alike}, low, high, 0x80; ",)* "}}")
        };
    }
    let alike;
    // SAFETY: a vote touches only registers.
    unsafe {
        core::arch::asm!(votes!(1 2 4 8 16 32 64 128), alike = out(reg32) alike, digit = in(reg32) digit, ones = in(reg32) ones, options(nomem, nostack));
    }
    alike
}

/// Adds 1 to the word at that address in shared memory.
#[gpu_only]
#[inline(always)]
pub(super) unsafe fn count_one(address: u32) {
    // SAFETY: the caller vouches for the word.
    unsafe { core::arch::asm!("red.relaxed.cta.shared.add.u32 [{}], 1;", in(reg32) address, options(nostack)) };
}
