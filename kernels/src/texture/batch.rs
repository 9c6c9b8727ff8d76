//! Resizing pictures of many sizes into the planes that a network takes.
//!
//! A block makes some columns of one row. It first blends the rows of the source that those draw on, a word at a time and
//! with no regard to pixels, and then each thread blends its own column's pixels from shared memory.

use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::pack::permute;
use warpsmith_device::parameter::global;
use warpsmith_device::prelude::*;
use warpsmith_device::{Shared, shared};

/// The threads in a block, and its columns of the result.
pub const THREADS: u32 = 256;
/// The words of a row that a thread blends at once.
const WORDS: usize = 6;
/// The bytes of a row that a block has at once: whole pixels of any number of channels.
const CHUNK: u32 = 4 * WORDS as u32 * THREADS;

/// Where a picture's bytes lie. Its sides are from 1 to 2²⁴.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Source {
    /// The address of the lowest byte in its first row.
    pub start: usize,
    /// The bytes from row to row.
    pub stride: isize,
    /// Its width and its height.
    pub size: [u32; 2],
    /// 1 if its pixels run from right to left.
    pub mirrored: usize,
}

/// What all the pictures share.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Planes {
    /// The result's width and height.
    pub size: [u32; 2],
    /// From 1 to 4.
    pub channels: u32,
    /// Each channel's level is multiplied by the first, and the second added.
    pub normalisation: [[f32; 2]; 4],
}

/// A triangle over the source, at least one pixel to each side, as in Pillow's bilinear filter.
#[derive(Clone, Copy)]
struct Window {
    first: u32,
    end: u32,
    /// From the first pixel's middle to the triangle's.
    middle: f32,
    slope: f32,
}

impl Window {
    #[inline(always)]
    fn new(index: u32, from: u32, to: u32) -> Self {
        let scale = f64::from(from) / f64::from(to);
        let (middle, reach) = ((f64::from(index) + 0.5) * scale, scale.max(1.0));
        let (first, end) = ((middle - reach + 0.5) as u32, ((middle + reach + 0.5) as u32).min(from));
        Self { first, end, middle: (middle - 0.5 - f64::from(first)) as f32, slope: fast::reciprocal(reach as f32) }
    }

    #[inline(always)]
    fn weight(self, pixel: u32) -> f32 {
        (1.0 - ((pixel - self.first) as f32 - self.middle).abs() * self.slope).max(0.0)
    }
}

/// The grid's x counts the rows of all the pictures, and its y their runs of columns.
///
/// # Safety
/// The block must have [`THREADS`], the sources must exist, and the result hold their planes.
#[kernel(T in [f32, f16, bf16], max_threads = THREADS, min_blocks = 4)]
pub unsafe fn pictures_to_planes<T: Real<Wide = f32>>(
    sources: &[Source],
    #[grid_constant] planes: &Planes,
    result: *mut T,
) {
    let (Planes { size: [width, height], channels, .. }, rank) = (*planes, thread::thread_idx_x());
    let (picture, row, left) =
        (thread::block_idx_x() / height, thread::block_idx_x() % height, thread::block_idx_y() * THREADS);
    let (source, blended) = (sources[picture as usize], shared![[f32; 4]; CHUNK as usize / 4]);
    let window = |column: u32| Window::new(column.min(width - 1), source.size[0], width);
    let (own, down) = (window(left + rank), Window::new(row, source.size[1], height));
    let (mut sums, mut totals, mut first, end) =
        ([0.0; 4], [0.0; 2], window(left).first, window(left + THREADS - 1).end);
    while first < end {
        let last = end.min(first + CHUNK / channels);
        // SAFETY: these pixels are in each row.
        let total = unsafe { blend_rows(source, down, first * channels, (last - first) * channels, blended) };
        for pixel in own.first.max(first)..own.end.min(last) {
            let (weight, at) = (own.weight(pixel), ((pixel - first) * channels) as usize);
            // SAFETY: the chunk has the pixel, and the barrier follows every write.
            let level = |channel: usize| unsafe { *blended.as_ptr().cast::<f32>().add(at + channel) };
            sums = from_fn(
                |channel| if (channel as u32) < channels { sums[channel] + weight * level(channel) } else { 0.0 },
            );
            totals[0] += weight;
        }
        (first, totals[1]) = (last, total);
    }
    let (scale, column) = (
        UNIT / (totals[0] * totals[1]),
        if source.mirrored == 0 { left + rank } else { width.wrapping_sub(1 + left + rank) },
    );
    for (channel, (&sum, [times, plus])) in (0..).zip(sums.iter().zip(planes.normalisation)) {
        unroll(0);
        if channel < channels && column < width {
            let plane = picture as usize * channels as usize + channel as usize;
            let index = (plane * height as usize + row as usize) * width as usize + column as usize;
            // SAFETY: the result has the element, which is this thread's alone.
            unsafe { *result.add(index) = T::narrow(sum * scale * times + plus) };
        }
    }
}

