//! The references of the built-in products with an epilogue. A size is M×N×K.

use super::REFERENCE_BUDGET;
use crate::array::{ArrayView, ArrayViewMut};
use crate::matrix::{Activation, Narrow, Precision, linear, matmul_scaled, matmul_wide};
use crate::op::sums::{sum_and_squares, sum_tolerance};
use crate::op::{Case, DType, Expected, Input, Op, Problem, Scalar, Storage, Work};
use crate::pattern::Planner;
use crate::{Device, Error, Order, Result, Stream, ViewMut};
use half::{bf16, f16};
use warpsmith_device::pattern::{Kernels, Pattern};
use warpsmith_device::real::{Real, e4m3};
use warpsmith_device::tensor::format::Multiplicand;
use warpsmith_kernels::matrix::product::epilogues as own;

type Form = (DType, fn() -> Kernels, fn(&Stream, Problem) -> Result<Case>);

pub(crate) fn all() -> Vec<Op> {
    macro_rules! forms {
        ($function:ident, $case:ident: $($type:ty),*) => {
            &[$((<$type>::DTYPE, own::$function::<$type>::kernels, $case::<$type>)),*]
        };
    }
    vec![
        describe("linear", forms!(linear, linear_case: bf16, f16, f32)),
        describe("matmul-wide", forms!(unrounded, wide_case: bf16, f16, i8)),
        describe("matmul-e4m3", forms!(scaled, scaled_case: bf16, f16, f32)),
    ]
}

fn describe(name: &'static str, forms: &'static [Form]) -> Op {
    let form = move |dtype| forms.iter().find(|form| form.0 == dtype);
    let variants =
        move |device: &Device, dtype| form(dtype).map_or(Vec::new(), |it| Precision::Full.variants(device, &it.1()));
    let cases = move |stream: &Stream, problem: Problem| {
        form(problem.dtype).ok_or_else(|| Error::Invalid(format!("{name} has no {} form", problem.dtype)))?.2(
            stream, problem,
        )
    };
    Op::new(name, variants, cases)
        .with_family("matrix")
        .with_dtypes(Vec::from_iter(forms.iter().map(|form| form.0)))
        .with_storages([Storage::Packed, Storage::Offset, Storage::ColumnMajor])
        .with_awkward_sizes([[0, 3, 2], [3, 2, 0], [33, 17, 5], [68, 264, 72]])
        .with_usual_sizes([128, 128, 128], [4096, 4096, 4096])
        .with_quick_size([2048, 2048, 2048])
}

/// A sum of products, and how far from it one in `f32` may be if each product may be off by that `share`.
fn sum_of(k: usize, share: f64, term: &dyn Fn(usize) -> f64) -> (f64, f64) {
    let (sum, squares) = sum_and_squares((0..k).map(term));
    (sum, sum_tolerance::<f32>(k, squares) + 4.0 * share * squares.sqrt())
}

/// With the error of rounding to `T`, which near zero is a subnormal `f16`'s step.
fn rounded<T: Scalar>(value: f64, error: f64) -> Expected<T> {
    Expected::Within(value, error + T::EPSILON / 2.0 * value.abs().max(f16::MIN_POSITIVE.to_f64()))
}

