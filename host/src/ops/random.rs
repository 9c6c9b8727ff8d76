//! Filling arrays with random numbers.
//!
//! The numbers depend only on the seed and on each element's index, counted row by row: elements `4 i` to `4 i + 3` are
//! the first draws of [`Philox::new(seed, i)`](Philox::new). So a replayed graph gives the same ones again.
//!
//! ```
//! use warpsmith::random::{self, Philox};
//! # let stream = warpsmith::Device::simulated()?.stream()?;
//! let mut noise = stream.array::<f32>(&[3, 4])?;
//! random::normal(&stream, 7, &mut noise)?;
//! assert_eq!(noise.to_vec(&stream)?[4..6], Philox::new(7, 1).normals::<f32>());
//! # Ok::<(), warpsmith::Error>(())
//! ```

pub(super) mod describe;

pub use warpsmith_device::random::Philox;

use super::arrays::{Output, call_kernel, copy, with_packed};
use crate::array::{ArrayViewMut, Item};
use crate::error::require;
use crate::op::{DType, Kind, Value};
use crate::{Result, Stream};
use std::ops::{Bound, RangeBounds, RangeInclusive};
use warpsmith_device::real::Real;
use warpsmith_kernels::random as kernels;

/// Queues filling an array of floats with numbers from 0 to below 1.
pub fn uniform<'a, T: Item>(stream: &Stream, seed: u64, numbers: impl Into<ArrayViewMut<'a, T>>) -> Result<()> {
    floats(stream, seed, false, numbers.into().into_any())
}

/// Queues filling an array of floats with numbers of mean 0 and variance 1.
pub fn normal<'a, T: Item>(stream: &Stream, seed: u64, numbers: impl Into<ArrayViewMut<'a, T>>) -> Result<()> {
    floats(stream, seed, true, numbers.into().into_any())
}

/// Queues filling an array of integers with those of `range`, each as likely. An open end is that of the type.
pub fn integers<'a, T: Item>(
    stream: &Stream,
    seed: u64,
    range: impl RangeBounds<i128>,
    numbers: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    let numbers = numbers.into().into_any();
    let range = closed(numbers.dtype(), [range.start_bound().cloned(), range.end_bound().cloned()])?;
    whole_numbers(stream, seed, range, numbers)
}

fn floats(stream: &Stream, seed: u64, is_normal: bool, numbers: Output<'_>) -> Result<()> {
    fn queue<T: Real>(stream: &Stream, seed: u64, is_normal: bool, numbers: Output<'_>) -> Result<()> {
        match is_normal {
            true => call_kernel::<kernels::normal<T>>(stream, "random-normal", (seed, numbers.retyped::<T>())),
            false => call_kernel::<kernels::uniform<T>>(stream, "random-uniform", (seed, numbers.retyped::<T>())),
        }
    }
    let queue = match numbers.dtype() {
        DType::F16 => queue::<half::f16>,
        DType::Bf16 => queue::<half::bf16>,
        DType::F32 => queue::<f32>,
        DType::F64 => queue::<f64>,
        other => return Err(crate::Error::Invalid(format!("these random numbers are floats, not {other}"))),
    };
    with_packed(stream, numbers, &mut |numbers| queue(stream, seed, is_normal, numbers))
}

fn closed(dtype: DType, [start, end]: [Bound<i128>; 2]) -> Result<RangeInclusive<i128>> {
    require!(!dtype.is_float(), "random integers cannot go in an array of {dtype}");
    let count = if dtype == DType::Bool { 2 } else { 1 << (8 * dtype.bytes()) };
    let lowest = if dtype.kind() == Kind::Signed { -count / 2 } else { 0 };
    let [least, most] = [(start, 1, lowest), (end, -1, lowest + count - 1)].map(|(bound, inward, open)| match bound {
        Bound::Included(end) => end,
        Bound::Excluded(end) => end.saturating_add(inward),
        Bound::Unbounded => open,
    });
    require!(least <= most, "there are no integers from {least} to {most}");
    let fits = [least, most].iter().all(|&end| dtype.fit(Value::Int(end)).is_some());
    require!(fits, "the integers from {least} to {most} are not all values of {dtype}");
    Ok(least..=most)
}

fn whole_numbers(stream: &Stream, seed: u64, range: RangeInclusive<i128>, numbers: Output<'_>) -> Result<()> {
    if numbers.place.size < 4 {
        let mut wide = stream.array_of(DType::I32, numbers.shape())?;
        whole_numbers(stream, seed, range, wide.view_mut())?;
        return copy::assign(&stream.untuned(), wide.view(), numbers);
    }
    let (op, least, count) = ("random-integers", *range.start() as u64, (range.end() - range.start() + 1) as u64);
    with_packed(stream, numbers, &mut |numbers| match numbers.place.size {
        4 => call_kernel::<kernels::integers<u32>>(stream, op, (seed, least, count, numbers.retyped::<u32>())),
        _ => call_kernel::<kernels::integers<u64>>(stream, op, (seed, least, count, numbers.retyped::<u64>())),
    })
}
