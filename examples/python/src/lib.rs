//! A function and its derivative, as a Python package.

use warpsmith::array::{Array, ArrayView};
use warpsmith::{Program, Result, Stream};
use warpsmith_python::export;

mod kernels {
    use warpsmith_device::prelude::*;

    map! {
        /// `ln(1 + exp(sharpness · x)) / sharpness`, in a form that cannot overflow.
        pub fn softplus(x: f64; sharpness: f64) -> f64 { x.max(0.0) + (-(sharpness * x).abs()).exp().ln_1p() / sharpness }
    }

    map! {
        /// Its derivative, times the gradient of its result.
        pub fn softplus_backward(gradient: f64, x: f64; sharpness: f64) -> f64 { gradient / (1.0 + (-sharpness * x).exp()) }
    }
}

static KERNELS: Program = warpsmith::include_kernels!();

warpsmith_python::module!(softplus);

/// A smooth max(x, 0).
#[export]
fn forward(stream: &Stream, x: ArrayView<f64>, #[default(1.0)] sharpness: f64) -> Result<Array<f64>> {
    assert!(sharpness > 0.0, "the sharpness must be positive");
    let mut y = stream.array(x.shape())?;
    KERNELS.run::<kernels::softplus>(stream, (x, sharpness, &mut y)).map(|()| y)
}

/// The gradient with respect to x, from that with respect to forward(x).
#[export]
fn backward(stream: &Stream, gradient: ArrayView<f64>, x: ArrayView<f64>, sharpness: f64) -> Result<Array<f64>> {
    let mut y = stream.array(x.shape())?;
    KERNELS.run::<kernels::softplus_backward>(stream, (gradient, x, sharpness, &mut y)).map(|()| y)
}
