//! Matmul on the CUDA cores: choosing and launching the textbook, shared-tile and register-tile kernels.

use super::{Factor, Product};
use crate::op::{DType, Variant};
use crate::ops::KERNELS;
use crate::ops::matrix::blocks_2d;
use crate::{Config, Device, Dim3, Launch, Result, Stream};
use warpsmith_device::{Kernel, Output};
use warpsmith_kernels::matrix::matmul::Shape;
use warpsmith_kernels::matrix::matmul::registers::{TILINGS, Tiling, matmul_registers};
use warpsmith_kernels::matrix::matmul::textbook::{matmul_textbook, matmul_tiled};

type Matmul<T> = Kernel<(
    &'static [T],
    &'static [T],
    Output<T>,
    Shape,
    [<T as warpsmith_kernels::matrix::matmul::Factor>::Total; 2],
)>;

/// The names of the register-tile variants, in the order of `TILINGS`.
const NAMES: [&str; TILINGS.len()] = ["registers-64x64", "registers-128x64", "registers-128x256"];
/// Their TFLOP/s on an H100 in whole waves. Only the ratios matter.
const RATES: [usize; TILINGS.len()] = [32, 42, 51];

/// The tilings that are compiled for a type.
fn tilings(dtype: DType) -> std::ops::Range<usize> {
    0..if dtype == DType::F32 { TILINGS.len() } else { 1 }
}

fn config(tiling: usize) -> Config {
    let [rows, columns] = TILINGS[tiling].thread;
    Config::new(NAMES[tiling], TILINGS[tiling].threads() as u32).with_items((rows * columns) as u32)
}

fn tiles(tiling: Tiling, shape: Shape) -> usize {
    shape.batches * shape.m.div_ceil(tiling.block[0]) * shape.n.div_ceil(tiling.block[1])
}

/// The tiling with which the busiest multiprocessor finishes first.
pub(super) fn default_config<T: Factor>(device: &Device, shape: Shape) -> Config {
    let time = |&tiling: &usize| {
        let most_tiles = tiles(TILINGS[tiling], shape).div_ceil(device.properties().multiprocessors as usize);
        most_tiles.saturating_mul(TILINGS[tiling].block.iter().product()) / RATES[tiling]
    };
    config(tilings(T::DTYPE).min_by_key(time).unwrap_or(0))
}

pub(super) fn variants(dtype: DType) -> Vec<Variant> {
    let sides: &[u32] = if dtype == DType::F32 { &[8, 16, 32] } else { &[16] };
    let tiled = Variant::new(Config::new("tiled", (16, 16))).with_blocks(sides.iter().map(|&side| (side, side)), &[1]);
    let textbook = Variant::new(Config::new("textbook", (32, 8))).with_blocks(blocks_2d(), &[1]);
    tilings(dtype).rev().map(|tiling| Variant::new(config(tiling))).chain([tiled, textbook]).collect()
}

pub(super) fn launch<T: Factor>(stream: &Stream, config: &Config, product: &mut Product<'_, T>) -> Result<()> {
    let shape = product.shape;
    let an_element_each = Launch::covering(shape.n, shape.m, config.block);
    let (kernel, launch) = match (&*config.variant, config.block, config.items) {
        ("textbook", Dim3 { z: 1, .. }, 1) => (matmul_textbook::<T>(), an_element_each),
        ("tiled", Dim3 { x: 8, y: 8, z: 1 }, 1) => (matmul_tiled::<T, 8>(), an_element_each),
        ("tiled", Dim3 { x: 16, y: 16, z: 1 }, 1) => (matmul_tiled::<T, 16>(), an_element_each),
        ("tiled", Dim3 { x: 32, y: 32, z: 1 }, 1) => (matmul_tiled::<T, 32>(), an_element_each),
        _ => {
            let index = tilings(T::DTYPE)
                .find(|&tiling| self::config(tiling) == *config)
                .ok_or_else(|| config.unsupported())?;
            let kernels = [register_kernel::<T, 0>, register_kernel::<T, 1>, register_kernel::<T, 2>];
            // A number too large for the grid is refused by the launch.
            let blocks = u32::try_from(tiles(TILINGS[index], shape)).unwrap_or(u32::MAX);
            let shared = TILINGS[index].shared_totals() * size_of::<T::Total>();
            (kernels[index](shape), Launch::new(blocks, config.block).shared(shared))
        }
    };
    // SAFETY: a `Product`'s views hold its shape, and each kernel has the launch that it asks for.
    unsafe {
        KERNELS.launch(stream, kernel, launch, (product.a, product.b, product.c.view_mut(), shape, product.scales))
    }
}

fn register_kernel<T: Factor, const TILING: usize>(shape: Shape) -> Matmul<T> {
    match (shape.a.column == 1, shape.b.column != 1) {
        (true, true) => matmul_registers::<T, TILING, true, true>(),
        (true, false) => matmul_registers::<T, TILING, true, false>(),
        (false, true) => matmul_registers::<T, TILING, false, true>(),
        (false, false) => matmul_registers::<T, TILING, false, false>(),
    }
}
