use warpsmith::array::{Array, ArrayView};
use warpsmith::{Program, Result, Stream};
use warpsmith_python::export;

/// The code that runs on the GPU.
mod kernels {
    use warpsmith_device::prelude::*;

    map! {
        pub fn blend(a: f32, b: f32; weight: f32) -> f32 { a + weight * (b - a) }
    }
}

static KERNELS: Program = warpsmith::include_kernels!();

warpsmith_python::module!(@@module@@);

/// Mixes two arrays: all `a` at a `weight` of 0, and all `b` at 1.
#[export]
fn blend(stream: &Stream, a: ArrayView<f32>, b: ArrayView<f32>, weight: f32) -> Result<Array<f32>> {
    let mut mixed = stream.array(a.shape())?;
    KERNELS.run::<kernels::blend>(stream, (a, b, weight, &mut mixed))?;
    Ok(mixed)
}
