//! Tries `blend` in many blocks and grids, and explains the ranking. Only a GPU gives timings.

use warpsmith::{Device, Result, op::random, tune::Tuner};

fn main() -> Result<()> {
    let device = Device::gpu_or_simulated()?;
    let (stream, len) = (device.stream()?, if device.is_simulated() { 1 << 14 } else { 1 << 26 });
    let (a, b, mut mixed) = (stream.upload(&random(1, len))?, stream.upload(&random(2, len))?, stream.alloc(len)?);
    let op = ops::KERNELS.describe_run::<kernels::blend>(&stream, (&a, &b, 0.25, &mut mixed), 0.0)?;
    println!("{}", Tuner::new(&op).run(&device)?.table());
    Ok(())
}