/// A byte's bits, taken as a float's, are its level times 2⁻¹⁴⁹, with no conversion. Times this and a weight's 2¹²⁶, it is
/// the level again.
const UNIT: f32 = (1 << 23) as f32;

/// Blends `len` bytes from the `first` over the window's rows, into shared memory, and gives the sum of the weights.
///
/// A word is two aligned ones shifted together. At a row's ends those could reach outside the picture, so there a few
/// threads take a byte each.
#[inline(always)]
unsafe fn blend_rows(source: Source, down: Window, first: u32, len: u32, blended: Shared<[f32; 4]>) -> f32 {
    let (rank, inner_end) = (thread::thread_idx_x(), (len / 4).max(2) - 1);
    let (word_of, end_byte) =
        (|turn: usize| rank + turn as u32 * THREADS, if rank < 4 { rank } else { 4 * inner_end + rank - 4 });
    let is_inner = |turn: usize| (turn > 0 || rank > 0) & (word_of(turn) < inner_end);
    let (mut columns, mut end, mut total) = ([[0.0; 4]; WORDS], 0.0, 0.0);
    for row in down.first..down.end {
        unroll(1);
        let start = source.start.wrapping_add_signed(row as isize * source.stride) + first as usize;
        let (words, skew) = (global::<u32>(start / 4 * 4).wrapping_add(rank as usize), start as u32 % 4);
        let load = |turn: usize, next: usize, is_needed: bool| {
            // SAFETY: an inner word and the one after it lie within the row.
            if is_inner(turn) & is_needed { unsafe { *words.add(turn * THREADS as usize + next) } } else { 0 }
        };
        let pairs: [[u32; 2]; WORDS] = from_fn(|turn| [load(turn, 0, true), load(turn, 1, skew != 0)]);
        // SAFETY: the byte is in the row.
        let byte = if end_byte < len { unsafe { *global::<u8>(start + end_byte as usize) } } else { 0 };
        let weight = down.weight(row);
        let weighted = |bits: u32| f32::from_bits(bits) * (weight * f32::from_bits(253 << 23));
        columns = from_fn(|turn| {
            let bytes = permute(pairs[turn][0], pairs[turn][1], 0x3210 + 0x1111 * skew);
            from_fn(|i| columns[turn][i] + weighted(permute(bytes, 0, 0x4440 + i as u32)))
        });
        (end, total) = (end + weighted(byte.into()), total + weight);
    }
    block::sync();
    for (turn, sums) in columns.into_iter().enumerate() {
        unroll(0);
        if is_inner(turn) {
            blended.set(word_of(turn) as usize, sums);
        }
    }
    if end_byte < len {
        // SAFETY: the chunk has the byte, which is in no inner word.
        unsafe { *blended.as_ptr().cast::<f32>().add(end_byte as usize) = end };
    }
    block::sync();
    total
}
