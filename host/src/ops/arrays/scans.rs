//! Running totals, and sums over segments.

use super::{Call, Converted, Input, KERNELS, Output, check_type, copy, folds::Fold};
use crate::array::{Along, Array, ArrayView, ArrayViewMut, Item, Segments, Shape};
use crate::error::require;
use crate::op::DType;
use crate::{Result, Stream};
use warpsmith_device::pattern::Pattern;
use warpsmith_kernels::array::scans::running_sum;

/// Queues the running totals along an axis, through all the elements (`..`), or within segments. The result has the
/// shape of `x`, and the same bits on every run.
///
/// ```
/// use warpsmith::array::{self, Exclusive, Segments};
/// # let stream = warpsmith::Device::simulated()?.stream()?;
/// let (x, offsets) = (stream.upload(&[1i32, 2, 3, 4])?, stream.upload(&[0, 2, 4])?);
/// assert_eq!(array::cumsum(&stream, &x, Exclusive(0))?.to_vec(&stream)?, [0, 1, 3, 6]);
/// assert_eq!(array::cumsum(&stream, &x, Segments::offsets(&offsets))?.to_vec(&stream)?, [1, 3, 3, 7]);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn cumsum<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    along: impl Into<Along<'a>>,
) -> Result<Array<T::Sum>> {
    let x = x.into().into_any();
    let mut totals = stream.array_of(x.dtype().of_sum(), x.shape())?;
    scan(stream, "cumsum", x, along.into(), totals.view_mut()).map(|()| totals.retyped())
}

/// [`cumsum`], into an array of the same shape and of any type of number, to which `x` is cast first. Integers wrap.
pub fn cumsum_into<'a, T: Item, U: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    along: impl Into<Along<'a>>,
    totals: impl Into<ArrayViewMut<'a, U>>,
) -> Result<()> {
    scan(stream, "cumsum", x.into().into_any(), along.into(), totals.into().into_any())
}

/// Queues the sum of each of the `segments` of a vector, which is 0 for an empty one. With [`Runs`](crate::array::Runs),
/// only as many of the results mean anything as there are runs.
pub fn segment_sum<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    segments: impl Into<Segments<'a>>,
) -> Result<Array<T::Sum>> {
    let (x, segments) = (x.into().into_any(), segments.into());
    let count = segments.bounds.len().saturating_sub(segments.count.is_none().into());
    let mut sums = stream.array_of(x.dtype().of_sum(), &[count])?;
    sum_segments(stream, x, segments, sums.view_mut()).map(|()| sums.retyped())
}

/// [`segment_sum`], into a vector.
pub fn segment_sum_into<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    segments: impl Into<Segments<'a>>,
    sums: impl Into<ArrayViewMut<'a, T::Sum>>,
) -> Result<()> {
    sum_segments(stream, x.into().into_any(), segments.into(), sums.into().into_any())
}

pub(crate) fn scan(stream: &Stream, op: &str, x: Input<'_>, along: Along<'_>, mut totals: Output<'_>) -> Result<()> {
    let (dtype, shape, room) = (totals.dtype(), Shape(x.shape()), Shape(totals.shape()));
    require!(shape == room, "{op} gives {shape}, which cannot go in {room}");
    require!(dtype != DType::Bool, "the running totals cannot go in an array of {dtype}");
    let (is_flat, helper) = (shape.axes(&along.axes)?.len() > 1, &stream.untuned());
    let wide = if dtype.bytes() >= 4 {
        dtype
    } else if dtype.is_float() {
        DType::F32
    } else {
        DType::U32
    };
    if wide != dtype || is_flat && !totals.is_packed() {
        let mut packed = stream.array_of(wide, x.shape())?;
        scan(stream, op, Converted::new(helper, x, dtype)?.view(), along, packed.view_mut())?;
        return copy::assign(helper, packed.view(), totals);
    }
    let x = if is_flat { Converted::packed(stream, x, dtype)? } else { Converted::new(helper, x, dtype)? };
    let mut call = Call::of(&[x.view()], totals.view_mut());
    call.set_along(along);
    let kernels = match (dtype.is_float(), dtype.bytes()) {
        (true, 4) => running_sum::<f32>::kernels(),
        (true, _) => running_sum::<f64>::kernels(),
        (false, 4) => running_sum::<u32>::kernels(),
        (false, _) => running_sum::<u64>::kernels(),
    };
    call.run_as(&KERNELS, stream, &kernels, (op, dtype))
}

pub(super) fn sum_segments(stream: &Stream, x: Input<'_>, segments: Segments<'_>, mut sums: Output<'_>) -> Result<()> {
    require!(x.shape().len() == 1, "segments are of a vector, not of {}", Shape(x.shape()));
    let (dtype, (read, result)) = (x.dtype(), Fold::Sum.types(x.dtype()));
    check_type("segment-sum", result, &sums)?;
    let x = Converted::new(&stream.untuned(), x, read)?;
    let mut call = Call::of(&[x.view()], sums.view_mut());
    let kernels = Fold::Sum.prepare(&mut call, read, 0, (..).into());
    call.set_segments(segments);
    call.run_as(&KERNELS, stream, &kernels, ("segment-sum", dtype))
}
