//! Reading and adding at given indices. A negative one counts from the end, and the kernel panics at one out of range.

use crate::array::{Array, ArrayView, ArrayViewMut, Item, Shape};
use crate::error::require;
use crate::op::{DType, Kind};
use crate::ops::arrays::{Converted, Input, Output, call_kernel, with_packed};
use crate::{Result, Stream, View};
use bytemuck::Pod;
use warpsmith_device::{Number, atomic::Atomic};
use warpsmith_kernels::select::{self as kernels, Picks, Wide};

/// Queues `numpy.take(x, indices, axis)`, in which the indices' axes stand in for that one. Elements may be of any type.
pub fn take<'a, T, I: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    indices: impl Into<ArrayView<'a, I>>,
    axis: isize,
) -> Result<Array<T>> {
    let (x, indices) = (x.into().retyped(), indices.into().into_any());
    let mut taken = stream.array_like(x, &Pick::new(x.shape(), indices, axis)?.shape)?;
    gather(stream, x, Pick::new(x.shape(), indices, axis)?, taken.view_mut()).map(|()| taken.retyped())
}

/// [`take`], into an array of that shape.
pub fn take_into<'a, T, I: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    indices: impl Into<ArrayView<'a, I>>,
    axis: isize,
    taken: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    let x = x.into().retyped();
    gather(stream, x, Pick::new(x.shape(), indices.into().into_any(), axis)?, taken.into().retyped())
}

/// Queues the reverse of [`take`]: adds each of `values` to the element of `sums` that it would have been taken from.
/// `values` broadcasts.
///
/// The additions are atomic, so their order varies, and with it a float's last bits. Sorting by the indices and summing
/// the segments gives the same bits on every run.
pub fn scatter_add<'a, T: Item, I: Item>(
    stream: &Stream,
    values: impl Into<ArrayView<'a, T>>,
    indices: impl Into<ArrayView<'a, I>>,
    axis: isize,
    sums: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    let sums = sums.into().into_any();
    scatter(stream, values.into().into_any(), Pick::new(sums.shape(), indices.into().into_any(), axis)?, sums)
}

/// Indices along one axis of an array.
pub(crate) struct Pick<'a> {
    indices: Input<'a>,
    picks: Picks,
    /// Of what they pick.
    shape: Vec<usize>,
}

impl<'a> Pick<'a> {
    pub(super) fn new(shape: &[usize], indices: Input<'a>, axis: isize) -> Result<Self> {
        let (axis, dtype) = (Shape(shape).axis(axis)?, indices.dtype());
        require!(matches!(dtype.kind(), Kind::Signed | Kind::Unsigned), "indices are integers, not {dtype}");
        require!(
            shape[axis] > 0 || indices.is_empty(),
            "axis {axis} of {} is empty, so no index fits it",
            Shape(shape)
        );
        let (len, inner, count) = (shape[axis], shape[axis + 1..].iter().product(), indices.len());
        let (words, is_signed) = (dtype.bytes().div_ceil(4) as u32, (dtype.kind() == Kind::Signed).into());
        let picks = Picks { len, inner, count, apart: 0, words, is_signed };
        Ok(Self { indices, picks, shape: [&shape[..axis], indices.shape(), &shape[axis + 1..]].concat() })
    }

    /// A row of indices for each row of an array of their shape.
    #[cfg(feature = "sort")]
    pub(crate) fn in_rows(indices: Input<'a>) -> Result<Self> {
        let whole = Self::new(indices.shape(), indices, -1)?;
        let picks = Picks { count: whole.picks.len, apart: whole.picks.len, ..whole.picks };
        Ok(Self { indices, picks, shape: indices.shape().to_vec() })
    }

    fn words(&self, stream: &Stream) -> Result<Converted<'a>> {
        let dtype = self.indices.dtype();
        Converted::packed(stream, self.indices, if dtype.bytes() < 4 { DType::I32 } else { dtype })
    }
}

pub(crate) fn gather(stream: &Stream, x: Input<'_>, pick: Pick<'_>, taken: Output<'_>) -> Result<()> {
    fn queue<W: Pod>(
        stream: &Stream,
        (x, indices, picks): (View<'_, u8>, View<'_, u32>, Picks),
        taken: Output<'_>,
    ) -> Result<()> {
        call_kernel::<kernels::take<W>>(
            stream,
            "take",
            (x.cast::<W>()?, indices, picks, taken.into_bytes()?.cast::<W>()?),
        )
    }
    require!(
        pick.shape == taken.shape(),
        "take gives {}, which cannot go in {}",
        Shape(&pick.shape),
        Shape(taken.shape())
    );
    require!(
        x.place.dtype == taken.place.dtype,
        "take gives {}, which cannot go in an array of {}",
        x.dtype(),
        taken.dtype()
    );
    let (x, indices, row) = (Converted::in_rows(stream, x)?, pick.words(stream)?, pick.picks.inner * x.place.size);
    with_packed(stream, taken, &mut |taken| {
        // The widest word that divides every row and address.
        let word = 1 << (row as u64 | x.view().place.address | taken.place.address | 16).trailing_zeros();
        let queue = [queue::<u8>, queue::<u16>, queue::<u32>, queue::<u64>, queue::<Wide>][usize::ilog2(word) as usize];
        queue(
            stream,
            (x.view().into_bytes()?, indices.view().into_bytes()?.cast()?, Picks { inner: row / word, ..pick.picks }),
            taken,
        )
    })
}

pub(super) fn scatter(stream: &Stream, values: Input<'_>, pick: Pick<'_>, sums: Output<'_>) -> Result<()> {
    fn queue<T: Atomic + Number>(
        stream: &Stream,
        (values, indices, picks): (View<'_, u8>, View<'_, u32>, Picks),
        sums: Output<'_>,
    ) -> Result<()> {
        let arguments = (values.cast::<T>()?, indices, picks, sums.into_bytes()?.cast::<T>()?);
        call_kernel::<kernels::scatter_add<T>>(stream, "scatter-add", arguments)
    }
    let dtype = sums.dtype();
    require!(dtype.is_float() || dtype.bytes() >= 4, "there is no atomic addition of {dtype}: add in 32 bits or more");
    let (values, indices) = (Converted::packed(stream, values.broadcast(&pick.shape)?, dtype)?, pick.words(stream)?);
    let queue = match dtype {
        DType::F16 => queue::<half::f16>,
        DType::Bf16 => queue::<half::bf16>,
        DType::F32 => queue::<f32>,
        DType::F64 => queue::<f64>,
        DType::I32 | DType::U32 => queue::<u32>,
        _ => queue::<u64>,
    };
    queue(stream, (values.view().into_bytes()?, indices.view().into_bytes()?.cast()?, pick.picks), sums)
}
