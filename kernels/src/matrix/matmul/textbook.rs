//! The two matmuls that every course teaches. Each thread computes one element of C.

use super::{Factor, Shape, blend};
use cuda_std::thread;
use half::{bf16, f16};
use warpsmith_device::{Number, Output, block, grid, kernel, shared, unroll};

/// Straight from the definition: two loads from global memory for each multiply-add.
#[kernel(T in [f32, f64, i32, u32, i64, f16, bf16])]
pub fn matmul_textbook<T: Factor>(a: &[T], b: &[T], c: Output<T>, shape: Shape, scales: [T::Total; 2]) {
    for batch in 0..shape.batches {
        for row in grid::rows(shape.m) {
            for column in grid::indices(shape.n) {
                let mut total = T::Total::ZERO;
                for k in 0..shape.k {
                    let (a, b) = (a[shape.a.offset(batch, row, k)], b[shape.b.offset(batch, k, column)]);
                    total = a.widen().times_plus(b.widen(), total);
                }
                let at = shape.c.offset(batch, row, column);
                c.set(at, blend(scales, total, || c.get(at)));
            }
        }
    }
}

/// A square block of `TILE` threads a side stages tiles of A and B in shared memory, where each element is then used
/// `TILE` times. That leaves two shared loads for each multiply-add, which is the limit that register tiles remove.
#[kernel((T, TILE) in [(f32, 8), (f32, 16), (f32, 32), (f64, 16), (i32, 16), (u32, 16), (i64, 16), (f16, 16), (bf16, 16)])]
pub fn matmul_tiled<T: Factor, const TILE: usize>(a: &[T], b: &[T], c: Output<T>, shape: Shape, scales: [T::Total; 2]) {
    let Shape { batches, m, n, k: depth, .. } = shape;
    let (a_tile, b_tile) = (shared![T::Total; TILE * TILE], shared![T::Total; TILE * TILE]);
    let (x, y) = (thread::thread_idx_x() as usize % TILE, thread::thread_idx_y() as usize % TILE);
    // Beyond an edge a tile is filled with zeros, which add nothing.
    let fetch = |from: &[T], inside: bool, index: usize| if inside { from[index].widen() } else { Number::ZERO };

    for batch in 0..batches {
        for row in grid::block_rows(m.div_ceil(TILE)).map(|tile| tile * TILE + y) {
            for column in grid::blocks(n.div_ceil(TILE)).map(|tile| tile * TILE + x) {
                let mut total = T::Total::ZERO;
                for first in grid::Stride::new(0, depth, TILE) {
                    unroll(1);
                    a_tile.set(
                        y * TILE + x,
                        fetch(a, row < m && first + x < depth, shape.a.offset(batch, row, first + x)),
                    );
                    b_tile.set(
                        y * TILE + x,
                        fetch(b, column < n && first + y < depth, shape.b.offset(batch, first + y, column)),
                    );
                    block::sync();
                    for k in 0..TILE {
                        total = a_tile.get(y * TILE + k).times_plus(b_tile.get(k * TILE + x), total);
                    }
                    block::sync();
                }
                if row < m && column < n {
                    let at = shape.c.offset(batch, row, column);
                    c.set(at, blend(scales, total, || c.get(at)));
                }
            }
        }
    }
}
