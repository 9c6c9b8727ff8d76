//! Sharing memory and streams with code that uses cust, or the driver, directly.

use super::buffer::byte_len;
use super::resource::{Access, Queue, Resource};
use super::{Buffer, Device, Stream, View, ViewMut, raw};
use crate::Result;
use crate::error::require;
use bytemuck::Pod;
use cust::memory::{DeviceCopy, DevicePointer};
use std::any::Any;

impl Device {
    /// Makes this device's context current on this thread, so that cust's calls go to it.
    ///
    /// On a GPU that is the primary context, which cust's `Context::new`, the CUDA runtime and cuBLAS use too.
    pub fn make_current(&self) -> Result<()> {
        self.context().call(|| Ok(()))
    }

    /// Queues ops on a stream that something else owns, such as cust's `Stream::as_inner()`. It is never destroyed here.
    ///
    /// # Safety
    /// `stream` must be null or a live stream, and stay so until the result and all its clones are dropped.
    pub unsafe fn borrow_stream(&self, stream: cust::sys::CUstream) -> Result<Stream> {
        // SAFETY: the caller keeps the stream alive.
        let owner = self.context().call(|| unsafe { raw::context_of(stream) })?;
        require!(owner == self.context().as_raw(), "the stream belongs to another context than this device's");
        // SAFETY: as above. A queue makes no call on its stream after the last clone is dropped.
        Ok(Stream::on(self, unsafe { Queue::borrowing(self.context(), stream) }))
    }
}

impl Stream {
    /// This stream as cust knows it, with its context made current.
    pub fn as_cust(&self) -> Result<&cust::stream::Stream> {
        self.device().make_current().map(|()| &*self.shared.queue.inner)
    }

    /// The address of `view`, for other code to read in work that it queues on this stream.
    ///
    /// That work is ordered like an op's, provided that it is queued before the buffer is next written or dropped.
    pub fn lend_address<'a, T: Pod>(&self, view: impl Into<View<'a, T>>) -> Result<u64> {
        let view = view.into();
        self.enqueue([view.read()], |_| Ok(view.address))
    }

    /// The address of `view`, for other code to write in work that it queues on this stream.
    ///
    /// That work is ordered like an op's, provided that it is queued before the buffer is next used or dropped.
    pub fn lend_address_mut<'a, T: Pod>(&self, view: impl Into<ViewMut<'a, T>>) -> Result<u64> {
        let view = view.into();
        self.enqueue([view.write()], |_| Ok(view.0.address))
    }

    /// Device memory that something else owns, as a buffer. Dropping that waits for its work, and frees nothing.
    ///
    /// # Safety
    /// `address` must lead to `len` elements on this device, and all earlier work on them must be finished or queued on
    /// this stream. Until the buffer and any graph that uses it are dropped, nothing else may use or free them.
    pub unsafe fn borrow_address<T: Pod>(&self, address: u64, len: usize) -> Result<Buffer<T>> {
        if byte_len::<T>(len)? == 0 {
            // An empty buffer of cust's has a null pointer, which a Rust slice on the device must never have.
            return self.alloc(0);
        }
        let usable = address != 0 && address.is_multiple_of(align_of::<T>() as u64);
        require!(usable, "cannot borrow {address:#x}: it is null, or not aligned for {}", std::any::type_name::<T>());
        // SAFETY: as the caller promises.
        unsafe { self.adopt((), address, len) }
    }

    /// [`lend_address`](Self::lend_address), as cust's pointer. cust has none for some types, such as `bf16`.
    pub fn lend<'a, T: Pod + DeviceCopy>(&self, view: impl Into<View<'a, T>>) -> Result<DevicePointer<T>> {
        self.lend_address(view).map(DevicePointer::from_raw)
    }

    /// [`lend_address_mut`](Self::lend_address_mut), as cust's pointer.
    pub fn lend_mut<'a, T: Pod + DeviceCopy>(&self, view: impl Into<ViewMut<'a, T>>) -> Result<DevicePointer<T>> {
        self.lend_address_mut(view).map(DevicePointer::from_raw)
    }

    /// [`borrow_address`](Self::borrow_address), from cust's pointer.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn borrow_buffer<T: Pod + DeviceCopy>(
        &self,
        pointer: DevicePointer<T>,
        len: usize,
    ) -> Result<Buffer<T>> {
        // SAFETY: as the caller promises.
        unsafe { self.borrow_address(pointer.as_raw(), len) }
    }

    /// # Safety
    /// As for [`borrow_address`](Self::borrow_address), with the memory alive until `owner` is dropped.
    pub(crate) unsafe fn adopt<T: Pod>(
        &self,
        owner: impl Any + Send + Sync,
        address: u64,
        len: usize,
    ) -> Result<Buffer<T>> {
        let resource = Resource::new(self.device().context(), owner);
        self.enqueue([(&resource, Access::Write)], |_| Ok(()))?;
        Ok(Buffer::from_parts(resource, address, len))
    }

    /// # Safety
    /// The bytes must be on this device, and the caller must order all the work on them.
    pub(crate) unsafe fn untracked(&self, address: u64, len: usize) -> ViewMut<'_, u8> {
        ViewMut(View::from_parts(&self.device().shared.untracked, address, len))
    }
}
