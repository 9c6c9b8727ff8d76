//! `sum`, `dot`, `min`, `max` and `argmax`. They read a `.npy` a piece at a time, so its size is no matter.

use std::path::Path;

use warpsmith::{Stream, streamed};

use super::Two;
use super::job::Job;
use super::working::{CHUNK, widen, with_working};
use crate::error::{Error, Result};
use crate::files::{Array, Dtype, Element, Kind, Number};

pub fn sum(job: &Job, path: &Path) -> Result<()> {
    let destination = job.destination()?;
    let input = job.input.open(path)?;
    let dtype = job.dtype_of([&input]);
    destination.accepts(sum_type(dtype), &[])?;

    let (stream, mut input) = (job.stream(input.len())?, input.converted(dtype));
    let mut total = Number::Int(0);
    while let Some(chunk) = input.next_chunk(CHUNK)?.map(widen) {
        total = total + with_working!(chunk.dtype(), T => streamed::sum(&stream, chunk.values::<T>())?.to_number());
    }
    destination.deliver(&Array::scalar(sum_type(dtype), total))
}

pub fn dot(job: &Job, files: &Two) -> Result<()> {
    let destination = job.destination()?;
    let (a, b) = (job.input.open(&files.a)?, job.input.open(&files.b)?);
    let refuse = |why| Err(Error::input(format!("cannot take the dot product of {a} and {b}: {why}")));
    if [&a, &b].iter().any(|input| input.shape().iter().filter(|&&size| size != 1).count() > 1) {
        return refuse("it takes vectors; for matrices, use matmul");
    }
    if a.len() != b.len() {
        return refuse("their lengths differ");
    }
    let dtype = job.dtype_of([&a, &b]);
    destination.accepts(sum_type(dtype), &[])?;

    let (stream, mut a, mut b) = (job.stream(a.len())?, a.converted(dtype), b.converted(dtype));
    let mut total = Number::Int(0);
    while let Some((a, b)) = a.next_chunk(CHUNK)?.map(widen).zip(b.next_chunk(CHUNK)?.map(widen)) {
        total = total + with_working!(a.dtype(), T => streamed::dot::<T>(&stream, a.values(), b.values())?.to_number());
    }
    destination.deliver(&Array::scalar(sum_type(dtype), total))
}

/// Integers accumulate in 64 bits.
pub fn sum_type(dtype: Dtype) -> Dtype {
    match dtype.kind() {
        Kind::Bool | Kind::Signed => Dtype::I64,
        Kind::Unsigned => Dtype::U64,
        Kind::Float => dtype,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    Min,
    Max,
    Argmax,
}

pub fn select(job: &Job, path: &Path, selection: Selection) -> Result<()> {
    let destination = job.destination()?;
    let mut input = job.input.open(path)?;
    if input.len() == 0 {
        let which = if selection == Selection::Min { "least" } else { "greatest" };
        return Err(Error::input(format!("{} is empty, so it has no {which} element", path.display())));
    }
    let dtype = job.dtype_of([&input]);
    let result_type = if selection == Selection::Argmax { Dtype::I64 } else { dtype };
    destination.accepts(result_type, &[])?;
    if selection == Selection::Argmax {
        input = input.row_by_row()?;
    }

    let (stream, mut input) = (job.stream(input.len())?, input.converted(dtype));
    let (mut best, mut start) = (None, 0);
    while let Some(chunk) = input.next_chunk(CHUNK)? {
        let len = chunk.len();
        let (value, index) = selection.within(&stream, chunk)?;
        if best.is_none_or(|(earlier, _)| selection.prefers(value, earlier)) {
            best = Some((value, start + index));
        }
        start += len;
    }
    let (value, index) = best.expect("the input is not empty");
    let result = if selection == Selection::Argmax { Number::Int(index as i128) } else { value };
    destination.deliver(&Array::scalar(result_type, result))
}

impl Selection {
    /// The chosen value, and for `Argmax` its index.
    fn within(self, stream: &Stream, chunk: Array) -> Result<(Number, usize)> {
        // Moving u64 down by 2^63 makes it an i64 and keeps its order.
        let shift = if chunk.dtype() == Dtype::U64 { 1 << 63 } else { 0 };
        let mut chunk = widen(chunk);
        if shift != 0 {
            chunk.values_mut::<i64>().iter_mut().for_each(|value| *value ^= i64::MIN);
        }
        let (value, index) = with_working!(chunk.dtype(), T => {
            let values = chunk.values::<T>();
            match self {
                Self::Min => (streamed::min(stream, values)?.to_number(), 0),
                Self::Max => (streamed::max(stream, values)?.to_number(), 0),
                Self::Argmax => streamed::argmax(stream, values).map(|index| (chunk.get(index), index))?,
            }
        });
        Ok((if shift == 0 { value } else { value + Number::Int(shift) }, index))
    }

    /// The first NaN beats everything, and of equals the first wins.
    fn prefers(self, later: Number, earlier: Number) -> bool {
        let better = if self == Self::Min { later < earlier } else { later > earlier };
        better || (later.to_f64().is_nan() && !earlier.to_f64().is_nan())
    }
}
