//! One pass of a stable radix sort of 64-bit keys: [`count_digits`], [`add_up_digits`], then [`move_keys`].
//!
//! The keys are cut into runs. `tally` has a row for each digit, with an entry for each run and then the row's total.

use warpsmith_device::{Output, block, grid, kernel, shared, warp};

/// The bits that one pass sorts by.
pub const DIGIT_BITS: u32 = 8;
/// The values of a digit.
pub const DIGITS: usize = 1 << DIGIT_BITS;
/// The keys in a run.
pub const RUN: usize = 2048;

const LANES: usize = warp::SIZE as usize;

#[inline(always)]
fn digit(key: u64, shift: u32) -> usize {
    (key >> shift) as usize % DIGITS
}

/// The keys of this block's run, and how to find a digit's entry for any run.
#[inline(always)]
fn this_run(keys: &[u64]) -> (&[u64], usize, impl Fn(usize, usize) -> usize) {
    let (run, runs) = (cuda_std::thread::block_idx_x() as usize, keys.len().div_ceil(RUN));
    (&keys[run * RUN..keys.len().min((run + 1) * RUN)], run, move |digit, run| digit * (runs + 1) + run)
}

/// Counts the digits in each run. It takes a block for each run.
#[kernel]
pub fn count_digits(keys: &[u64], shift: u32, tally: Output<u32>) {
    let ((keys, run, entry), counts) = (this_run(keys), shared![u32; DIGITS]);
    block::indices(DIGITS).for_each(|digit| counts.set(digit, 0));
    block::sync();
    for index in block::indices(keys.len()) {
        counts.atomic_add(digit(keys[index], shift), 1);
    }
    block::sync();
    block::indices(DIGITS).for_each(|digit| tally.set(entry(digit, run), counts.get(digit)));
}

/// Replaces each count with the sum of those before it in its row, and ends the row with its total.
#[kernel]
pub fn add_up_digits(runs: usize, tally: Output<u32>) {
    for row in grid::blocks(DIGITS).map(|digit| digit * (runs + 1)) {
        let mut carried = 0;
        for first in grid::Stride::new(0, runs + 1, block::threads() as usize) {
            let run = first + block::rank() as usize;
            let prefix = block::scan(if run < runs { tally.get(row + run) } else { 0 }, u32::wrapping_add);
            if run <= runs {
                tally.set(row + run, carried + prefix.exclusive.unwrap_or(0));
            }
            carried += prefix.total;
        }
    }
}

/// Moves each key to its place. It takes a block of one warp for each run.
#[kernel(max_threads = LANES)]
pub fn move_keys(keys: &[u64], shift: u32, tally: &[u32], sorted: Output<u64>) {
    let (runs, lane) = (keys.len().div_ceil(RUN), warp::lane() as usize);
    let ((keys, run, entry), next_place) = (this_run(keys), shared![u32; DIGITS]);

    let mut carried = 0;
    for digit in block::indices(DIGITS) {
        let total = tally[entry(digit, runs)];
        let through = carried + warp::scan(total, u32::wrapping_add);
        next_place.set(digit, through - total + tally[entry(digit, run)]);
        carried = warp::shuffle(through, warp::Source::Lane(warp::SIZE - 1));
    }

    for first in grid::Stride::new(0, keys.len(), LANES) {
        let key = keys.get(first + lane).copied();
        let digit = digit(key.unwrap_or(0), shift);
        // A vote on each bit leaves the lanes with this same digit, which take their places in lane order.
        let alike = (0..DIGIT_BITS).fold(warp::ballot(key.is_some()), |alike, bit| {
            let is_set = digit >> bit & 1 == 1;
            alike & (warp::ballot(is_set) ^ if is_set { 0 } else { u32::MAX })
        });
        warp::sync();
        let place = next_place.get(digit) + (alike & ((1 << lane) - 1)).count_ones();
        warp::sync();
        if let Some(key) = key {
            sorted.set(place as usize, key);
            if alike >> lane == 1 {
                next_place.set(digit, place + 1);
            }
        }
    }
}