/// The case of a product whose factors have so many bytes in an element.
fn case<T: Scalar>(
    stream: &Stream,
    (problem, bytes): (Problem, usize),
    run: impl Fn(&Stream, ArrayViewMut<'_, T>) -> Result<()> + Send + 'static,
    expected: impl Fn(usize, usize) -> Expected<T> + Send + Sync + 'static,
) -> Result<Case> {
    let [m, n, k] = problem.size.extents()?;
    let len = m.saturating_mul(n);
    let work =
        Work::new(len.saturating_mul(size_of::<T>()).saturating_add((m + n) * k * bytes), len.saturating_mul(2 * k));
    let run = move |stream: &Stream, c: ViewMut<'_, T>| run(stream, c.matrix(m, n)?.into());
    let case = Case::new(stream, problem, (len, work), run, move |i| expected(i / n, i % n))?;
    Ok(case.with_sampling((REFERENCE_BUDGET / k.max(1)).max(1024)))
}

/// A, and the transpose of B. When packed, both run along K, as a layer's inputs and weights do.
fn factors<T: Scalar>(stream: &Stream, problem: Problem) -> Result<([Input<T>; 2], usize)> {
    let [m, n, k] = problem.size.extents()?;
    Ok(([problem.matrix(stream, 1, m, k)?, problem.matrix(stream, 2, n, k)?], k))
}

fn linear_case<T: Real<Wide = f32> + Multiplicand<Sum = f32> + Scalar>(
    stream: &Stream,
    problem: Problem,
) -> Result<Case> {
    let (([a, b], k), [_, n, _]) = (factors::<T>(stream, problem)?, problem.size.extents()?);
    let bias = problem.vector::<T>(stream, 3, n)?;
    let inputs = [a.clone(), b.clone(), bias.clone()];
    let run = move |stream: &Stream, c: ArrayViewMut<'_, T>| {
        let [a, b, bias] = &inputs;
        linear(stream, a.matrix(), b.matrix().transposed(), bias.view(), Activation::Gelu, c)
    };
    case(stream, (problem, size_of::<T>()), run, move |row, column| {
        let (sum, error) = sum_of(k, 0.0, &|i| a.at(row, i).to_f64() * b.at(column, i).to_f64());
        let x = sum + bias.values()[column].to_f64();
        let gelu = x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0;
        // GELU's slope is at most 1.13, and its own arithmetic costs a few roundings.
        rounded(gelu, 1.13 * error + 4.0 * f32::EPSILON as f64 * x.abs())
    })
}

fn wide_case<T: Narrow<Sum: Scalar>>(stream: &Stream, problem: Problem) -> Result<Case> {
    let ([a, b], k) = factors::<T>(stream, problem)?;
    let [left, right] = [a.clone(), b.clone()];
    let run = move |stream: &Stream, c: ArrayViewMut<'_, _>| {
        matmul_wide(stream, left.matrix(), right.matrix().transposed(), c)
    };
    case(stream, (problem, size_of::<T>()), run, move |row, column| {
        let (sum, error) = sum_of(k, 0.0, &|i| a.at(row, i).to_f64() * b.at(column, i).to_f64());
        if T::DTYPE.is_float() { rounded(sum, error) } else { Expected::Within((sum as i64 as i32).into(), 0.0) }
    })
}

/// The factors are random floats from −1 to 1, rounded.
fn scaled_case<T: Real<Wide = f32> + Scalar>(stream: &Stream, problem: Problem) -> Result<Case> {
    let (([a, b], k), [m, n, _]) = (factors::<f16>(stream, problem)?, problem.size.extents()?);
    let narrow = |value: f16| e4m3::from_f32(value.to_f32());
    let upload = |input: &Input<f16>| {
        let before = std::iter::repeat_n(e4m3(0), problem.offset());
        let buffer = stream.upload(&Vec::from_iter(before.chain(input.values().iter().copied().map(narrow))))?;
        Ok::<_, Error>((buffer, input.matrix().shape(), input.matrix().order(), input.matrix().into_parts().1.stride))
    };
    let (stored, scales) =
        ([upload(&a)?, upload(&b)?], [problem.vector::<f32>(stream, 3, m)?, problem.vector(stream, 4, n)?]);
    let on_device = scales.clone();
    let run = move |stream: &Stream, c: ArrayViewMut<'_, T>| {
        let matrix = |index: usize| {
            let (buffer, shape, order, stride): &(crate::Buffer<e4m3>, _, Order, _) = &stored[index];
            buffer.slice(problem.offset()..)?.strided_matrix(*shape, *order, *stride)
        };
        let by_row = ArrayView::from(on_device[0].view()).reshape(&[m, 1])?;
        matmul_scaled(stream, (matrix(0)?, by_row), (matrix(1)?.transposed(), on_device[1].view()), c)
    };
    case(stream, (problem, 1), run, move |row, column| {
        let at = |input: &Input<f16>, line, i| f64::from(narrow(input.at(line, i)).to_f32());
        // The tensor cores keep 14 bits of a running total, which is a few times the size of a product.
        let (sum, error) = sum_of(k, 2f64.powi(-11), &|i| at(&a, row, i) * at(&b, column, i));
        let scale = f64::from(scales[0].values()[row]) * f64::from(scales[1].values()[column]);
        rounded(sum * scale, error * scale.abs())
    })
}
