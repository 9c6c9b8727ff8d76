//! Copies, casts and permutations.

use super::{Call, Input, KERNELS, Output, instance};
use crate::array::{Any, Array, ArrayView, ArrayViewMut, Item};
use crate::op::{DType, Kind, Scalar};
use crate::{Result, Stream};
use warpsmith_device::pattern::Kernels;
use warpsmith_kernels::array::copy::{cast as cast_words, copy as copy_words, kind};

/// Queues `to = from`. It broadcasts, and casts as NumPy's `astype` does: integers wrap, floats round to the nearest, and
/// fractions are dropped.
pub fn copy<'a, T: Item, U: Item>(
    stream: &Stream,
    from: impl Into<ArrayView<'a, T>>,
    to: impl Into<ArrayViewMut<'a, U>>,
) -> Result<()> {
    assign(stream, from.into().into_any(), to.into().into_any())
}

/// A copy that is row-major with no gaps. Of a [permuted](crate::array::Strided::permute) view, that moves its axes.
pub fn packed<'a, T: Item>(stream: &Stream, from: impl Into<ArrayView<'a, T>>) -> Result<Array<T>> {
    let from = from.into().into_any();
    converted(stream, from, from.dtype()).map(Array::retyped)
}

/// A packed [`copy`] in the type `U`.
pub fn cast<'a, U: Scalar, T: Item>(stream: &Stream, from: impl Into<ArrayView<'a, T>>) -> Result<Array<U>> {
    cast_to(stream, from, U::DTYPE).map(Array::retyped)
}

/// A packed [`copy`] in a type that is known only at run time.
pub fn cast_to<'a, T: Item>(stream: &Stream, from: impl Into<ArrayView<'a, T>>, dtype: DType) -> Result<Array<Any>> {
    converted(stream, from.into().into_any(), dtype)
}

pub(crate) fn converted(stream: &Stream, from: Input<'_>, dtype: DType) -> Result<Array<Any>> {
    let mut to = stream.array_of(dtype, from.shape())?;
    assign(stream, from, to.view_mut()).map(|()| to)
}

pub(crate) fn kernels(dtype: DType) -> Kernels {
    instance!(words copy_words, dtype)
}

pub(crate) fn assign(stream: &Stream, from: Input<'_>, to: Output<'_>) -> Result<()> {
    let (source, target) = (from.dtype(), to.dtype());
    let mut call = Call::of(&[from], to);
    if source == target {
        return call.run_as(&KERNELS, stream, &kernels(source), ("copy", target));
    }
    for dtype in [source, target] {
        call.uniform.value(match (dtype, dtype.kind()) {
            (DType::Bf16 | DType::Bool, _) => kind::OTHER,
            (_, Kind::Float) => kind::FLOAT,
            (_, Kind::Signed) => kind::SIGNED,
            _ => kind::UNSIGNED,
        });
    }
    let kernels = match source.bytes() {
        1 => instance!(words cast_words<u8>, target),
        2 => instance!(words cast_words<u16>, target),
        4 => instance!(words cast_words<u32>, target),
        _ => instance!(words cast_words<u64>, target),
    };
    call.run_as(&KERNELS, stream, &kernels, ("cast", target))
}
