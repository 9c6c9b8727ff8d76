//! The reference of a sparse product. Its size is the number of entries, in rows of very different lengths.

use super::{checked, multiply};
use crate::op::{Case, DType, Op, Problem, Sample, random};
use crate::ops::arrays::Output;
use crate::ops::arrays::describe::{case, of_family, sample, skewed_offsets, sum_of};
use crate::pattern::line_variants;
use crate::{Result, Stream};
use std::sync::Arc;
use warpsmith_device::pattern::Form;

pub(crate) fn product() -> Op {
    let op = Op::new("spmv", |_, _| line_variants(Form::Reduce), product_case);
    of_family(op, "sparse", &[DType::F32, DType::F64], &["0", "1", "33", "481", "9001"])
}

fn product_case(stream: &Stream, problem: Problem) -> Result<Case> {
    let [entries] = problem.size.extents()?;
    let offsets = skewed_offsets(entries);
    let (rows, values) = (offsets.len() - 1, sample(stream, problem, 1)?);
    let x = Arc::new(sample(stream, Problem { size: rows.into(), ..problem }, 2)?);
    // Most columns lie near the diagonal, as they do in a mesh.
    let rows_of = (0..rows).flat_map(|row| (offsets[row]..offsets[row + 1]).map(move |_| row));
    let columns = Vec::from_iter(
        rows_of.zip(random::<u8>(3, entries)).map(|(row, away)| ((row + usize::from(away)) % rows) as u32),
    );
    let parts =
        (stream.array_from(&offsets, &[rows + 1])?.into_any(), stream.array_from(&columns, &[entries])?.into_any());
    let (parts, on_device) = (checked(stream, [rows; 2], [parts.0.view(), parts.1.view(), values.view()])?, x.clone());
    let run = move |stream: &Stream, []: &[Sample; 0], y: Output<'_>| {
        multiply(stream, ([rows; 2], parts.each_ref().map(|part| part.view())), on_device.view(), y)
    };
    let case = case(stream, problem, (problem.dtype, &[rows]), run, move |[], row| {
        let term = |entry: usize| values.at(entry).to_f64() * x.at(columns[entry] as usize).to_f64();
        sum_of(problem.dtype, &mut (offsets[row] as usize..offsets[row + 1] as usize).map(term))
    });
    let size = problem.dtype.bytes();
    Ok(case?.with_work(crate::op::Work::new(entries * (size + 4) + rows * (2 * size + 4), 2 * entries)))
}
