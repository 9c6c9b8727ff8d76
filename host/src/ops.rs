//! The built-in ops, one module and one cargo feature for each family of kernels.

// A build with only some families needs only some of what they share.
#![cfg_attr(not(feature = "ops"), allow(dead_code, unused_imports, unused_macros))]

#[cfg(feature = "array")]
pub(crate) mod arrays;
#[cfg(feature = "attention")]
pub mod attention;
#[cfg(feature = "lessons")]
pub mod lesson;
pub mod matrix;
#[cfg(feature = "nbody")]
pub mod nbody;
#[cfg(feature = "random")]
pub mod random;
#[cfg(feature = "raytrace")]
pub mod raytrace;
#[cfg(feature = "reduction")]
pub mod reduction;
#[cfg(feature = "select")]
mod select;
#[cfg(feature = "sort")]
mod sort;
#[cfg(feature = "sparse")]
pub mod sparse;
#[cfg(feature = "texture")]
pub mod texture;
#[cfg(feature = "vector")]
pub mod vector;

use crate::Program;
use crate::op::{DType, Op, Scalar};
use crate::parallel::{CPU_CHUNK, in_chunks};

pub(crate) static KERNELS: Program = crate::include_kernels!();

/// Every built-in op of the families that are compiled, by family.
pub fn built_in() -> Vec<Op> {
    let families: Vec<Vec<Op>> = vec![
        #[cfg(feature = "vector")]
        vec![vector::describe_add(), vector::describe_mul(), vector::describe_axpy()],
        #[cfg(feature = "matrix")]
        vec![matrix::add::describe(), matrix::transpose::describe()],
        #[cfg(feature = "matmul")]
        vec![
            matrix::matmul::describe::matmul(),
            matrix::matmul::describe::describe(matrix::Precision::Tf32),
            matrix::matmul::describe::describe(matrix::Precision::Split),
        ],
        #[cfg(feature = "matmul")]
        matrix::matmul::describe::fused::all(),
        #[cfg(feature = "matrix")]
        vec![matrix::matvec::describe()],
        #[cfg(feature = "attention")]
        attention::describe::all(),
        #[cfg(feature = "reduction")]
        vec![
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
        ],
        #[cfg(feature = "reduction")]
        arrays::describe::scans().into(),
        #[cfg(feature = "array")]
        arrays::describe::copies().into(),
        #[cfg(feature = "reduction")]
        arrays::describe::folds().into(),
        #[cfg(feature = "reduction")]
        arrays::describe::norms().into(),
        #[cfg(feature = "select")]
        select::describe::all(),
        #[cfg(feature = "sort")]
        sort::describe::all(),
        #[cfg(feature = "sparse")]
        vec![sparse::describe::product()],
        #[cfg(feature = "random")]
        random::describe::all(),
        #[cfg(feature = "raytrace")]
        vec![raytrace::flat::describe(), raytrace::lit::describe()],
        #[cfg(feature = "raytrace")]
        raytrace::queries::describe::all(),
        #[cfg(feature = "texture")]
        vec![
            texture::heat::describe(),
            texture::resample::describe_resize(),
            texture::resample::describe_rotate(),
            texture::resample::describe_warp(),
            texture::planes::describe::describe(),
            texture::sample::describe::describe(),
            texture::color::describe(),
            texture::volume::describe(),
        ],
        #[cfg(feature = "nbody")]
        vec![nbody::describe()],
    ];
    families.into_iter().flatten().collect()
}

/// An element type of the built-in ops: `f32`, `f64`, `i32`, `u32` or `i64`.
pub trait Element: warpsmith_device::Element<Sum: Scalar> + Scalar {}
impl<T: warpsmith_device::Element<Sum: Scalar> + Scalar> Element for T {}

/// `f32` or `f64`.
pub trait Float: Element + warpsmith_kernels::float::Float {}
impl Float for f32 {}
impl Float for f64 {}

const ELEMENTS: [DType; 5] = [DType::F32, DType::F64, DType::I32, DType::U32, DType::I64];

const WITH_HALVES: [DType; 7] = [DType::F32, DType::F64, DType::I32, DType::U32, DType::I64, DType::Bf16, DType::F16];

/// The quick size of an op on vectors: in `f32`, each is still larger than an H100's L2 cache.
const QUICK_LEN: usize = 1 << 24;

/// The peer of an op that a Rust programmer would write in a line or two.
const ITERATORS: &str = "iterators";

/// Turns `case::<T>(stream, problem)` into a function that picks `T` by the problem's type. Other types may have a
/// function of their own.
macro_rules! for_elements {
    ($case:ident) => {
        for_elements!($case, |_, problem: $crate::op::Problem| Err($crate::Error::Invalid(format!(
            "the op has no {} form",
            problem.dtype
        ))))
    };
    ($case:ident, $otherwise:expr) => {
        |stream, problem| match problem.dtype {
            $crate::op::DType::F32 => $case::<f32>(stream, problem),
            $crate::op::DType::F64 => $case::<f64>(stream, problem),
            $crate::op::DType::I32 => $case::<i32>(stream, problem),
            $crate::op::DType::U32 => $case::<u32>(stream, problem),
            $crate::op::DType::I64 => $case::<i64>(stream, problem),
            _ => $otherwise(stream, problem),
        }
    };
}
use for_elements;
