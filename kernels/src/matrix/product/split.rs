//! Splitting `f32` operands into high and low parts, after Ootomo and Yokota (arXiv 2203.03341).
//!
//! Parts in `f16` multiply twice as fast as parts in tf32, but they have little range. So each line is scaled until its
//! greatest element is near 2¹⁴, and the parts of its small elements are then off by at most 2⁻³⁹ of that greatest. If
//! the geometric mean of every line is within 2⁷ of its greatest, the errors of a sum add up to less than 2⁻²³ of the
//! sum of its terms' sizes. Otherwise the whole product takes tf32 parts. The device decides, so the host never waits.

use crate::matrix::tensor::pack::{SQUARE, SQUARE_BLOCK_ROWS, turn, x, y};
use core::array::from_fn;
use core::sync::atomic::{AtomicU32, Ordering};
use cuda_std::thread;
use warpsmith_device::grid::{self, Stride};
use warpsmith_device::product::{Ranges, Side, left_of};
use warpsmith_device::tensor::format::{F16, Split};
use warpsmith_device::tensor::{Format, afresh};
use warpsmith_device::{block, kernel, shared, unroll};

/// The side of [`matmul_range`]'s block, and the lines that it measures.
pub const RANGE_SIDE: u32 = 32;
/// The numbers that a split line is padded to a multiple of.
pub const STEP: usize = SQUARE;

const BIAS: u32 = 127;
/// The exponent that a line's greatest element is scaled to.
const TOP: u32 = 14;
/// The most by which a line's exponents may fall short of its greatest, on average.
const MOST_SHORTFALL: u64 = 7;
/// The exponents of a line's greatest element for which two scales multiply without overflow.
const SCALABLE: core::ops::RangeInclusive<u32> = BIAS - 40..=BIAS + 40;

/// Finds the scales of an operand's lines, which are `k` long and go in `ranges` from line number `first`. Sets the
/// first word if any line cannot take `f16`.
///
/// # Safety
/// The block must be [`RANGE_SIDE`] square, the grid have a row for each matrix, and the pointers hold it all.
#[kernel(max_threads = RANGE_SIDE * RANGE_SIDE)]
pub unsafe fn matmul_range(from: *const u8, side: Side, k: usize, ranges: *mut u32, first: usize) {
    const SIDE: usize = RANGE_SIDE as usize;
    let (x, y) = (thread::thread_idx_x() as usize % SIDE, thread::thread_idx_y() as usize % SIDE);
    let ([line, slice], top) = (side.as_stored([y, x]), thread::block_idx_x() as usize * SIDE);
    let (batch, found) = (thread::block_idx_y() as usize, shared![[u64; 2]; SIDE * (SIDE + 1)]);
    // SAFETY: nothing above touches global memory, and the kernel takes no slice.
    unsafe { grid::wait_for_earlier_kernels() };
    let (mut greatest, mut exponents) = (0, 0);
    for from_k in Stride::new(slice, if top + line < side.lines { k } else { 0 }, 16 * SIDE) {
        unroll(1);
        let (start, step) = (side.at::<u32>(from, batch, top + line, from_k), side.as_stored([side.stride, 1])[1]);
        let at = |i: usize| start.wrapping_add(i * SIDE * step);
        // SAFETY: only elements of the line are read.
        let sizes: [u32; 16] = from_fn(|i| if from_k + i * SIDE < k { unsafe { *at(i) & !(1 << 31) } } else { 0 });
        greatest = sizes.into_iter().fold(greatest, u32::max);
        exponents += u64::from(sizes.into_iter().map(|bits| bits >> 23).sum::<u32>());
    }
    found.set(line * (SIDE + 1) + slice, [greatest.into(), exponents]);
    block::sync();
    if y == 0 && top + x < side.lines {
        let slices = (0..SIDE).map(|slice| found.get(x * (SIDE + 1) + slice));
        let [greatest, exponents] = slices.fold([0, 0], |all, one| [all[0].max(one[0]), all[1] + one[1]]);
        let exponent = if greatest == 0 { BIAS } else { greatest as u32 >> 23 };
        let is_dense = greatest == 0 || exponents + MOST_SHORTFALL * k as u64 >= u64::from(exponent) * k as u64;
        if !(is_dense && SCALABLE.contains(&exponent)) {
            // SAFETY: the ranges start with this word, which the kernel touches only here.
            unsafe { AtomicU32::from_ptr(ranges) }.store(1, Ordering::Relaxed);
        }
        // SAFETY: the ranges have a scale for each line, and each line has one thread here.
        unsafe { *ranges.add(1 + first + batch * side.lines + top + x) = exponent.wrapping_sub(TOP) << 23 };
    }
}

