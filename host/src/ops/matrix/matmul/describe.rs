//! Matmul's variants, reference and tolerance. A size is M×N×K.

pub(crate) mod fused;

use super::task::Machine;
use super::{Factor, Gemm, Precision, catalogue, textbook};
use crate::op::sums::{sum_and_squares, sum_tolerance};
use crate::op::{Case, DType, Expected, Input, Op, Problem, Storage, Variant, Work};
use crate::ops::in_chunks;
use crate::{Device, Error, Result, Stream};
use half::{bf16, f16};
use warpsmith_device::Number;

/// The multiply-adds that the reference may take. Beyond that, a sample of the output is compared.
const REFERENCE_BUDGET: usize = 1 << 27;

pub(crate) fn matmul() -> Op {
    describe(Precision::Full).with_dtypes([
        DType::F32,
        DType::F64,
        DType::F16,
        DType::Bf16,
        DType::I32,
        DType::U32,
        DType::I64,
    ])
}

/// The op for one precision. Each has a name of its own, since each has its own tolerance and its own best kernels.
pub(crate) fn describe(precision: Precision) -> Op {
    let cases = move |stream: &Stream, problem: Problem| match problem.dtype {
        DType::F32 => case::<f32>(stream, problem, precision),
        DType::F64 => case::<f64>(stream, problem, precision),
        DType::F16 => case::<f16>(stream, problem, precision),
        DType::Bf16 => case::<bf16>(stream, problem, precision),
        DType::I32 => case::<i32>(stream, problem, precision),
        DType::U32 => case::<u32>(stream, problem, precision),
        DType::I64 => case::<i64>(stream, problem, precision),
        other => Err(Error::Invalid(format!("matmul has no {other} form"))),
    };
    let variants = move |device: &Device, dtype| {
        // The kernels that only stand in for this precision are listed under their own.
        let mut kernels = catalogue::kernels(Machine::of(device), dtype, precision).peekable();
        let listed = kernels.peek().map_or(Precision::Full, |kernel| kernel.precision);
        let kernels = kernels.filter(|kernel| kernel.precision == listed);
        let mut variants: Vec<_> = kernels.map(|kernel| Variant::new(kernel.config.clone())).collect();
        if listed == Precision::Full {
            variants.extend(textbook::variants(dtype));
        }
        variants
    };
    Op::new(precision.op(), variants, cases)
        .with_family("matrix")
        .with_storages([Storage::Packed, Storage::Offset, Storage::ColumnMajor])
        .with_awkward_sizes([[0, 3, 2], [3, 2, 0], [1, 1, 1], [33, 17, 5], [5, 7, 70], [68, 72, 24]])
        .with_usual_sizes([128, 128, 128], [2048, 2048, 2048])
}

fn case<T: Factor>(stream: &Stream, problem: Problem, precision: Precision) -> Result<Case> {
    let [m, n, k] = problem.size.extents()?;
    let inputs = [problem.matrix::<T>(stream, 1, m, k)?, problem.matrix(stream, 2, k, n)?];
    let ([a, b], reference) = (inputs.clone(), inputs.clone());
    let len = m.saturating_mul(n);
    let work = Work::new((len.saturating_add((m + n) * k)).saturating_mul(size_of::<T>()), len.saturating_mul(2 * k));
    let case = Case::new(
        stream,
        problem,
        (len, work),
        move |stream, c| Gemm { precision, ..Gemm::new() }.run(stream, a.matrix(), b.matrix(), c.matrix(m, n)?),
        move |i| precision.expected((0..k).map(|k| (reference[0].at(i / n, k), reference[1].at(k, i % n)))),
    )?;
    let case = case.with_sampling((REFERENCE_BUDGET / k.max(1)).max(1024));
    Ok(case.with_cpu(move |c| in_chunks(c, n, &|first, row| multiply_row(&inputs, first / n, k, row))))
}

impl Precision {
    /// What the sum of the products of `pairs` should be.
    #[doc(hidden)]
    pub fn expected<T: Factor>(self, pairs: impl ExactSizeIterator<Item = (T, T)>) -> Expected<T> {
        let k = pairs.len();
        if T::EPSILON == 0.0 {
            return Expected::Exactly(T::narrow(
                pairs.fold(Number::ZERO, |total, (a, b)| a.widen().times_plus(b.widen(), total)),
            ));
        }
        let (total, squares) = sum_and_squares(pairs.map(|(a, b)| a.to_f64() * b.to_f64()));
        // The result is rounded once more, which near zero costs `f16` a subnormal's step.
        let last_rounding = T::EPSILON / 2.0 * f64::max(total.abs(), f16::MIN_POSITIVE.to_f64());
        // The products' errors are independent. Four times the largest is over ten standard deviations of their sum.
        let products = 4.0 * self.product_error() * squares.sqrt();
        Expected::Within(total, products + sum_tolerance::<T::Total>(k, squares) + last_rounding)
    }
}

/// The CPU's form of one row of C: with k outside, the inner loop runs along rows and vectorises.
fn multiply_row<T: Factor>([a, b]: &[Input<T>; 2], row: usize, k: usize, c: &mut [T]) {
    let mut totals = vec![T::Total::ZERO; c.len()];
    for k in 0..k {
        let a = a.at(row, k).widen();
        totals
            .iter_mut()
            .enumerate()
            .for_each(|(column, total)| *total = a.times_plus(b.at(k, column).widen(), *total));
    }
    c.iter_mut().zip(totals).for_each(|(c, total)| *c = T::narrow(total));
}
