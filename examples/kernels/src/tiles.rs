//! Blocks that work together through shared memory.

use warpsmith_device::prelude::*;

/// Turns each tile in shared memory, so that both the reads and the writes coalesce.
#[kernel(SIDE in [16, 32, 64])]
pub fn transpose<const SIDE: usize>(x: Input<f32, 2>, y: Tiles<f32, SIDE, SIDE>) {
    let mut shared = tile![f32; SIDE, SIDE];
    for out in y {
        let [top, left] = out.corner();
        let turned = shared.fill(&out, |[i, j]| x.get_or([left + i, top + j], 0.0));
        out.fill(|[i, j]| turned.get([j, i]));
    }
}

const DEPTH: usize = 16;

/// `c = a · b`. Each element that comes to shared memory is used `SIDE` times, and the sums stay in registers.
#[kernel(SIDE in [32, 64, 128], min_blocks = 128 / SIDE)]
pub fn matmul<const SIDE: usize>(a: Input<f32, 2>, b: Input<f32, 2>, c: Tiles<f32, SIDE, SIDE>) {
    let (mut a_shared, mut b_shared) = (tile![f32; SIDE, DEPTH], tile![f32; DEPTH, SIDE]);
    for out in c {
        let ([top, left], mut sums) = (out.corner(), out.values(0.0));
        for first in grid::Stride::new(0, a.shape()[1], DEPTH) {
            let a = a_shared.fill(&out, |[i, k]| a.get_or([top + i, first + k], 0.0));
            let b = b_shared.fill(&out, |[k, j]| b.get_or([first + k, left + j], 0.0));
            for k in 0..DEPTH {
                unroll(4);
                sums.update(|[i, j], sum| sum + a.get([i, k]) * b.get([k, j]));
            }
        }
        out.store(sums);
    }
}
