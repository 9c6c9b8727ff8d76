//! The Laplacian of a volume. The kernel is in `kernels/src/stencil.rs`.

#![forbid(unsafe_code)]

use warpsmith::{Device, Program, Result};

static KERNELS: Program = warpsmith::include_kernels!();

const SIDE: usize = 8;

/// Of x² + y² + z², along the cube's diagonal.
fn laplacian() -> Result<Vec<f32>> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let square = |i: usize| [i / SIDE / SIDE, i / SIDE % SIDE, i % SIDE].map(|x| (x * x) as f32).iter().sum();
    let x = stream.array_from(&Vec::from_iter((0..SIDE.pow(3)).map(square)), &[SIDE; 3])?;
    let mut y = stream.array(x.shape())?;
    KERNELS.run::<kernels::stencil::laplacian>(stream, (&x, &mut y))?;
    Ok(y.to_vec(stream)?.into_iter().step_by(SIDE * SIDE + SIDE + 1).collect())
}

fn main() -> Result<()> {
    laplacian().map(|diagonal| println!("{diagonal:?}"))
}

#[test]
fn it_is_six_but_at_the_faces() {
    assert_eq!(laplacian().unwrap(), [3.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0, -39.0]);
}
