//! Typed device memory.

use super::resource::Resource;
use super::{Stream, View, ViewMut};
use crate::{Error, Result};
use bytemuck::Pod;
use cust::memory::DeviceBuffer;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

/// An array in a device's global memory.
///
/// It may be used and dropped on any thread and with any of the device's streams. Dropping it waits for the work that
/// uses it.
#[derive(Debug)]
pub struct Buffer<T> {
    pub(super) resource: Arc<Resource>,
    pub(super) address: u64,
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(super) fn from_parts(resource: Arc<Resource>, address: u64, len: usize) -> Self {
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

    /// All of it, to read.
    pub fn view(&self) -> View<'_, T> {
        View::from_parts(&self.resource, self.address, self.len)
    }

    /// All of it, to write.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.view())
    }

    /// A part of it, to read.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(range)
    }

    /// A part of it, to write.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view_mut().slice(range)
    }
}

impl Stream {
    /// A buffer whose contents are unspecified: an output to be. The simulator reports a read before the first write.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = byte_len::<T>(len)?;
        if let Some(lent) = self.lent(len, "uint8", &[bytes]) {
            return lent;
        }
        let memory = self.allocate(bytes)?;
        let address = memory.as_device_ptr().as_raw();
        let resource = if len == 0 { Resource::new } else { Resource::blank };
        Ok(Buffer::from_parts(resource(self.device().context(), memory), address, len))
    }

    /// A buffer of zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill_bytes(&mut buffer, 0)?;
        Ok(buffer)
    }

    pub(super) fn allocate(&self, bytes: usize) -> Result<DeviceBuffer<u8>> {
        // cust gives an empty buffer a null pointer, which a Rust slice on the device must never have.
        // SAFETY: any bytes are valid `u8`s.
        self.device().making_room(|| unsafe { DeviceBuffer::uninitialized(bytes.max(1)) })
    }
}

/// The size of `len` elements, if memory could hold that many.
pub(super) fn byte_len<T>(len: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0, "device memory cannot hold a type of no size") };
    const { assert!(align_of::<T>() <= 256, "the driver aligns memory to 256 bytes") };
    let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| isize::try_from(bytes).is_ok());
    bytes.ok_or_else(|| Error::Invalid(format!("{len} elements of {} bytes cannot fit in memory", size_of::<T>())))
}
