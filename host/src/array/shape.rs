//! NumPy's rules for shapes and axes. They need no device, so a program can check its arguments before it opens one.

use super::{Layout, MAX_AXES};
use crate::error::require;
use crate::{Error, Result};
use smallvec::SmallVec;
use std::fmt;
use std::ops::RangeFull;

/// An array's sizes. It prints as `3×4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape<'a>(pub &'a [usize]);

/// Some of an array's axes: `1`, `[0, 2]`, or `..` for all. A negative one counts from the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes(Option<SmallVec<[isize; MAX_AXES]>>);

impl Shape<'_> {
    /// The number of elements, if a `usize` holds it.
    pub fn count(self) -> Option<usize> {
        if self.0.contains(&0) { Some(0) } else { self.0.iter().try_fold(1, |len: usize, &size| len.checked_mul(size)) }
    }

    /// The shape of both together: from the last axis on, their sizes must be equal, or 1, or missing.
    pub fn broadcast(self, other: Self) -> Result<Vec<usize>> {
        let (long, short) = if self.0.len() >= other.0.len() { (self.0, other.0) } else { (other.0, self.0) };
        let mut both = long.to_vec();
        for (size, &another) in both.iter_mut().rev().zip(short.iter().rev()) {
            let fits = *size == another || *size == 1 || another == 1;
            require!(
                fits,
                "cannot broadcast {self} with {other}: the sizes {size} and {another} differ, and neither is 1"
            );
            *size = if another == 1 { *size } else { another };
        }
        Ok(both)
    }

    /// The number from 0 of an axis.
    pub fn axis(self, axis: isize) -> Result<usize> {
        let rank = self.0.len();
        let found = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
        found.filter(|&found| found < rank).ok_or_else(|| {
            let known = match rank {
                0 => "it has none".into(),
                _ => format!("its axes are 0 to {}, or -{rank} to -1", rank - 1),
            };
            Error::Invalid(format!("there is no axis {axis} in {self}: {known}"))
        })
    }

    /// The numbers from 0 of some axes, in the order given.
    pub fn axes(self, axes: &Axes) -> Result<Vec<usize>> {
        let Some(named) = &axes.0 else { return Ok((0..self.0.len()).collect()) };
        let mut found = Vec::with_capacity(named.len());
        for &axis in named {
            let axis = self.axis(axis)?;
            require!(!found.contains(&axis), "axis {axis} of {self} is named twice");
            found.push(axis);
        }
        Ok(found)
    }

    /// What a reduction over `axes` leaves.
    pub fn reduced(self, axes: &Axes) -> Result<Vec<usize>> {
        let gone = self.axes(axes)?;
        Ok((0..).zip(self.0).filter(|(axis, _)| !gone.contains(axis)).map(|(_, &size)| size).collect())
    }

    /// The sizes of `axes`, which must name each axis once.
    pub fn permuted(self, axes: &Axes) -> Result<Vec<usize>> {
        let (order, rank) = (self.axes(axes)?, self.0.len());
        require!(order.len() == rank, "a permutation of {self} must name all {rank} of its axes, not {}", order.len());
        Ok(order.iter().map(|&axis| self.0[axis]).collect())
    }

    /// The shape of NumPy's `self @ other`. Stacks of matrices broadcast. A vector is a row on the left and a column on
    /// the right, and that axis is left out of the result.
    pub fn times(self, other: Self) -> Result<Vec<usize>> {
        require!(!self.0.is_empty() && !other.0.is_empty(), "a scalar is no matrix");
        let [(stack, left), (other_stack, right)] = [self.0, other.0].map(|it| it.split_at(it.len().saturating_sub(2)));
        let (rows, inner) = left.split_at(left.len() - 1);
        require!(inner[0] == right[0], "the inner sizes {} and {} differ", inner[0], right[0]);
        let stacks = Shape(stack).broadcast(Shape(other_stack));
        let stacks = stacks.map_err(|_| Error::Invalid("their sizes before the last two do not broadcast".into()))?;
        Ok([&stacks, rows, &right[1..]].concat())
    }

    /// Checks that it has rows, and that each of `vectors` has an element for each of their columns.
    #[doc(hidden)]
    pub fn rows_take<'v>(self, vectors: impl IntoIterator<Item = Shape<'v>>) -> Result<()> {
        let row = Shape(&self.0[self.axis(-1)?..]);
        let misfit = vectors.into_iter().find(|vector| vector.0 != row.0);
        misfit.map_or(Ok(()), |misfit| Err(Error::Invalid(format!("the rows of {self} need {row}, not {misfit}"))))
    }

    /// Checks that queries of this shape can attend to such `keys` and `values`.
    #[doc(hidden)]
    pub fn attends_to(self, keys: Self, values: Self) -> Result<()> {
        let (&[batch, heads, queries, size], &[key_batch, key_heads, len, key_size]) = (self.0, keys.0) else {
            return Err(Error::Invalid("each must be batch × heads × length × head size".into()));
        };
        require!(keys.0 == values.0, "the keys and the values must have one shape");
        require!(batch == key_batch, "the batches {batch} and {key_batch} differ");
        require!(size == key_size, "the head sizes {size} and {key_size} differ");
        require!(size == 64 || size == 128, "the head size must be 64 or 128, not {size}");
        require!(heads.is_multiple_of(key_heads), "{heads} heads cannot share {key_heads} evenly");
        let most = batch.saturating_mul(heads).saturating_mul(queries).max(len);
        require!(most < 1 << 31, "all the queries together, and each head's keys, must number less than 2³¹");
        Ok(())
    }

    /// Row-major with no gaps.
    pub(crate) fn packed(self) -> Result<Layout> {
        self.check()?;
        let (mut layout, mut stride) = (layout(self.0, &[]), 1);
        for axis in (0..layout.rank).rev() {
            layout.strides[axis] = stride;
            stride *= self.0[axis].max(1) as isize;
        }
        Ok(layout)
    }

    /// Whether an array can have it. As in NumPy, the sizes other than 0 must have a product that an `isize` holds.
    pub(crate) fn check(self) -> Result<()> {
        require!(self.0.len() <= MAX_AXES, "{self} has {} axes, and an array may have {MAX_AXES}", self.0.len());
        let product = self.0.iter().try_fold(1, |len: isize, &size| len.checked_mul(size.max(1).try_into().ok()?));
        require!(product.is_some(), "an array of {self} has too many elements to count");
        Ok(())
    }
}

pub(super) fn layout(sizes: &[usize], strides: &[isize]) -> Layout {
    let mut layout = Layout { rank: sizes.len(), ..Layout::default() };
    layout.sizes[..sizes.len()].copy_from_slice(sizes);
    layout.strides[..strides.len()].copy_from_slice(strides);
    layout
}

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [] => f.write_str("a scalar"),
            [1] => f.write_str("1 value"),
            [len] => write!(f, "{len} values"),
            sizes => f.write_str(&sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("×")),
        }
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self(None)
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self(Some(axes.into()))
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}
