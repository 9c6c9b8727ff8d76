//! Picking elements: by a mask, by their indices, and the first of each run.

pub(super) mod describe;
pub(super) mod indexed;

use super::KERNELS;
use super::arrays::{Converted, Input, Output, instance};
use crate::array::{Any, Array, ArrayView, Counted, Item, Runs, Shape};
use crate::error::require;
use crate::op::DType;
use crate::pattern::Call;
use crate::{Result, Stream};
use warpsmith_device::pattern::{Kernels, Pattern};
use warpsmith_kernels::select::{masked, nonzero, runs as run_starts};

/// Queues `x[mask]`: the elements where the mask is not zero, row by row.
pub fn select<'a, T: Item, M: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    mask: impl Into<ArrayView<'a, M>>,
) -> Result<Counted<T>> {
    let x = x.into().into_any();
    counted(stream, x.dtype(), x.len(), |kept, count| by_mask(stream, [x, mask.into().into_any()], kept, None, count))
}

/// Queues [`select`], and with it `x[~mask]`, whose count is the rest.
pub fn partition<'a, T: Item, M: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    mask: impl Into<ArrayView<'a, M>>,
) -> Result<(Counted<T>, Array<T>)> {
    let (x, mask) = (x.into().into_any(), mask.into().into_any());
    let mut rest = stream.array_of(x.dtype(), &[x.len()])?;
    let kept = counted(stream, x.dtype(), x.len(), |kept, count| {
        by_mask(stream, [x, mask], kept, Some(rest.view_mut()), count)
    });
    Ok((kept?, rest.retyped()))
}

/// Queues the indices, counted row by row, of the elements that are not zero.
pub fn flatnonzero<'a, T: Item>(stream: &Stream, x: impl Into<ArrayView<'a, T>>) -> Result<Counted<i64>> {
    let mask = as_mask(stream, x.into().into_any())?;
    counted(stream, DType::I64, mask.view().len(), |indices, count| {
        keep(stream, ("flatnonzero", &nonzero::kernels()), Call::of(&[mask.view()], indices), None, count)
    })
}

/// Queues the search for the runs of neighbours that have the same bits.
///
/// ```
/// use warpsmith::array;
/// # let stream = warpsmith::Device::simulated()?.stream()?;
/// let (keys, values) = (stream.upload(&[7, 7, 2, 7])?, stream.upload(&[0.5, 1.0, 2.0, 4.0])?);
/// let runs = array::runs(&stream, &keys)?;
/// let sums = array::segment_sum(&stream, &values, &runs)?;
/// assert_eq!(runs.keys.to_vec(&stream)?, [7, 2, 7]);
/// assert_eq!(sums.view().slice(0, ..3)?.to_vec(&stream)?, [1.5, 2.0, 4.0]);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn runs<'a, T: Item>(stream: &Stream, keys: impl Into<ArrayView<'a, T>>) -> Result<Runs<T>> {
    let keys = keys.into().into_any();
    let mut starts = stream.array::<i64>(&[keys.len()])?;
    let find =
        |firsts: Output<'_>, count: Output<'_>| find_runs(stream, keys, [firsts, starts.view_mut().into_any()], count);
    Ok(Runs { keys: counted(stream, keys.dtype(), keys.len(), find)?, starts })
}

/// What `fill` makes of room for `len` values and a count.
pub(super) fn counted<T>(
    stream: &Stream,
    dtype: DType,
    len: usize,
    fill: impl FnOnce(Output<'_>, Output<'_>) -> Result<()>,
) -> Result<Counted<T>> {
    let (mut values, mut count) = (stream.array_of(dtype, &[len])?, stream.array::<i64>(&[])?);
    fill(values.view_mut(), count.view_mut().into_any()).map(|()| Counted { values: values.retyped(), count })
}

fn as_mask<'a>(stream: &Stream, mask: Input<'a>) -> Result<Converted<'a>> {
    Converted::packed(stream, mask, if mask.dtype().bytes() == 1 { mask.dtype() } else { DType::Bool })
}

fn by_mask(
    stream: &Stream,
    [x, mask]: [Input<'_>; 2],
    kept: Output<'_>,
    rest: Option<Output<'_>>,
    count: Output<'_>,
) -> Result<()> {
    require!(x.shape() == mask.shape(), "a mask of {} does not fit {}", Shape(mask.shape()), Shape(x.shape()));
    let (x, mask) = (Converted::packed(stream, x, x.dtype())?, as_mask(stream, mask)?);
    let kernels = instance!(words masked, x.view().dtype());
    keep(stream, ("select", &kernels), Call::of(&[x.view(), mask.view()], kept), rest, count)
}

fn find_runs(stream: &Stream, keys: Input<'_>, [firsts, starts]: [Output<'_>; 2], count: Output<'_>) -> Result<()> {
    require!(keys.shape().len() == 1, "runs are of a vector, not of {}", Shape(keys.shape()));
    let mut call = Call::of(&[keys], firsts);
    call.arrays.push(starts.into_operand());
    keep(stream, ("runs", &instance!(words run_starts, keys.dtype())), call, None, count)
}

pub(super) fn keep<'a>(
    stream: &Stream,
    (op, kernels): (&str, &Kernels),
    mut call: Call<'a>,
    rest: Option<Output<'a>>,
    count: Output<'a>,
) -> Result<()> {
    call.set_tally(rest.map(Output::into_operand), count.into_operand());
    let dtype = ArrayView::<Any>::dtype(&call.arrays[0]);
    call.run_as(&KERNELS, stream, kernels, (op, dtype))
}
