//! Other ways to see the same memory. None of these moves an element.

use super::shape::layout;
use super::{Any, ArrayView, ArrayViewMut, Axes, Layout, MAX_AXES, Place, Shape, Strided};
use crate::error::require;
use crate::op::DType;
use crate::runtime::within;
use crate::{Error, Result, View, ViewMut};
use bytemuck::Pod;
use smallvec::SmallVec;
use std::ops::{Range, RangeBounds};

impl<M, T> Strided<M, T> {
    /// A range of one axis: NumPy's `a[:, 2:5]`.
    pub fn slice(mut self, axis: isize, range: impl RangeBounds<usize>) -> Result<Self> {
        let axis = Shape(self.shape()).axis(axis)?;
        let range = within(range, self.shape()[axis], &format_args!("indices of axis {axis}"))?;
        self.place.slice(axis, range);
        Ok(self)
    }

    /// Every `step`th index of one axis, from its last if `step` is negative: NumPy's `a[:, ::-2]`.
    pub fn step(mut self, axis: isize, step: isize) -> Result<Self> {
        self.place.step(axis, step).map(|()| self)
    }

    /// One index of an axis, without that axis: NumPy's `a[:, 2]`.
    pub fn index(self, axis: isize, index: usize) -> Result<Self> {
        let rest = Shape(self.shape()).reduced(&axis.into())?;
        self.slice(axis, index..=index)?.reshape(&rest)
    }

    /// With `axes[i]` as its axis `i`.
    pub fn permute(mut self, axes: impl Into<Axes>) -> Result<Self> {
        self.place.permute(&axes.into()).map(|()| self)
    }

    /// With its axes in reverse order.
    pub fn transposed(mut self) -> Self {
        let Layout { rank, sizes, strides } = &mut self.place.layout;
        sizes[..*rank].reverse();
        strides[..*rank].reverse();
        self
    }

    /// The same elements, in row-major order, under another shape. It is an error if they would have to move.
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        self.place.layout = reshaped(&self.place.layout, shape)?;
        Ok(self)
    }

    /// A vector of bytes as an array of elements of `size` bytes, made of `number`s. It must be aligned for them.
    pub(crate) fn laid_out(
        mut self,
        (number, size): (DType, usize),
        first: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Strided<M, Any>> {
        self.place = Place { layout: layout(&[self.len() / size], &[1]), size, dtype: Some(number), ..self.place };
        self.place.restride(first, (shape, strides), true).map(|()| self.retyped())
    }

    /// With each so many `bytes` of its last axis as one element, if all of those are aligned.
    #[cfg(feature = "reduction")]
    pub(crate) fn grouped(mut self, bytes: usize) -> Option<Self> {
        let Place { address, layout: Layout { rank, sizes, strides }, size, .. } = &mut self.place;
        let (last, lanes) = (rank.checked_sub(1)?, bytes / std::mem::replace(size, bytes));
        let is_aligned = strides[..last].iter().all(|stride| stride % lanes as isize == 0);
        let fits = is_aligned && *address % bytes as u64 == 0 && strides[last] == 1 && sizes[last] % lanes == 0;
        strides[..last].iter_mut().for_each(|stride| *stride /= lanes as isize);
        sizes[last] /= lanes;
        fits.then_some(self)
    }

    /// Whether it is row-major with no gaps.
    pub fn is_packed(&self) -> bool {
        self.place.is_packed()
    }
}

impl<T> ArrayView<'_, T> {
    /// Repeated along its missing axes, and those of size 1, to fill `shape`.
    pub fn broadcast(mut self, shape: &[usize]) -> Result<Self> {
        Shape(shape).check()?;
        let strides = self.place.strides_in(shape);
        let misfit = || Error::Invalid(format!("cannot broadcast {} to {}", Shape(self.shape()), Shape(shape)));
        self.place.layout = layout(shape, &strides.ok_or_else(misfit)?);
        Ok(self)
    }
}

