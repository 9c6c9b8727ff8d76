//! Attention on Hopper, after FlashAttention-3 (arXiv 2407.08608).
//!
//! The exponentials take half as long as the products, or as long, so they must run beside them. A warpgroup starts one
//! tile's scores together with the last tile's values, and weighs the scores while the values are multiplied.

use super::Shape;
use super::softmax::{Softmax, shrink};
use warpsmith_device::prelude::*;
use warpsmith_device::tensor::typed::{Crew, GlobalMatrix, Half, SharedTile, Sums, TileMap};

const STAGES: u32 = 2;

/// A job of a small head is short enough to gain from having the next one's queries at hand.
const fn query_stages(head: usize) -> u32 {
    if head < 8 { 2 } else { 1 }
}

/// The dynamic shared memory for a block.
pub const fn shared_bytes<const HEAD: usize, const QUERIES: usize, const KEYS: usize>() -> u32 {
    Crew::ring_bytes(query_stages(HEAD), SharedTile::<f16, QUERIES, HEAD>::BYTES)
        + 2 * Crew::ring_bytes(STAGES, SharedTile::<f16, KEYS, HEAD>::BYTES)
}

/// The threads in a block. A warpgroup has four squares of queries.
pub const fn threads(queries: usize) -> u32 {
    Crew::threads(queries as u32 / 4)
}

/// The head size and the tiles of queries and keys count in squares of 16.
///
/// # Safety
/// The block must have [`threads`] and [`shared_bytes`]. The arrays must have the shape, and `result` no gaps.
#[kernel(
    T in [bf16, f16], (HEAD, QUERIES, KEYS) in [(8, 8, 8), (4, 12, 8)],
    arch = "sm_90a", max_threads = threads(QUERIES), min_blocks = 1,
)]
pub unsafe fn attention_hopper<T: Half, const HEAD: usize, const QUERIES: usize, const KEYS: usize>(
    #[grid_constant] q: &TileMap<T, QUERIES, 4>,
    #[grid_constant] k: &TileMap<T, KEYS, 4>,
    #[grid_constant] v: &TileMap<T, KEYS, 4>,
    result: *mut T,
    #[grid_constant] shape: &Shape,
) {
    let (groups, height, width) = (QUERIES as u32 / 4, 16 * QUERIES as u32, 16 * KEYS as u32);
    // SAFETY: the caller vouches for the launch.
    let mut crew = unsafe { Crew::new(groups) };
    let (mut to_queries, mut queries) = crew.ring::<T, QUERIES, HEAD>(query_stages(HEAD));
    let (mut to_keys, mut keys) = crew.ring::<T, KEYS, HEAD>(STAGES);
    let (mut to_values, mut values) = crew.ring::<T, KEYS, HEAD>(STAGES);

    let load = || {
        for job in shape.jobs(height) {
            let corner = |tile: u32| [job.batch, job.key_head, tile * width, 0];
            let tiles = job.keys.div_ceil(width);
            to_keys.load(k, corner(0));
            to_queries.load(q, [job.batch, job.head, job.top, 0]);
            for tile in 1..tiles {
                unroll(1);
                to_keys.load(k, corner(tile));
                to_values.load(v, corner(tile - 1));
            }
            to_values.load(v, corner(tiles - 1));
        }
    };
    crew.split(load, |warp| {
        let mut scores = Sums::<f32, KEYS>::ZERO;
        for job in shape.jobs(height) {
            let (top, all_queries, key) = (job.top + 16 * warp, queries.wait(), keys.wait());
            let (query, mut softmax) = (all_queries.tile().band::<4>(warp / 4), Softmax::new(shape, top));
            scores.start(query, key.tile().transposed()).finish();
            key.release_after_products();
            softmax.weigh(&mut scores, 0);
            let (mut weights, mut sums) = (scores.narrow(), Sums::<f32, HEAD>::ZERO);

            for tile in 1..job.keys.div_ceil(width) {
                unroll(1);
                let (key, value) = (keys.wait(), values.wait());
                let scoring = scores.start(query, key.tile().transposed());
                let summing = sums.start_adding(&weights, value.tile());
                scoring.finish_before(&summing);
                key.release_after_products();
                let factors = softmax.weigh(&mut scores, tile * width);
                scores.settle();
                summing.finish();
                value.release_after_products();
                shrink(&mut sums, factors);
                weights = scores.narrow();
            }

            all_queries.release_after_products();
            let value = values.wait();
            sums.start_adding(&weights, value.tile()).finish();
            value.release_after_products();
            // SAFETY: the result has this head, and each of its rows is one warp's.
            let head = unsafe { GlobalMatrix::new(shape.result(result, job, 16 * HEAD), shape.queries, 16 * HEAD) };
            softmax.finish(&sums).store(head, top);
        }
    });
}
