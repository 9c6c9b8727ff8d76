//! Sorts, and what follows from them.

use warpsmith::array::{self, Any, Array, ArrayView, Direction, Shape};
use warpsmith::op::DType;
use warpsmith::{Result, Stream};
use warpsmith_python::export;

/// A stable sort along an axis, with NaN last. If `indices`, the indices that would sort it.
#[export]
fn sort(
    stream: &Stream,
    a: ArrayView<Any>,
    #[default(-1)] axis: isize,
    #[default(false)] descending: bool,
    #[default(false)] indices: bool,
) -> Result<Array<Any>> {
    let (direction, rank) = (if descending { Direction::Descending } else { Direction::Ascending }, a.shape().len());
    let mut axes: Vec<_> = (0..rank as isize).collect();
    axes.swap(Shape(a.shape()).axis(axis)?, rank - 1);
    let mut result = stream.array_of(if indices { DType::I64 } else { a.dtype() }, a.shape())?;
    let (rows, sorted) = (a.permute(&axes[..])?, result.view_mut().permute(&axes[..])?);
    match indices {
        true => array::argsort_into(stream, rows, direction, sorted.into_typed()?)?,
        false => array::sort_into(stream, rows, direction, sorted)?,
    }
    Ok(result)
}

/// The k greatest along the last axis, the greatest first. If `indices`, their indices.
#[export]
fn top_k(stream: &Stream, a: ArrayView<Any>, k: usize, #[default(false)] indices: bool) -> Result<Array<Any>> {
    let (values, places) = array::top_k(stream, a, k, Direction::Descending)?;
    Ok(if indices { places.into_any() } else { values })
}

/// The different elements, the least first. It waits for their number.
#[export]
fn unique(stream: &Stream, a: ArrayView<Any>) -> Result<Array<Any>> {
    array::packed(stream, array::unique(stream, a)?.view(stream)?)
}
