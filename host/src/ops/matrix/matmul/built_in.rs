//! The built-in products with an epilogue.

use crate::array::{ArrayView, ArrayViewMut};
use crate::op::{DType, Scalar};
use crate::ops::KERNELS;
use crate::pattern::{Call, Operands};
use crate::{Result, Stream};
use warpsmith_device::pattern::{Kernels, Pattern};
use warpsmith_device::real::{Real, e4m3};
use warpsmith_device::tensor::format::Multiplicand;
use warpsmith_kernels::matrix::product::epilogues;

/// What [`linear`] applies to each element last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// Nothing.
    None,
    /// `max(x, 0)`.
    Relu,
    /// `x · (1 + tanh(√(2/π) · (x + 0.044715 x³))) / 2`, as in cuBLASLt and PyTorch's `approximate="tanh"`.
    Gelu,
}

/// Queues `c = activation(a · b + bias)` in `bf16`, `f16` or `f32`, rounded once. The bias is broadcast against `c`.
pub fn linear<'a, T: Real<Wide = f32> + Multiplicand<Sum = f32> + Scalar>(
    stream: &Stream,
    a: impl Into<ArrayView<'a, T>>,
    b: impl Into<ArrayView<'a, T>>,
    bias: impl Into<ArrayView<'a, T>>,
    activation: Activation,
    c: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    let activation = match activation {
        Activation::None => 0,
        Activation::Relu => epilogues::RELU,
        Activation::Gelu => epilogues::GELU,
    };
    run::<epilogues::linear<T>>(stream, ("linear", T::DTYPE), (a.into(), b.into(), bias.into(), activation, c.into()))
}

/// A type that [`matmul_wide`] takes: `bf16`, `f16` or `i8`.
pub trait Narrow: Multiplicand + Scalar {}
impl Narrow for half::bf16 {}
impl Narrow for half::f16 {}
impl Narrow for i8 {}

/// Queues `c = a · b` with its sums unrounded: `f32` from `bf16` or `f16`, and a wrapping `i32` from `i8`.
pub fn matmul_wide<'a, T: Narrow>(
    stream: &Stream,
    a: impl Into<ArrayView<'a, T>>,
    b: impl Into<ArrayView<'a, T>>,
    c: impl Into<ArrayViewMut<'a, T::Sum>>,
) -> Result<()> {
    run::<epilogues::unrounded<T>>(stream, ("matmul-wide", T::DTYPE), (a.into(), b.into(), c.into()))
}

/// Queues `c = a_scale · b_scale · (a · b)` for `e4m3` factors, into `bf16`, `f16` or `f32`.
///
/// The scales are broadcast against `c`. So one of no axes is for a whole factor, an M×1 for each row of `a`, and a vector
/// of N for each column of `b`. It is fastest if `a` is row-major and `b` column-major, as the transpose of a layer's
/// weights is.
pub fn matmul_scaled<'a, T: Real<Wide = f32> + Scalar>(
    stream: &Stream,
    (a, a_scale): (impl Into<ArrayView<'a, e4m3>>, impl Into<ArrayView<'a, f32>>),
    (b, b_scale): (impl Into<ArrayView<'a, e4m3>>, impl Into<ArrayView<'a, f32>>),
    c: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    let arguments = (a.into(), b.into(), a_scale.into(), b_scale.into(), c.into());
    run::<epilogues::scaled<T>>(stream, ("matmul-e4m3", T::DTYPE), arguments)
}

/// As `Program::run`, but filed for tuning under the `op`.
fn run<'a, P: Pattern>(stream: &Stream, op: (&str, DType), arguments: impl Operands<'a, P::Parameters>) -> Result<()> {
    let (mut call, kernels): (_, Kernels) = (Call::default(), P::kernels());
    arguments.add_all_to(&mut call);
    call.run_as(&KERNELS, stream, &kernels, op)
}
