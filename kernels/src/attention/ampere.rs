//! Attention by `mma.sync`, after FlashAttention-2 (arXiv 2307.08691). Each warp has 16 queries, and a tile of values
//! loads while one of keys is multiplied, and the other way round.

use super::softmax::{Softmax, shrink};
use super::{Shape, Strides, head_of};
use warpsmith_device::prelude::*;
use warpsmith_device::tensor::typed::{GlobalMatrix, Half, Landing, SharedTile, Sums};
use warpsmith_device::tensor::{TILE_ALIGNMENT, tile_memory};

/// The threads in a block.
pub const THREADS: u32 = 128;
/// The queries in a tile, and the keys.
pub const SIDE: u32 = 64;

/// The dynamic shared memory for a block.
pub const fn shared_bytes<const HEAD: usize>() -> u32 {
    TILE_ALIGNMENT + 2 * SharedTile::<f16, 4, HEAD>::BYTES
}

/// The head size counts in squares of 16.
///
/// # Safety
/// The block must have [`THREADS`] and [`shared_bytes`]. The arrays must have the shape and rows that are aligned to 16
/// bytes, and `result` no gaps.
#[kernel(T in [bf16, f16], HEAD in [8, 4], arch = "sm_80", max_threads = THREADS, min_blocks = 2)]
pub unsafe fn attention_ampere<T: Half, const HEAD: usize>(
    q: *const T,
    k: *const T,
    v: *const T,
    result: *mut T,
    #[grid_constant] shape: &Shape,
    #[grid_constant] strides: &[Strides; 3],
) {
    let starts = [0, SharedTile::<T, 4, HEAD>::BYTES].map(|offset| tile_memory() + offset);
    // SAFETY: the caller vouches for the launch.
    let [mut keys, mut values] = starts.map(|start| unsafe { Landing::<T, 4, HEAD>::at(start, THREADS) });
    for job in shape.jobs(SIDE) {
        // SAFETY: the arrays have these heads, and each row of the result is one warp's.
        let [q, k, v, result] = unsafe {
            let head = |start, strides: Strides, head, rows| {
                GlobalMatrix::new(head_of(start, strides, job.batch, head), rows, strides[2])
            };
            [
                head(q, strides[0], job.head, shape.queries),
                head(k, strides[1], job.key_head, shape.keys),
                head(v, strides[2], job.key_head, shape.keys),
                GlobalMatrix::new(shape.result(result, job, 16 * HEAD), shape.queries, 16 * HEAD),
            ]
        };
        values.load(q, job.top);
        keys.load(k, 0);
        let (top, queries) = (job.top + 16 * warp::index(), values.wait().band(warp::index()).fragments());
        let (mut softmax, mut sums) = (Softmax::new(shape, top), Sums::ZERO);
        for first in (0..job.keys.div_ceil(SIDE)).map(|tile| tile * SIDE) {
            unroll(1);
            let (mut scores, key) = (Sums::ZERO, keys.wait());
            values.load(v, first);
            scores.add_product(&queries, key.transposed());
            shrink(&mut sums, softmax.weigh(&mut scores, first));
            let value = values.wait();
            if first + SIDE < job.keys {
                keys.load(k, first + SIDE);
            }
            sums.add_product(&scores.narrow(), value);
        }
        softmax.finish(&sums).store(result, top);
    }
}
