//! Attention on the CUDA cores. A warp has one query. Its lanes each score a key, and then each sum a few columns of the
//! values.

use super::{Shape, Strides, head_of};
use warpsmith_device::pack;
use warpsmith_device::prelude::*;
use warpsmith_device::warp::Source;

/// The queries in a tile.
pub const WARPS: u32 = 4;

/// A head has `32 · COLUMNS` elements.
///
/// # Safety
/// The block must have [`WARPS`]. The arrays must have the shape and rows that are aligned to 16 bytes, and `result` no
/// gaps.
#[kernel(T in [bf16, f16], COLUMNS in [4, 2], max_threads = 32 * WARPS)]
pub unsafe fn attention_plain<T: Real<Wide = f32>, const COLUMNS: usize>(
    q: *const T,
    k: *const T,
    v: *const T,
    result: *mut T,
    #[grid_constant] shape: &Shape,
    #[grid_constant] strides: &[Strides; 3],
) {
    let lane = warp::lane();
    for job in shape.jobs(WARPS).filter(|job| job.top + warp::index() < shape.queries) {
        let (query, own) = (job.top + warp::index(), lane as usize * COLUMNS);
        let row = |start: *const T, operand: usize, head, row: u32| {
            head_of(start, strides[operand], job.batch, head).wrapping_add(row as usize * strides[operand][2])
        };
        let (mut greatest, mut total, mut sums, seen) = (f32::MIN, 0.0, [0.0; COLUMNS], shape.seen_by(query));
        for first in (0..seen.div_ceil(32)).map(|tile| 32 * tile) {
            let (rows, mut score) =
                ([row(q, 0, job.head, query), row(k, 1, job.key_head, (first + lane).min(seen - 1))], 0.0);
            for column in (0..4 * COLUMNS).map(|pack| 8 * pack) {
                unroll(2);
                // SAFETY: both rows exist, and are aligned.
                let [q, k]: [[T; 8]; 2] = rows.map(|row| unsafe { pack::load(row.add(column)) });
                score = (0..8).fold(score, |score, i| score + q[i].wide() * k[i].wide());
            }
            let score = if first + lane < seen { score * shape.log2_scale } else { f32::NEG_INFINITY };
            let next = warp::reduce(score, f32::max).max(greatest);
            let (weight, shrink) = (fast::exp2(score - next), fast::exp2(greatest - next));
            (greatest, total, sums) = (next, total * shrink + weight, sums.map(|sum| sum * shrink));
            for key in 0..(seen - first).min(32) {
                unroll(4);
                // SAFETY: the row exists, and is aligned.
                let values: [T; COLUMNS] = unsafe { pack::load(row(v, 2, job.key_head, first + key).add(own)) };
                let weight = warp::shuffle(weight, Source::Lane(key));
                sums = core::array::from_fn(|i| sums[i] + weight * values[i].wide());
            }
        }
        let (total, to) = (warp::reduce(total, |a, b| a + b), shape.result(result, job, 32 * COLUMNS));
        // SAFETY: the result has this row, in which each lane has its own aligned place.
        unsafe { pack::store(to.add(query as usize * 32 * COLUMNS + own), sums.map(|sum| T::narrow(sum / total))) };
    }
}
