//! A matrix product with SwiGLU fused into it. The function is in `kernels/src/epilogue.rs`.

#![forbid(unsafe_code)]

use half::bf16;
use kernels::epilogue::swiglu;
use warpsmith::{Device, Program, Result, Stream};

static KERNELS: Program = warpsmith::include_kernels!();

fn gated(stream: &Stream) -> Result<Vec<bf16>> {
    let x = stream.array_from(&[1.0, 2.0, 0.0, -1.0].map(bf16::from_f32), &[2, 2])?;
    let weights = stream.array_from(&[1.0, 3.0, 0.5, -2.0].map(bf16::from_f32), &[2, 2])?;
    let mut y = stream.array(&[2, 1])?;
    KERNELS.run::<swiglu>(stream, (&x, &weights, &mut y))?;
    y.to_vec(stream)
}

fn main() -> Result<()> {
    println!("{:?}", gated(&Device::gpu_or_simulated()?.stream()?)?);
    Ok(())
}

#[test]
fn the_result_is_the_function_of_each_pair_of_sums() -> Result<()> {
    assert_eq!(gated(&Device::gpu_or_simulated()?.stream()?)?, [[2.0, -1.0], [-0.5, 2.0]].map(swiglu));
    Ok(())
}
