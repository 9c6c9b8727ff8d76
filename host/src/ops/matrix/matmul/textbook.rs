//! The two matmuls that every course teaches, as variants to compare with.

use super::Factor;
use super::launch::{Finish, Operands};
use crate::op::{DType, Variant};
use crate::ops::KERNELS;
use crate::ops::matrix::blocks_2d;
use crate::{Config, Dim3, Launch, Result, Stream};
use warpsmith_kernels::matrix::matmul::Shape;
use warpsmith_kernels::matrix::matmul::textbook::{matmul_textbook, matmul_tiled};

/// The one that takes any product at all, one with no K included.
pub(super) fn config() -> Config {
    Config::new("textbook", (32, 8))
}

pub(super) fn variants(dtype: DType) -> [Variant; 2] {
    let sides: &[u32] = if dtype == DType::F32 { &[8, 16, 32] } else { &[16] };
    let tiled = Variant::new(Config::new("tiled", (16, 16))).with_blocks(sides.iter().map(|&side| (side, side)), &[1]);
    [tiled, Variant::new(config()).with_blocks(blocks_2d(), &[1])]
}

pub(super) fn launch<T: Factor>(
    stream: &Stream,
    config: &Config,
    (shape, scales): (Shape, [T::Total; 2]),
    Operands { a, b, finish }: &mut Operands<'_>,
) -> Result<()> {
    let Finish::Blend { c, .. } = finish else { return Err(config.unsupported()) };
    let kernel = match (&*config.variant, config.block, config.items) {
        ("textbook", Dim3 { z: 1, .. }, 1) => matmul_textbook::<T>(),
        ("tiled", Dim3 { x: 8, y: 8, z: 1 }, 1) => matmul_tiled::<T, 8>(),
        ("tiled", Dim3 { x: 16, y: 16, z: 1 }, 1) => matmul_tiled::<T, 16>(),
        ("tiled", Dim3 { x: 32, y: 32, z: 1 }, 1) => matmul_tiled::<T, 32>(),
        _ => return Err(config.unsupported()),
    };
    let arguments = (a.cast::<T>()?, b.cast::<T>()?, c.view_mut().cast::<T>()?, shape, scales);
    // SAFETY: the views hold the shape, and each element of C has one thread.
    unsafe { KERNELS.launch(stream, kernel, Launch::covering(shape.n, shape.m, config.block), arguments) }
}