macro_rules! flat {
    ($($view:ident $strided:ident $writes:literal)*) => {$(
        impl<'a, T: Pod> $view<'a, T> {
            /// These elements as an array whose element `[0, 0, …]` is number `first`. Strides count elements. Those of a
            /// mutable view must not make elements overlap.
            pub fn strided(self, first: usize, shape: &[usize], strides: &[isize]) -> Result<$strided<'a, T>> {
                let mut array = $strided::from(self);
                array.place.restride(first, (shape, strides), $writes).map(|()| array)
            }
        }

        impl<'a, T: Pod> $strided<'a, T> {
            /// The elements of an array that [is packed](Self::is_packed), as a table or a kernel's slice takes them.
            pub fn flat(self) -> Result<$view<'a, T>> {
                self.into_bytes()?.cast()
            }
        }

        impl<'a, T> $strided<'a, T> {
            pub(crate) fn into_bytes(self) -> Result<$view<'a, u8>> {
                require!(self.is_packed(), "this view of {} is not row-major with no gaps: copy it", Shape(self.shape()));
                self.span()
            }

            /// The bytes from its lowest element to its highest.
            pub(crate) fn span(self) -> Result<$view<'a, u8>> {
                let (bytes, start) = (self.place.span(), self.memory.address());
                self.memory.slice((bytes.start - start) as usize..(bytes.end - start) as usize)
            }
        }
    )*};
}
flat!(View ArrayView false ViewMut ArrayViewMut true);

impl Place {
    fn slice(&mut self, axis: usize, range: Range<usize>) {
        self.layout.sizes[axis] = range.len();
        if !self.layout.is_empty() {
            self.advance(range.start as isize * self.layout.strides[axis]);
        }
    }

    fn advance(&mut self, elements: isize) {
        self.address = self.address.wrapping_add_signed((elements * self.size as isize) as i64);
    }

    fn step(&mut self, axis: isize, step: isize) -> Result<()> {
        let axis = Shape(self.layout.shape()).axis(axis)?;
        require!(step != 0, "a step along axis {axis} cannot be 0");
        let size = self.layout.sizes[axis];
        if step < 0 && size > 0 {
            self.slice(axis, size - 1..size);
        }
        self.layout.sizes[axis] = size.div_ceil(step.unsigned_abs());
        // A step past the end leaves one element, whose stride is of no matter and must not overflow.
        self.layout.strides[axis] *= if self.layout.sizes[axis] > 1 && !self.layout.is_empty() { step } else { 1 };
        Ok(())
    }

    fn permute(&mut self, axes: &Axes) -> Result<()> {
        let shape = Shape(self.layout.shape());
        let strides: Vec<_> = shape.axes(axes)?.iter().map(|&axis| self.layout.strides[axis]).collect();
        self.layout = layout(&shape.permuted(axes)?, &strides);
        Ok(())
    }

    fn is_packed(&self) -> bool {
        let mut len = 1;
        let follows =
            |(size, stride): (usize, isize)| stride == std::mem::replace(&mut len, stride.wrapping_mul(size as isize));
        self.layout.is_empty() || moving_axes(&self.layout).rev().all(follows)
    }

    /// Its strides once it is broadcast to `shape`, if it can be.
    pub(crate) fn strides_in(&self, shape: &[usize]) -> Option<[isize; MAX_AXES]> {
        let (missing, mut strides) = (shape.len().checked_sub(self.layout.rank)?, [0; MAX_AXES]);
        for (own, &size) in self.layout.shape().iter().enumerate().filter(|(_, size)| **size != 1) {
            strides[missing + own] = (size == shape[missing + own]).then_some(self.layout.strides[own])?;
        }
        Some(strides)
    }

    pub(super) fn span(&self) -> Range<u64> {
        let elements = reach(&self.layout).expect("the elements lie in memory");
        let [start, end] =
            [elements.start, elements.end].map(|it| self.address.wrapping_add_signed((it * self.size as isize) as i64));
        start..end
    }

