//! A tiled transpose and a tiled matmul, each tuned over its tiles. The kernels are in `kernels/src/tiles.rs`.

#![forbid(unsafe_code)]

use kernels::tiles::{matmul, transpose};
use warpsmith::{Device, Program, Result, op::random, tune::Tuner};

static KERNELS: Program = warpsmith::include_kernels!();

fn main() -> Result<()> {
    let device = Device::gpu_or_simulated()?;
    let (stream, side) = (&device.stream()?, if device.is_simulated() { 128 } else { 4096 });
    let x = stream.array_from(&random(1, side * side), &[side, side])?;
    let mut y = stream.array(x.shape())?;
    for op in [
        KERNELS.describe_run::<transpose<32>>(stream, (&x, &mut y), 0.0)?,
        KERNELS.describe_run::<matmul<64>>(stream, (&x, &x, &mut y), 1e-4)?,
    ] {
        println!("{}\n", Tuner::new(&op).run(&device)?.table());
    }
    Ok(())
}

#[test]
fn tiles_that_overhang_give_the_built_in_results() -> Result<()> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let a = stream.array_from(&Vec::from_iter((0..70 * 37).map(|i| (i % 11) as f32)), &[70, 37])?;
    let (mut turned, mut product) = (stream.array(&[37, 70])?, stream.array(&[70, 70])?);
    KERNELS.run::<transpose<32>>(stream, (&a, &mut turned))?;
    KERNELS.run::<matmul<64>>(stream, (&a, &turned, &mut product))?;
    assert_eq!(turned.to_vec(stream)?, a.view().transposed().to_vec(stream)?);
    assert_eq!(product.to_vec(stream)?, warpsmith::array::matmul(stream, &a, &turned)?.to_vec(stream)?);
    Ok(())
}
