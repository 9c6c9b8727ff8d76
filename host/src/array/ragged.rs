//! Segments of a vector, and vectors whose length is known only on the device.

use super::{Any, Array, ArrayView, Axes, Item};
use crate::error::require;
use crate::{Result, Stream};
use bytemuck::Pod;
use std::ops::RangeFull;

/// Stretches of a vector that follow one another, for a reduction or a scan. Any may be empty.
///
/// The bounds are packed integers of 32 or 64 bits. If they fall, or pass the vector's end, the kernel panics.
#[derive(Clone, Copy, Debug)]
pub struct Segments<'a> {
    pub(crate) bounds: ArrayView<'a, Any>,
    pub(crate) count: Option<ArrayView<'a, Any>>,
}

impl<'a> Segments<'a> {
    /// Segment `s` is `offsets[s]..offsets[s + 1]`, as a row is in CSR.
    pub fn offsets<T: Item>(offsets: impl Into<ArrayView<'a, T>>) -> Self {
        Self { bounds: offsets.into().into_any(), count: None }
    }

    /// The first `count` of `starts` each begin one, and the last runs to the vector's end.
    pub fn starts<T: Item>(starts: impl Into<ArrayView<'a, T>>, count: impl Into<ArrayView<'a, i64>>) -> Self {
        Self { bounds: starts.into().into_any(), count: Some(count.into().into_any()) }
    }
}

/// Where a scan runs: along an axis, through all the elements row by row (`..`), or within [`Segments`].
#[derive(Clone, Debug)]
pub struct Along<'a> {
    pub(crate) axes: Axes,
    pub(crate) segments: Option<Segments<'a>>,
    pub(crate) is_exclusive: bool,
}

/// Leaves each element out of its own total in a scan: `Exclusive(-1)`.
#[derive(Clone, Copy, Debug)]
pub struct Exclusive<A>(pub A);

/// A vector of which only the first `count` elements mean anything.
#[derive(Debug)]
#[non_exhaustive]
pub struct Counted<T> {
    /// As long as the count could have been.
    pub values: Array<T>,
    /// It has no axes.
    pub count: Array<i64>,
}

/// The runs of equal neighbours in a vector. A reduction or a scan takes a reference to it as its segments, and so works
/// by key.
#[derive(Debug)]
#[non_exhaustive]
pub struct Runs<T> {
    /// Each run's first element.
    pub keys: Counted<T>,
    /// And its index.
    pub starts: Array<i64>,
}

impl<T> Counted<T> {
    /// Waits for the count, and gives that many of the values.
    pub fn view(&self, stream: &Stream) -> Result<ArrayView<'_, T>> {
        let count = self.count.to_vec(stream)?;
        require!(count.len() == 1, "a count is one number, not {}", count.len());
        self.values.view().slice(0, ..count[0] as usize)
    }
}

impl<T: Pod> Counted<T> {
    /// Room for a selection from `len` elements.
    pub fn new(stream: &Stream, len: usize) -> Result<Self> {
        Ok(Self { values: stream.array(&[len])?, count: stream.array(&[])? })
    }

    /// Waits for them, and gives the values that count.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>> {
        self.view(stream)?.to_vec(stream)
    }
}

impl<'a, T> From<&'a Runs<T>> for Segments<'a> {
    fn from(runs: &'a Runs<T>) -> Self {
        Self::starts(&runs.starts, &runs.keys.count)
    }
}

impl From<isize> for Along<'_> {
    fn from(axis: isize) -> Self {
        Self { axes: axis.into(), segments: None, is_exclusive: false }
    }
}

impl From<RangeFull> for Along<'_> {
    fn from(all: RangeFull) -> Self {
        Self { axes: all.into(), segments: None, is_exclusive: false }
    }
}

impl<'a> From<Segments<'a>> for Along<'a> {
    fn from(segments: Segments<'a>) -> Self {
        Self { segments: Some(segments), ..(..).into() }
    }
}

impl<'a, T> From<&'a Runs<T>> for Along<'a> {
    fn from(runs: &'a Runs<T>) -> Self {
        Segments::from(runs).into()
    }
}

impl<'a, A: Into<Along<'a>>> From<Exclusive<A>> for Along<'a> {
    fn from(Exclusive(along): Exclusive<A>) -> Self {
        Self { is_exclusive: true, ..along.into() }
    }
}
