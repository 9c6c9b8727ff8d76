//! The references of the ops that pick elements.

use super::indexed::{Pick, gather, scatter};
use super::{by_mask, find_runs};
use crate::op::sums::sum_tolerance;
use crate::op::{Case, DType, Expected, Op, Problem, Sample, Value};
use crate::ops::arrays::Output;
use crate::ops::arrays::describe::{case, element_variants, of_family, sample};
use crate::pattern::line_variants;
use crate::{Result, Stream, ViewMut};
use std::sync::Arc;
use warpsmith_device::pattern::Form;

const WORDS: [DType; 4] = [DType::F32, DType::F64, DType::Bf16, DType::U8];

pub(crate) fn all() -> Vec<Op> {
    let (in_order, by_element) = (|_: &_, _| line_variants(Form::Select), |device: &_, _| element_variants(device));
    let (vectors, arrays) = (["0", "1", "33", "481", "9001"], ["0x3", "1", "5x7", "67x4", "3x5x6"]);
    [
        of_family(Op::new("select", in_order, selected), "select", &WORDS, &vectors),
        of_family(Op::new("runs", in_order, starts), "select", &[DType::U32, DType::I64, DType::U8], &vectors),
        of_family(Op::new("take", by_element, taken), "select", &WORDS, &arrays),
        of_family(
            Op::new("scatter-add", by_element, scattered),
            "select",
            &[DType::F32, DType::F64, DType::I32],
            &arrays,
        ),
    ]
    .into()
}

/// Random integers below `limit`, stored as the problem says.
fn below(stream: &Stream, problem: Problem, dtype: DType, limit: usize) -> Result<Arc<Sample>> {
    Sample::new(stream, problem, 2, (dtype, dtype.bytes()), Some(limit)).map(Arc::new)
}

fn selected(stream: &Stream, problem: Problem) -> Result<Case> {
    let mask = below(stream, problem, DType::U8, 2)?;
    let kept = Vec::from_iter((0..mask.view().len()).filter(|&index| mask.at(index) != Value::Int(0)));
    let run = move |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        by_mask(stream, [x.view(), mask.view()], to, None, stream.array_of(DType::I64, &[])?.view_mut())
    };
    case(stream, problem, (problem.dtype, &[kept.len()]), run, move |[x], place| Expected::Exactly(x.at(kept[place])))
}

fn starts(stream: &Stream, problem: Problem) -> Result<Case> {
    let keys = below(stream, problem, problem.dtype, 2)?;
    let starts =
        Vec::from_iter((0..keys.view().len()).filter(|&index| index == 0 || keys.at(index) != keys.at(index - 1)));
    let run = move |stream: &Stream, []: &[Sample; 0], to: Output<'_>| {
        let (mut firsts, mut count) = (stream.array_like(keys.view(), to.shape())?, stream.array_of(DType::I64, &[])?);
        find_runs(stream, keys.view(), [firsts.view_mut(), to], count.view_mut())
    };
    case(stream, problem, (DType::I64, &[starts.len()]), run, move |_, place| {
        Expected::Exactly(Value::Int(starts[place] as i128))
    })
}

/// An index for each row, and the row that each names.
fn rows(stream: &Stream, problem: Problem) -> Result<(Arc<Sample>, Vec<usize>, usize)> {
    let (&rows, inner) = problem.size.as_slice().split_first().expect("a size has an extent");
    let indices = below(stream, Problem { size: rows.into(), ..problem }, DType::I32, rows)?;
    Ok((indices.clone(), (0..rows).map(|row| indices.at(row).to_f64() as usize).collect(), inner.iter().product()))
}

fn taken(stream: &Stream, problem: Problem) -> Result<Case> {
    let (indices, rows, inner) = rows(stream, problem)?;
    let run = move |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        gather(stream, x.view(), Pick::new(to.shape(), indices.view(), 0)?, to)
    };
    case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |[x], place| {
        Expected::Exactly(x.at(rows[place / inner] * inner + place % inner))
    })
}

fn scattered(stream: &Stream, problem: Problem) -> Result<Case> {
    let ((indices, rows, inner), x) = (rows(stream, problem)?, sample(stream, problem, 1)?);
    let mut sums = vec![(0.0, 0); x.view().len()];
    for index in 0..sums.len() {
        let (sum, terms) = &mut sums[rows[index / inner] * inner + index % inner];
        (*sum, *terms) = (*sum + x.at(index).to_f64(), *terms + 1);
    }
    let run = move |stream: &Stream, [x]: &[Sample; 1], to: Output<'_>| {
        scatter(stream, x.view(), Pick::new(to.shape(), indices.view(), 0)?, to)
    };
    let case = case(stream, problem, (problem.dtype, problem.size.as_slice()), run, move |_, place| {
        match (problem.dtype, sums[place]) {
            (DType::F32, (sum, terms)) => Expected::Within(sum, sum_tolerance::<f32>(terms, terms as f64)),
            (DType::F64, (sum, terms)) => Expected::Within(sum, sum_tolerance::<f64>(terms, terms as f64)),
            (_, (sum, _)) => Expected::Exactly(Value::Int(sum as i128)),
        }
    });
    let start = problem.offset() * problem.dtype.bytes();
    Ok(case?.with_initial(move |stream, memory: ViewMut<'_, u8>| stream.fill_bytes(memory.slice(start..)?, 0)))
}