    /// Lays an array over what is now a vector.
    fn restride(&mut self, first: usize, (shape, strides): (&[usize], &[isize]), writes: bool) -> Result<()> {
        let (len, (layout, reach)) = (self.layout.len(), checked(shape, strides, writes)?);
        let ends = [reach.start, reach.end].map(|end| first.checked_add_signed(end).filter(|&end| end <= len));
        let is_within = ends.iter().all(Option::is_some);
        require!(
            is_within,
            "{} with strides {strides:?} from element {first} does not lie within {len} elements",
            Shape(shape)
        );
        self.advance(first as isize);
        self.layout = layout;
        Ok(())
    }
}

/// The sizes and strides of the axes that have more than one index.
fn moving_axes(layout: &Layout) -> impl DoubleEndedIterator<Item = (usize, isize)> {
    layout.shape().iter().copied().zip(layout.strides).filter(|&(size, _)| size > 1)
}

/// The offsets from its lowest element to just past its highest, unless they overflow.
fn reach(layout: &Layout) -> Option<Range<isize>> {
    if layout.is_empty() {
        return Some(0..0);
    }
    moving_axes(layout).try_fold(0..1, |reach: Range<isize>, (size, stride)| {
        let far = stride.checked_mul(size as isize - 1)?;
        Some(reach.start.checked_add(far.min(0))?..reach.end.checked_add(far.max(0))?)
    })
}

/// A layout from a caller, and its reach. For writing, each axis must step over all that the finer ones cover.
pub(super) fn checked(sizes: &[usize], strides: &[isize], writes: bool) -> Result<(Layout, Range<isize>)> {
    let shape = Shape(sizes);
    require!(sizes.len() == strides.len(), "{shape} needs {} strides, not {}", sizes.len(), strides.len());
    let mut layout = shape.packed()?;
    // The strides that lead to no element are replaced, so that no later arithmetic on them can overflow.
    for axis in (0..layout.rank).filter(|&axis| sizes[axis] > 1 && !sizes.contains(&0)) {
        layout.strides[axis] = strides[axis];
    }
    let reach =
        reach(&layout).ok_or_else(|| Error::Invalid(format!("the strides {strides:?} are too large for {shape}")))?;
    if !writes || layout.is_empty() {
        return Ok((layout, reach));
    }
    let mut order: SmallVec<[_; MAX_AXES]> = (0..layout.rank).filter(|&axis| sizes[axis] > 1).collect();
    let mut covered = 1usize;
    order.sort_by_key(|&axis| strides[axis].unsigned_abs());
    for axis in order {
        let stride = strides[axis].unsigned_abs();
        require!(
            stride >= covered,
            "cannot write {shape} with strides {strides:?}: its elements may overlap along axis {axis}"
        );
        covered += stride * (sizes[axis] - 1);
    }
    Ok((layout, reach))
}

fn reshaped(old: &Layout, shape: &[usize]) -> Result<Layout> {
    let (mut new, from, to) = (Shape(shape).packed()?, Shape(old.shape()), Shape(shape));
    require!(
        old.len() == new.len(),
        "cannot reshape {from} to {to}: they have {} and {} elements",
        old.len(),
        new.len()
    );
    if old.is_empty() {
        return Ok(new);
    }
    // From the fastest axis on, each new one is cut from a run of old ones that step evenly.
    let (mut axes, mut left, mut stride) = (moving_axes(old).rev(), 1, 1);
    for (&size, new_stride) in shape.iter().zip(&mut new.strides).rev() {
        while !usize::is_multiple_of(left, size) {
            let (more, next) = axes.next().expect("the lengths are equal");
            let is_even = left == 1 || next == stride * left as isize;
            require!(is_even, "cannot reshape this view of {from} to {to} without moving its elements: copy it first");
            (stride, left) = (if left == 1 { next } else { stride }, left * more);
        }
        *new_stride = stride;
        (stride, left) = (stride * size as isize, left / size);
    }
    Ok(new)
}
