//! Ops on host data of any size, which passes through the device a chunk at a time.
//!
//! Two streams take the chunks in turn, so one's copies overlap the other's kernel and its copies the other way. The
//! chunks together take at most 384 MiB of device memory, and at most half of what the device has. They depend only on
//! the types and the device, so a float result is the same on every run.
//!
//! Every function here returns when its result is complete. If it fails, part of its output may have been written.

#[cfg(feature = "reduction")]
mod reduction;
#[cfg(feature = "vector")]
mod vector;

#[cfg(feature = "reduction")]
pub use reduction::{argmax, dot, max, min, sum};
#[cfg(feature = "vector")]
pub use vector::{add, axpy, mul};

use crate::error::require;
use crate::runtime::{lock, on_threads};
use crate::{Buffer, Result, Stream, View, ViewMut};
use bytemuck::Pod;
use std::ops::Range;
use std::sync::Mutex;

const LANES: usize = 2;
const MOST_DEVICE_BYTES: usize = 384 << 20;
/// Larger chunks leave the first upload and the last download longer with nothing to overlap.
const MOST_CHUNK_BYTES: usize = 64 << 20;

/// Fills `output` by running an element-wise `op` on each chunk of the `inputs`, which are as long as it is.
///
/// ```
/// # let stream = warpsmith::Device::simulated()?.stream()?;
/// let (input, mut output) = ([1, 2, 3], [0; 3]);
/// warpsmith::streamed::map(&stream, [&input], &mut output, |stream, [from], to| stream.copy(from, to))?;
/// assert_eq!(output, input);
/// # Ok::<(), warpsmith::Error>(())
/// ```
pub fn map<T: Pod + Sync, U: Pod + Send, const N: usize>(
    stream: &Stream,
    inputs: [&[T]; N],
    output: &mut [U],
    op: impl for<'a> Fn(&Stream, [View<'a, T>; N], ViewMut<'a, U>) -> Result<()> + Sync,
) -> Result<()> {
    transform(stream, inputs, output, Start::Unspecified, &op)
}

/// Runs `op` on each chunk of the `inputs`, which have one length, and gives its results in the chunks' order.
///
/// Empty inputs are one empty chunk.
pub fn partials<T: Pod + Sync, R: Send, const N: usize>(
    stream: &Stream,
    inputs: [&[T]; N],
    op: impl Fn(&Stream, [View<'_, T>; N]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    fold_chunks(stream, inputs, &|stream, views, _| op(stream, views))
}

/// What the output's chunk holds when an op gets it.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Unspecified,
    Uploaded,
}

type Transform<'f, T, U, const N: usize> =
    dyn for<'a> Fn(&Stream, [View<'a, T>; N], ViewMut<'a, U>) -> Result<()> + Sync + 'f;
/// Also gets the index of the chunk's first element.
type Partial<'f, T, R, const N: usize> = dyn Fn(&Stream, [View<'_, T>; N], usize) -> Result<R> + Sync + 'f;

fn transform<T: Pod + Sync, U: Pod + Send, const N: usize>(
    stream: &Stream,
    inputs: [&[T]; N],
    output: &mut [U],
    start: Start,
    op: &Transform<'_, T, U, N>,
) -> Result<()> {
    let plan = Plan::new(stream, inputs, output.len(), size_of::<U>())?;
    let chunks = Mutex::new(plan.ranges().zip(output.chunks_mut(plan.chunk)));
    plan.on_lanes(&|lane| {
        let mut room = lane.stream.alloc(plan.chunk)?;
        while let Some((range, output)) = { lock(&chunks).next() } {
            let mut result = room.slice_mut(..range.len())?;
            if start == Start::Uploaded {
                lane.stream.upload_into(output, result.view_mut())?;
            }
            lane.run(range, |stream, views| op(stream, views, result.view_mut()))?;
            lane.stream.download_into(result.view(), output)?;
        }
        Ok(())
    })
}

fn fold_chunks<T: Pod + Sync, R: Send, const N: usize>(
    stream: &Stream,
    inputs: [&[T]; N],
    op: &Partial<'_, T, R, N>,
) -> Result<Vec<R>> {
    const { assert!(N > 0, "a reduction needs an input") };
    let plan = Plan::new(stream, inputs, inputs[0].len(), 0)?;
    let mut results: Vec<Option<R>> = plan.ranges().map(|_| None).collect();
    let chunks = Mutex::new(plan.ranges().zip(&mut results));
    plan.on_lanes(&|lane| {
        while let Some((range, result)) = { lock(&chunks).next() } {
            *result = Some(lane.run(range.clone(), |stream, views| op(stream, views, range.start))?);
        }
        Ok(())
    })?;
    drop(chunks);
    Ok(results.into_iter().flatten().collect())
}

/// How the inputs are cut up.
struct Plan<'a, T, const N: usize> {
    stream: &'a Stream,
    inputs: [&'a [T]; N],
    len: usize,
    /// In elements.
    chunk: usize,
}

impl<'a, T: Pod + Sync, const N: usize> Plan<'a, T, N> {
    /// `output_size` is the size of an element of the output, if there is one.
    fn new(stream: &'a Stream, inputs: [&'a [T]; N], len: usize, output_size: usize) -> Result<Self> {
        stream.outside_capture("stream host data")?;
        for input in inputs {
            require!(input.len() == len, "the arrays must have one length, not {} and {len}", input.len());
        }
        let budget = MOST_DEVICE_BYTES.min(stream.device().properties().memory / 2);
        let within_budget = budget / LANES / (N * size_of::<T>() + output_size).max(1);
        let chunk = within_budget.min(MOST_CHUNK_BYTES / size_of::<T>().max(output_size)).min(len).max(1);
        Ok(Self { stream, inputs, len, chunk })
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> + use<T, N> {
        let Self { len, chunk, .. } = *self;
        (0..len.max(1)).step_by(chunk).map(move |start| start..len.min(start + chunk))
    }

    fn on_lanes(&self, work: &(dyn Fn(&mut Lane<'a, T, N>) -> Result<()> + Sync)) -> Result<()> {
        let lanes = LANES.min(self.len.div_ceil(self.chunk));
        on_threads(lanes, &|| {
            let stream = if lanes > 1 { self.stream.sibling()? } else { self.stream.clone() };
            let buffers = self.inputs.iter().map(|_| stream.alloc(self.chunk)).collect::<Result<_>>()?;
            work(&mut Lane { inputs: self.inputs, buffers, stream })
        })
    }
}

/// A stream, with room for one chunk of each input.
struct Lane<'a, T, const N: usize> {
    inputs: [&'a [T]; N],
    buffers: Vec<Buffer<T>>,
    stream: Stream,
}

impl<T: Pod, const N: usize> Lane<'_, T, N> {
    /// Uploads a chunk of each input, and runs `op` on them.
    fn run<'a, R>(
        &'a mut self,
        range: Range<usize>,
        op: impl FnOnce(&Stream, [View<'a, T>; N]) -> Result<R>,
    ) -> Result<R> {
        let mut views = Vec::with_capacity(N);
        for (input, buffer) in self.inputs.iter().zip(&mut self.buffers) {
            self.stream.upload_into(&input[range.clone()], buffer.slice_mut(..range.len())?)?;
            views.push(buffer.slice(..range.len())?);
        }
        op(&self.stream, std::array::from_fn(|input| views[input]))
    }
}
