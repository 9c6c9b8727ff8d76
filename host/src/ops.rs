//! The built-in ops, one module for each family of kernels.

pub mod lesson;
pub mod matrix;
pub mod nbody;
pub mod raytrace;
pub mod reduction;
pub mod texture;
pub mod vector;

use crate::Program;
use crate::op::{DType, Op, Scalar};
use rayon::prelude::*;

pub(crate) static KERNELS: Program = crate::include_kernels!();

/// Every built-in op, by family.
pub fn built_in() -> Vec<Op> {
    vec![
        vector::describe_add(),
        vector::describe_mul(),
        vector::describe_axpy(),
        matrix::add::describe(),
        matrix::transpose::describe(),
        matrix::matmul::describe::matmul(),
        matrix::matmul::describe::describe(matrix::Precision::Tf32),
        matrix::matmul::describe::describe(matrix::Precision::Split),
        matrix::matvec::describe(),
        reduction::describe::sum(),
        reduction::describe::dot(),
        reduction::describe::min(),
        reduction::describe::max(),
        reduction::describe::argmax(),
        reduction::scan::describe::<false>(),
        reduction::scan::describe::<true>(),
        reduction::histogram::describe(),
        reduction::axis::describe::<false>(),
        reduction::axis::describe::<true>(),
        raytrace::flat::describe(),
        raytrace::lit::describe(),
        texture::heat::describe(),
        texture::resample::describe_resize(),
        texture::resample::describe_rotate(),
        texture::color::describe(),
        texture::volume::describe(),
        nbody::describe(),
    ]
}

/// An element type of the built-in ops: `f32`, `f64`, `i32`, `u32` or `i64`.
pub trait Element: warpsmith_device::Element<Sum: Scalar> + Scalar {}
impl<T: warpsmith_device::Element<Sum: Scalar> + Scalar> Element for T {}

/// `f32` or `f64`.
pub trait Float: Element + warpsmith_kernels::float::Float {}
impl Float for f32 {}
impl Float for f64 {}

const ELEMENTS: [DType; 5] = [DType::F32, DType::F64, DType::I32, DType::U32, DType::I64];

/// Turns `case::<T>(stream, problem)` into a function that picks `T` by the problem's type.
macro_rules! for_elements {
    ($case:ident) => {
        |stream, problem| match problem.dtype {
            $crate::op::DType::F32 => $case::<f32>(stream, problem),
            $crate::op::DType::F64 => $case::<f64>(stream, problem),
            $crate::op::DType::I32 => $case::<i32>(stream, problem),
            $crate::op::DType::U32 => $case::<u32>(stream, problem),
            $crate::op::DType::I64 => $case::<i64>(stream, problem),
            other => Err($crate::Error::Invalid(format!("the op has no {other} form"))),
        }
    };
}
use for_elements;

/// The most elements that a CPU form gives one thread at a time. Whole chunks let the compiler vectorise.
const CPU_CHUNK: usize = 1 << 14;

/// Runs `fill(first index, chunk)` over `output` on rayon's pool.
fn in_chunks<T: Send>(output: &mut [T], chunk: usize, fill: &(dyn Fn(usize, &mut [T]) + Sync)) {
    let chunk = chunk.max(1);
    output.par_chunks_mut(chunk).enumerate().for_each(|(index, output)| fill(index * chunk, output));
}
