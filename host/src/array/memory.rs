//! Making arrays, from the pool or over someone else's memory, and reading them back.

use super::{Any, Array, ArrayView, ArrayViewMut, Layout, Owned, Place, Shape, Strided, views};
use crate::error::require;
use crate::op::DType;
use crate::{Error, Result, Stream};
use bytemuck::Pod;

impl Stream {
    /// A row-major array whose contents are unspecified: an output to be.
    pub fn array<T: Pod>(&self, shape: &[usize]) -> Result<Array<T>> {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= 256, "device memory cannot hold this type") };
        self.array_at(Place::new::<T>(0, Shape(shape).packed()?))
    }

    /// The same, of a type that is known only at run time.
    pub fn array_of(&self, dtype: DType, shape: &[usize]) -> Result<Array<Any>> {
        self.array_at(Place::of(dtype, 0, Shape(shape).packed()?))
    }

    /// An array that holds a copy of `values`, which are in row-major order.
    pub fn array_from<T: Pod>(&self, values: &[T], shape: &[usize]) -> Result<Array<T>> {
        self.array(shape)?.filled(self, bytemuck::cast_slice(values))
    }

    /// The same, from the bytes of the values.
    pub fn array_from_bytes(&self, dtype: DType, bytes: &[u8], shape: &[usize]) -> Result<Array<Any>> {
        self.array_of(dtype, shape)?.filled(self, bytes)
    }

    /// A row-major array of the same type as another.
    #[cfg(feature = "array")]
    pub(crate) fn array_like<T>(&self, other: ArrayView<'_, T>, shape: &[usize]) -> Result<Array<T>> {
        self.array_at(Place { layout: Shape(shape).packed()?, ..other.place })
    }

    fn array_at<T>(&self, place: Place) -> Result<Array<T>> {
        let bytes = place.bytes()?;
        let memory = match place.dtype {
            Some(dtype) => self.loan(bytes, dtype.numpy_name(), place.layout.shape())?,
            None => self.scratch(bytes)?,
        };
        let address = memory.view().address();
        Ok(Strided::new(Owned(memory), Place { address, ..place }))
    }

    /// Device memory that something else owns, to read. Making and dropping the view costs nothing.
    ///
    /// # Safety
    /// `address` must lead to element `[0, 0, …]` of such an array on this device, with `strides` in elements. Nothing
    /// here orders the work on it, or waits for that: until it is done, nothing else may write or free the array.
    pub unsafe fn borrow_array(
        &self,
        address: u64,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<ArrayView<'_, Any>> {
        let (place, start, len) = Place::foreign(address, dtype, (shape, strides), false)?;
        // SAFETY: the caller vouches for the memory.
        Ok(Strided::new(unsafe { self.untracked(start, len) }.into_view(), place))
    }

    /// The same, to write.
    ///
    /// # Safety
    /// As for [`borrow_array`](Self::borrow_array), and nothing else may read the array either.
    pub unsafe fn borrow_array_mut(
        &self,
        address: u64,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<ArrayViewMut<'_, Any>> {
        let (place, start, len) = Place::foreign(address, dtype, (shape, strides), true)?;
        // SAFETY: the caller vouches for the memory.
        Ok(Strided::new(unsafe { self.untracked(start, len) }, place))
    }

    /// Device memory that `owner` keeps alive. Dropping the array waits for its work, and then drops `owner`.
    ///
    /// # Safety
    /// `address` must lead to such an array on this device, which nothing else uses while `owner` lives. All earlier work
    /// on it must be finished, or queued on this stream.
    pub unsafe fn adopt_array(
        &self,
        owner: impl std::any::Any + Send + Sync,
        address: u64,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Array<Any>> {
        let (place, start, len) = Place::foreign(address, dtype, (shape, strides), true)?;
        // SAFETY: the caller vouches for the memory.
        Ok(Strided::new(Owned(unsafe { self.adopt::<u8>(owner, start, len) }?.into()), place))
    }
}

impl Place {
    fn of(dtype: DType, address: u64, layout: Layout) -> Self {
        Self { address, layout, size: dtype.bytes(), dtype: Some(dtype) }
    }

    fn bytes(&self) -> Result<usize> {
        let too_large = || Error::Invalid(format!("an array of {} cannot fit in memory", Shape(self.layout.shape())));
        self.layout.len().checked_mul(self.size).ok_or_else(too_large)
    }

    /// With the address and the length of the bytes that it spans.
    pub(super) fn foreign(
        address: u64,
        dtype: DType,
        (shape, strides): (&[usize], &[isize]),
        writes: bool,
    ) -> Result<(Self, u64, usize)> {
        let ((layout, reach), size) = (views::checked(shape, strides, writes)?, dtype.bytes());
        // An empty array's pointer may be null, which a Rust slice on the device must never have.
        let address = if layout.is_empty() { 256 } else { address };
        let [start, end] =
            [reach.start, reach.end].map(|end| address.checked_add_signed((end as i64).checked_mul(size as i64)?));
        match start.zip(end).filter(|_| address != 0 && address.is_multiple_of(size as u64)) {
            Some((start, end)) => Ok((Self::of(dtype, address, layout), start, (end - start) as usize)),
            None => Err(Error::Invalid(format!("no array of {dtype} with strides {strides:?} can be at {address:#x}"))),
        }
    }
}

impl<T> Array<T> {
    fn filled(mut self, stream: &Stream, bytes: &[u8]) -> Result<Self> {
        let (shape, given) = (Shape(self.shape()), bytes.len() as f64 / self.place.size as f64);
        require!(bytes.len() == self.place.bytes()?, "{given} elements do not make an array of {shape}");
        stream.upload_into(bytes, self.memory.0.view_mut()).map(|()| self)
    }
}

impl<T: Pod> Array<T> {
    /// Waits for the work that writes it, and gives its elements in row-major order.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>> {
        self.view().to_vec(stream)
    }
}

impl<T: Pod> ArrayView<'_, T> {
    /// Waits for the work that writes it, and gives its elements in row-major order.
    pub fn to_vec(self, stream: &Stream) -> Result<Vec<T>> {
        let no_room = |()| Error::Unsupported(format!("the host has no room for an array of {}", Shape(self.shape())));
        let mut values = bytemuck::try_zeroed_vec(self.len()).map_err(no_room)?;
        self.download_bytes(stream, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }
}

impl<T> ArrayView<'_, T> {
    /// As [`to_vec`](Self::to_vec), into the bytes of the values. A view that is not packed is gathered on the host, from
    /// all that it spans: a copy on the device first is faster.
    pub fn download_bytes(self, stream: &Stream, to: &mut [u8]) -> Result<()> {
        self.retyped::<Any>().gather(stream, to)
    }
}

impl ArrayView<'_, Any> {
    fn gather(self, stream: &Stream, to: &mut [u8]) -> Result<()> {
        let (Place { address, layout, size, .. }, span) = (self.place, self.span()?);
        require!(to.len() == self.place.bytes()?, "{} do not go in {} bytes", Shape(self.shape()), to.len());
        if self.is_packed() {
            return stream.download_into(span, to);
        }
        let (bytes, first) = (stream.download(span)?, (address - span.address()) as usize);
        for (index, element) in to.chunks_exact_mut(size).enumerate() {
            element.copy_from_slice(&bytes[first.wrapping_add_signed(layout.offset(index) * size as isize)..][..size]);
        }
        Ok(())
    }
}
