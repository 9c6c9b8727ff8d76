//! The references of running totals down the first axis, and of sums over segments.

use super::{Output, case, of_family, skewed_offsets, sum_of};
use crate::array::Segments;
use crate::op::sums::{add_compensated, sum_tolerance};
use crate::op::{Case, DType, Expected, Op, Problem, Sample, Storage, Value};
use crate::ops::arrays::scans::{scan, sum_segments};
use crate::pattern::line_variants;
use crate::{Result, Stream};
use std::sync::OnceLock;
use warpsmith_device::pattern::Form;

pub(crate) fn scans() -> [Op; 2] {
    let (dtypes, vectors) = ([DType::F32, DType::F64, DType::I32], ["0", "1", "33", "481", "9001"]);
    let totals = Op::new("cumsum", |_, _| line_variants(Form::Scan), running_case);
    [
        of_family(totals, "reduction", &dtypes, &["0x3", "1", "5x7", "3x35x4", "1100x3"])
            .with_storages([Storage::Packed, Storage::Offset, Storage::ColumnMajor])
            .with_usual_sizes([128, 256], [8192, 8192])
            .with_quick_size([1024, 1024]),
        of_family(
            Op::new("segment-sum", |_, _| line_variants(Form::Reduce), segment_case),
            "reduction",
            &dtypes,
            &vectors,
        ),
    ]
}

fn running_case(stream: &Stream, problem: Problem) -> Result<Case> {
    let (dtype, shape, known) = (problem.dtype, problem.size.as_slice(), OnceLock::new());
    let run = |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| scan(stream, "cumsum", x.view(), 0.into(), to);
    let lines: usize = shape[1..].iter().product();
    case(stream, problem, (dtype, shape), run, move |[x], index| {
        let totals: &Vec<f64> = known.get_or_init(|| {
            let mut sums = vec![(0.0, 0.0); lines];
            let add = |index: usize| {
                let (sum, term) = (&mut sums[index % lines], x.at(index).to_f64());
                *sum = if dtype.is_float() {
                    add_compensated(*sum, term)
                } else {
                    (((sum.0 + term) as i64 as i32).into(), 0.0)
                };
                sum.0
            };
            (0..x.view().len()).map(add).collect()
        });
        let terms = index / lines + 1;
        match dtype {
            DType::F32 => Expected::Within(totals[index], sum_tolerance::<f32>(terms, terms as f64)),
            DType::F64 => Expected::Within(totals[index], sum_tolerance::<f64>(terms, terms as f64)),
            _ => Expected::Exactly(Value::Int(totals[index] as i128)),
        }
    })
}

fn segment_case(stream: &Stream, problem: Problem) -> Result<Case> {
    let offsets = skewed_offsets(problem.size.extents::<1>()?[0]);
    let on_device = stream.upload(&offsets)?;
    let run = move |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        sum_segments(stream, x.view(), Segments::offsets(&on_device), to)
    };
    case(stream, problem, (problem.dtype.of_sum(), &[offsets.len() - 1]), run, move |[x], segment| {
        sum_of(problem.dtype, &mut (offsets[segment]..offsets[segment + 1]).map(|index| x.at(index as usize).to_f64()))
    })
}
