//! Borrowed parts of buffers.

use super::Buffer;
use super::resource::{Access, Resource};
use crate::error::require;
use crate::{Error, Result};
use bytemuck::Pod;
use std::alloc::Layout;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

/// The device's `&[T]`. Whatever takes one also takes a `&Buffer<T>`.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    pub(super) resource: &'a Arc<Resource>,
    pub(super) address: u64,
    len: usize,
    element: PhantomData<T>,
}

/// The device's `&mut [T]`. Whatever takes one also takes a `&mut Buffer<T>`.
#[derive(Debug)]
pub struct ViewMut<'a, T>(pub(super) View<'a, T>);

impl<'a, T: Pod> View<'a, T> {
    pub(super) fn from_parts(resource: &'a Arc<Resource>, address: u64, len: usize) -> Self {
        Self { resource, address, len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A part of it.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = within(range, self.len, &"elements")?;
        Ok(Self { address: self.address + (range.start * size_of::<T>()) as u64, len: range.len(), ..self })
    }

    /// The same bytes as elements of another type, if their number and alignment allow.
    pub fn cast<U: Pod>(self) -> Result<View<'a, U>> {
        let len = elements_in((self.address, self.bytes()), Layout::new::<U>(), std::any::type_name::<U>())?;
        Ok(View::from_parts(self.resource, self.address, len))
    }

    /// Whether the first element's address is a multiple of `bytes`.
    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        self.address.is_multiple_of(bytes as u64)
    }

    /// Consecutive parts of `len` elements, of which the last may be shorter.
    pub(super) fn chunks(self, len: usize) -> impl Iterator<Item = Self> {
        let part = move |start| Self {
            address: self.address + (start * size_of::<T>()) as u64,
            len: len.min(self.len - start),
            ..self
        };
        (0..self.len).step_by(len).map(part)
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    pub(super) fn as_bytes(&self) -> View<'a, u8> {
        View::from_parts(self.resource, self.address, self.bytes())
    }

    pub(super) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub(super) fn read(&self) -> (&'a Arc<Resource>, Access) {
        (self.resource, Access::Read)
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// A part of it.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// The same bytes as elements of another type, if their number and alignment allow.
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        self.0.cast().map(ViewMut)
    }

    /// Lends it for reading.
    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    /// Lends it for writing, and keeps it for later.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }

    pub(crate) fn address(&self) -> u64 {
        self.0.address
    }

    pub(crate) fn into_view(self) -> View<'a, T> {
        self.0
    }

    pub(super) fn write(&self) -> (&'a Arc<Resource>, Access) {
        (self.0.resource, Access::Write)
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view()
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut()
    }
}

/// How many elements of the type `name` so many bytes at this address hold.
fn elements_in((address, bytes): (u64, usize), element: Layout, name: &str) -> Result<usize> {
    require!(element.size() > 0 && bytes.is_multiple_of(element.size()), "{bytes} bytes are no whole number of {name}");
    require!(
        address.is_multiple_of(element.align() as u64),
        "the view does not start at an address aligned for {name}"
    );
    Ok(bytes / element.size())
}

/// Resolves a range of `len` things, or says how it overruns them.
pub(crate) fn within(range: impl RangeBounds<usize>, len: usize, things: &dyn Display) -> Result<Range<usize>> {
    let after = |bound: &usize| bound.saturating_add(1);
    let start = match range.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(start) => after(start),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(end) => after(end),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => len,
    };
    if start <= end && end <= len {
        Ok(start..end)
    } else {
        Err(Error::Invalid(format!("the range {start}..{end} does not lie within {len} {things}")))
    }
}
