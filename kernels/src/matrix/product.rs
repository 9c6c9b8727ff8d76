//! `C = alpha · A · B + beta · C` in any shape. The host's planner picks one of four kernels:
//!
//! | Kernel | Loads by | Multiplies by | Suits |
//! |---|---|---|---|
//! | [`product_hopper`] | The copy engine | `wgmma` | 16-bit and tf32 operands, and large `f64` ones |
//! | [`product_ampere`] | `cp.async` | `mma.sync` | Any alignment, and `f32` summed in `f64` |
//! | [`registers`] | Threads | The CUDA cores | Integers, and `f32` where `f64` is slow |
//! | [`thin`] | Threads | The CUDA cores | Vectors, and sides of a few elements |
//!
//! Before them, [`pack`] and [`split`] rewrite operands that the copy engine cannot read where they lie. After them,
//! [`matmul_join_parts`] adds up the tiles that several blocks shared.

mod blend;
pub mod epilogues;
pub mod pack;
pub mod registers;
pub mod split;
pub mod thin;

pub use blend::{Arithmetic, Plain};

use blend::Blend;
use half::{bf16, f16};
use warpsmith_device::kernel;
use warpsmith_device::product::ampere::{self, Tiling};
use warpsmith_device::product::hopper::{self, Maps, Ring};
use warpsmith_device::product::{Divisor, Product, join};
use warpsmith_device::tensor::Format;
use warpsmith_device::tensor::format::{Bf16, F16, F64, Split, Tf32, Widened};

/// In tiles `16 · SQUARES` wide.
///
/// # Safety
/// As for [`hopper::run`]. The pointers must hold C and the parts.
#[kernel(
    (F, SQUARES) in [
        (Bf16, 1), (Bf16, 2), (Bf16, 3), (Bf16, 4), (Bf16, 5), (Bf16, 6), (Bf16, 7),
        (Bf16, 8), (Bf16, 9), (Bf16, 10), (Bf16, 12), (Bf16, 14), (Bf16, 16),
        (F16, 1), (F16, 2), (F16, 3), (F16, 4), (F16, 5), (F16, 6), (F16, 7),
        (F16, 8), (F16, 9), (F16, 10), (F16, 12), (F16, 14), (F16, 16),
        (Tf32, 2), (Tf32, 4), (Tf32, 6), (Tf32, 8), (Tf32, 12), (Tf32, 16),
        (Split, 8), (F64, 8), (F64, 6), (F64, 4), (F64, 2), (F64, 1),
    ],
    arch = "sm_90a", max_threads = hopper::resident_threads::<F>(SQUARES), min_blocks = 1,
)]
pub unsafe fn product_hopper<F: Format, const SQUARES: usize>(
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    #[grid_constant] maps: &Maps,
    #[grid_constant] ring: &Ring,
    ranges: *const u32,
) {
    // SAFETY: the caller keeps the same rules.
    unsafe { hopper::run::<F, SQUARES, _>(maps, ring, ranges, &Blend::<F>::new(product, c, parts)) }
}

/// In tiles of `ROWS × COLUMNS` and steps of `DEPTH`.
///
/// # Safety
/// As for [`ampere::run`]. The pointers must hold C and the parts.
#[kernel(
    (F, ROWS, COLUMNS, DEPTH) in [
        (Bf16, 128, 128, 32), (Bf16, 128, 64, 32), (Bf16, 64, 64, 64), (Bf16, 128, 16, 64), (Bf16, 32, 32, 64),
        (F16, 128, 128, 32), (F16, 128, 64, 32), (F16, 64, 64, 64), (F16, 128, 16, 64), (F16, 32, 32, 64),
        (Tf32, 128, 128, 16), (Tf32, 64, 64, 32),
        (Split, 128, 64, 32),
        (F64, 64, 64, 16),
    ],
    arch = "sm_80",
    max_threads = Tiling::of::<F, ROWS, COLUMNS, DEPTH>().threads(),
    min_blocks = Tiling::of::<F, ROWS, COLUMNS, DEPTH>().resident,
)]
pub unsafe fn product_ampere<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32>(
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    a: *const u8,
    b: *const u8,
) {
    // SAFETY: the caller keeps the same rules.
    unsafe { ampere::run::<F, ROWS, COLUMNS, DEPTH, false, _>([a, b], &Blend::<F>::new(product, c, parts)) }
}

/// The same with Hopper's larger `f64` instruction.
///
/// # Safety
/// As for [`product_ampere`].
#[kernel(
    (F, ROWS, COLUMNS, DEPTH) in [
        (F64, 64, 64, 16), (F64, 64, 32, 32),
        (Widened, 64, 64, 32), (Widened, 128, 32, 32), (Widened, 64, 32, 32),
        (Widened, 64, 16, 64), (Widened, 32, 32, 32),
    ],
    arch = "sm_90",
    max_threads = Tiling::of::<F, ROWS, COLUMNS, DEPTH>().threads(),
    min_blocks = Tiling::of::<F, ROWS, COLUMNS, DEPTH>().resident,
    // The widened 64×64 tile spills one register.
    local_memory,
)]
pub unsafe fn product_double<F: Format, const ROWS: u32, const COLUMNS: u32, const DEPTH: u32>(
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    a: *const u8,
    b: *const u8,
) {
    // SAFETY: the caller keeps the same rules.
    unsafe { ampere::run::<F, ROWS, COLUMNS, DEPTH, true, _>([a, b], &Blend::<F>::new(product, c, parts)) }
}

/// Finishes the deal's cut tiles.
///
/// # Safety
/// As for [`join::run`]. The pointers must hold C and the parts.
#[kernel(
    A in [Plain<f32>, Plain<f64>, Plain<bf16>, Plain<f16>, Plain<u32>, Plain<i64>, Widened],
    max_threads = join::THREADS,
)]
pub unsafe fn matmul_join_parts<A: Arithmetic>(
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    columns: Divisor,
) {
    // SAFETY: the caller keeps the same rules.
    unsafe { join::run(&Blend::<A>::new(product, c, parts), columns) }
}
