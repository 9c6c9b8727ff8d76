//! The reductions' references. Each runs along the last axis.

use super::{Output, case, in_family};
use crate::op::sums::{sum_and_squares, sum_tolerance};
use crate::op::{Case, DType, Expected, Op, Problem, Sample, Scalar, Value, with_scalar};
use crate::ops::arrays::folds::Fold;
use crate::pattern::reduce_variants;
use crate::{Result, Stream};

pub(crate) fn folds() -> [Op; 3] {
    [Fold::Mean, Fold::Var, Fold::Argmin].map(|fold| {
        let op = Op::new(
            fold.name(),
            |device, _| reduce_variants(device, 0),
            move |stream, problem| fold_case(stream, problem, fold),
        );
        in_family(op, &[DType::F32, DType::F64, DType::Bf16, DType::F16])
    })
}

/// For a float.
pub(crate) fn fold_case(stream: &Stream, problem: Problem, fold: Fold) -> Result<Case> {
    let (&len, kept) = problem.size.as_slice().split_last().expect("a size has an extent");
    let run = move |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| fold.run(stream, &[x.view()], &(-1).into(), to);
    let (dtype, epsilon) = (problem.dtype, with_scalar!(problem.dtype, T => <T as Scalar>::EPSILON));
    // The sum's own errors, and then one rounding, which may be to a subnormal `f16`.
    let within = move |value: f64, squares, divisor: f64| {
        let sum =
            if dtype == DType::F64 { sum_tolerance::<f64>(len, squares) } else { sum_tolerance::<f32>(len, squares) };
        Expected::Within(value, sum / divisor + epsilon * value.abs().max(if dtype == DType::F16 { 1e-4 } else { 0.0 }))
    };
    case(stream, problem, (fold.types(dtype).1, kept), run, move |[x], line| {
        let values = || (line * len..(line + 1) * len).map(|index| x.at(index).to_f64());
        let ((sum, squares), count) = (sum_and_squares(values()), len as f64);
        let sign = if matches!(fold, Fold::Min | Fold::Argmin) { -1.0 } else { 1.0 };
        let best = || {
            values()
                .zip(0..)
                .reduce(|best, next| if sign * next.0 > sign * best.0 { next } else { best })
                .unwrap_or_default()
        };
        match fold {
            Fold::Min | Fold::Max => Expected::Exactly(Value::Float(best().0)),
            Fold::Argmin | Fold::Argmax => Expected::Exactly(Value::Int(best().1)),
            Fold::Var => within(sum_and_squares(values().map(|x| (x - sum / count).powi(2))).0 / count, squares, count),
            Fold::Mean => within(sum / count, squares, count),
            _ => within(sum, squares, 1.0),
        }
    })
}
