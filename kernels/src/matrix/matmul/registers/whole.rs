//! A kernel that needs no plan: a block for each whole tile.

use super::{Panel, QUAD, TILINGS, Tiling, first_of, multiply, spread};
use crate::matrix::matmul::{Factor, Shape, Steps, blend};
use core::array::from_fn;
use cuda_std::thread;
use half::{bf16, f16};
use warpsmith_device::{Number, Output, kernel, pack, unroll};

/// Blocks that run together take a band of this many rows of tiles, so that they share operands in the L2 cache.
const BAND: u32 = 8;

/// Multiplies with `TILINGS[TILING]`. Each flag says that the operand's neighbours in memory lie along K.
///
/// # Safety
/// The slices must hold what `shape` describes. Launch a block of `threads()` for each tile of each product, with
/// `shared_totals()` of dynamic shared memory.
#[kernel(
    (T, TILING) in [(f32, 0), (f32, 1), (f32, 2), (f64, 0), (i32, 0), (u32, 0), (i64, 0), (f16, 0), (bf16, 0)],
    A_ALONG_K in [true, false],
    B_ALONG_K in [true, false],
    max_threads = TILINGS[TILING].threads() as u32,
    min_blocks = TILINGS[TILING].resident,
)]
pub unsafe fn matmul_registers<T: Factor, const TILING: usize, const A_ALONG_K: bool, const B_ALONG_K: bool>(
    a: &[T],
    b: &[T],
    c: Output<T>,
    shape: Shape,
    scales: [T::Total; 2],
) {
    let (tiling, rank) = (const { TILINGS[TILING] }, thread::thread_idx_x());
    let (batch, top, left) = tile_of_block(tiling, shape);
    let corner = |elements: &[T], offset| elements.as_ptr().wrapping_add(offset);
    let stride = |Steps { row, column, .. }, by_rows| if by_rows { row } else { column };
    let (a, b) = (corner(a, shape.a.offset(batch, top, 0)), corner(b, shape.b.offset(batch, 0, left)));
    let a = Panel::<T, TILING, 0>::new(a, stride(shape.a, A_ALONG_K), A_ALONG_K, shape.m - top, rank);
    let b = Panel::<T, TILING, 1>::new(b, stride(shape.b, !B_ALONG_K), B_ALONG_K, shape.n - left, rank);
    // SAFETY: the caller vouches for the operands and for the shared memory.
    let totals = unsafe { multiply(a, b, shape.k) };
    let [row, column] = first_of(tiling, rank);
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the totals in registers")]
    for i in 0..tiling.thread[0] {
        unroll(0);
        for quad in 0..tiling.thread[1] / QUAD {
            unroll(0);
            let at = (batch, top + row + spread(0, i), left + column + spread(1, quad * QUAD));
            // SAFETY: the caller vouches for C, and the batch is one of its own.
            unsafe { store(c, shape, scales, at, from_fn(|j| totals[i][quad * QUAD + j])) };
        }
    }
}

/// Blends four neighbouring products into C, as far as they lie within it.
#[inline(always)]
unsafe fn store<T: Factor>(
    c: Output<T>,
    shape: Shape,
    scales: [T::Total; 2],
    (batch, row, column): (usize, usize, usize),
    products: [T::Total; QUAD],
) {
    let at = batch * shape.c.batch + row * shape.c.row + column;
    let whole = column + QUAD <= shape.n && pack::is_aligned::<T, QUAD>(c.as_ptr().wrapping_add(at));
    if row < shape.m && whole && scales[1] == Number::ZERO {
        // SAFETY: the quad is within C, and aligned.
        unsafe { c.set_pack(at, products.map(|product| T::narrow(scales[0].times(product)))) };
    } else if row < shape.m {
        for (j, &product) in products.iter().enumerate() {
            if column + j < shape.n {
                // SAFETY: the element is within C.
                unsafe { c.set_unchecked(at + j, blend(scales, product, || c.get_unchecked(at + j))) };
            }
        }
    }
}

/// This block's product, and the first row and column of its tile.
#[inline(always)]
fn tile_of_block(tiling: Tiling, shape: Shape) -> (usize, usize, usize) {
    let (down, across) =
        (shape.m.div_ceil(tiling.block[0]).max(1) as u32, shape.n.div_ceil(tiling.block[1]).max(1) as u32);
    let divide = |a: u32, b: u32| (a / b.max(1), a % b.max(1));
    let (batch, tile) = divide(thread::block_idx_x(), down * across);
    let (band, within) = divide(tile, across.saturating_mul(BAND));
    let (column, row) = divide(within, BAND.min(down - band * BAND));
    (batch as usize, (band * BAND + row) as usize * tiling.block[0], column as usize * tiling.block[1])
}