/// Copies an operand to lines `stride` apart that run along K, in the form that `ranges` calls for. Every 128 bytes of
/// a line are the high parts of some numbers and then their low parts.
///
/// # Safety
/// The block must be [`SQUARE`] by [`SQUARE_BLOCK_ROWS`], and the grid have a layer for each matrix. The copy's lines
/// must have room for twice K, rounded up to [`STEP`]. The rest is as for [`matmul_range`].
#[kernel(max_threads = (SQUARE * SQUARE_BLOCK_ROWS) as u32, min_blocks = 3)]
pub unsafe fn matmul_split(from: *const u8, side: Side, k: usize, ranges: *const u32, first: usize, to: *mut f32) {
    let batch = thread::block_idx_z() as usize;
    // SAFETY: nothing above touches global memory, and the kernel takes no slice.
    unsafe { grid::wait_for_earlier_kernels() };
    // SAFETY: the caller vouches for the ranges.
    let scales = unsafe { Ranges::read::<Split>(ranges) };
    for top in grid::block_rows(side.lines.div_ceil(SQUARE)).map(|index| index * SQUARE) {
        let left = thread::block_idx_x() as usize * SQUARE;
        let lines = left_of(side.lines, top, SQUARE as u32) as usize;
        let [rows, columns] = side.as_stored([lines, left_of(k, left, SQUARE as u32) as usize]);
        let (corner, stride) = (side.at::<f32>(from, batch, top, left).wrapping_add(x()), afresh(side.stride));
        let inside = |i| (y(i) < rows) & (x() < columns);
        // SAFETY: only the operand's elements are read.
        let values = from_fn(|i| if inside(i) { unsafe { *corner.add(y(i) * stride) } } else { 0.0 });
        let values = if side.is_k_major() { values } else { turn(values) };

        let (line, pitch) = (batch * side.lines + top, afresh(2 * k.next_multiple_of(STEP)));
        let corner = to.wrapping_add(line * pitch);
        for (i, &value) in values.iter().enumerate() {
            unroll(0);
            match (corner.wrapping_add(y(i) * pitch), scales) {
                _ if y(i) >= lines => {}
                (to, Some(Ranges(scales))) => {
                    // SAFETY: each of the operand's lines has a scale.
                    let scale = unsafe { *scales.add(first + line + y(i)) };
                    // The scale is a power of two, whose inverse is a subtraction of exponents.
                    let scaled = value * f32::from_bits(((2 * BIAS) << 23) - scale.to_bits());
                    let (to, high) =
                        (to.cast::<u16>().wrapping_add(2 * left + x() + x() / 32 * 32), F16::narrow(scaled));
                    // SAFETY: the copy's line has room for both parts, and each place in it has one thread.
                    unsafe { (*to, *to.add(32)) = (high, F16::narrow(scaled - F16::widen(high))) };
                }
                (to, None) => {
                    let to = to.wrapping_add(2 * left + x() + x() / 16 * 16);
                    // SAFETY: as above.
                    unsafe { (*to, *to.add(16)) = Split::parts(value) };
                }
            }
        }
    }
}
