//! The kernels of `warpsmith lesson`. Each is as small as its point allows, and some are slow on purpose.

pub mod memory;
pub mod printing;

use cuda_std::thread;
use warpsmith_device::{Number, Output, block, grid, kernel, map, shared, skeleton, unroll, warp};

/// `y = x²`, with a thread for each element: the shape of most first kernels.
#[kernel]
pub fn square(x: &[f32], y: Output<f32>) {
    let i = grid::index();
    // The last block may reach past the end.
    if i < y.len() {
        y.set(i, x[i] * x[i]);
    }
}

/// `steps` fused multiply-adds, each of which needs the one before.
#[inline(always)]
fn decay(mut value: f32, steps: u32) -> f32 {
    for _ in 0..steps {
        unroll(32);
        value = value.times_plus(0.999, 0.001);
    }
    value
}

/// As costly as [`decay`], but different, so that the compiler cannot merge the two.
#[inline(always)]
fn settle(mut value: f32, steps: u32) -> f32 {
    for _ in 0..steps {
        unroll(32);
        value = value.times_plus(-value, 0.5);
    }
    value
}

/// Any amount of arithmetic for the same memory traffic.
#[kernel]
pub fn decay_all(x: &[f32], steps: u32, y: Output<f32>) {
    skeleton::map::<1, _, _>(x, y, |x| decay(x, steps));
}

/// Runs of `group` threads take the two sides of a branch in turn. `group` is a power of two.
#[kernel]
pub fn branch_by_group(x: &[f32], group: usize, steps: u32, y: Output<f32>) {
    for i in grid::indices(y.len()) {
        y.set(i, if i & group == 0 { decay(x[i], steps) } else { settle(x[i], steps) });
    }
}

/// Where thread `i` reads, such that neighbours are `stride` apart and all of `0..len` is read once.
/// Both are powers of two.
#[inline(always)]
pub fn strided(i: usize, stride: usize, len: usize) -> usize {
    ((i * stride) & (len - 1)) + ((i * stride) >> len.trailing_zeros())
}

/// Copies `x`, reading it with a stride from an offset.
#[kernel]
pub fn strided_copy(x: &[f32], stride: usize, offset: usize, y: Output<f32>) {
    for i in grid::indices(y.len()) {
        y.set(i, x[offset + strided(i, stride, y.len())]);
    }
}

/// The words of shared memory that [`strided_banks`] reads.
pub const BANK_WORDS: u32 = 1024;

/// Adds up `steps` words of shared memory, with neighbouring lanes `stride` words apart. Word `i` holds `i`.
#[kernel]
pub fn strided_banks(stride: u32, steps: u32, y: Output<f32>) {
    let words = shared![f32; BANK_WORDS as usize];
    for i in block::indices(words.len()) {
        words.set(i, i as f32);
    }
    block::sync();
    let read = |step| words.get(((warp::lane() * stride + step) % BANK_WORDS) as usize);
    for i in grid::indices(y.len()) {
        y.set(i, (0..steps).map(read).sum());
    }
}

/// `product = a · b`, and for each block the multiprocessor that ran it.
#[kernel]
pub fn multiply_and_sign(a: &[f32], b: &[f32], product: Output<f32>, ran_on: Output<u32>) {
    for i in grid::indices(product.len()) {
        product.set(i, a[i] * b[i]);
    }
    if block::rank() == 0 {
        ran_on.set(thread::block_idx_x() as usize, block::multiprocessor());
    }
}

map! {
    /// `y = alpha · x + y`, as one expression.
    pub fn axpy_in_a_line(x: f32, y: &mut f32; alpha: f32) { *y += alpha * x }
}

/// `y = alpha · x + y`, as one writes it by hand.
#[kernel]
pub fn axpy_by_hand(alpha: f32, x: &[f32], y: Output<f32>) {
    for i in grid::indices(y.len()) {
        y.set(i, alpha * x[i] + y.get(i));
    }
}
