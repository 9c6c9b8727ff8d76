//! Page-locked host memory, and the queued copies that it allows.

use super::buffer::byte_len;
use super::context::Context;
use super::transfer::same_length;
use super::{Device, Stream, View, ViewMut};
use crate::Result;
use bytemuck::Pod;
use cust::memory::LockedBuffer;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// Host memory that the GPU can reach by itself, so a copy runs at the bus's full speed while the host goes on.
#[derive(Debug)]
pub struct Pinned<T> {
    bytes: LockedBuffer<u8>,
    len: usize,
    element: PhantomData<T>,
    context: Arc<Context>,
}

// SAFETY: it owns its memory as a `Vec` does, and binds its context on whichever thread drops it.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: a shared reference allows only reading.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes[..self.len * size_of::<T>()])
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        self.context.bind();
    }
}

impl Device {
    /// `len` zeros in page-locked host memory. It is slow to allocate, so reuse it.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        let size = byte_len::<T>(len)?.max(1);
        // SAFETY: every byte is written before any is read. cust's own constructor writes them one at a time.
        let bytes = self.context().call(|| unsafe {
            let mut bytes = LockedBuffer::<u8>::uninitialized(size)?;
            bytes.as_mut_ptr().write_bytes(0, size);
            Ok(bytes)
        })?;
        Ok(Pinned { bytes, len, element: PhantomData, context: self.context().clone() })
    }
}

/// A queued copy. It owns its host memory `M` until it is done, so nothing can touch that memory too early.
#[derive(Debug)]
#[must_use = "dropping it waits for the copy and frees the memory"]
pub struct Pending<M> {
    memory: Option<M>,
    stream: Stream,
    done: Option<super::Event>,
}

impl<M> Pending<M> {
    /// Waits for the copy, and gives the memory back.
    pub fn wait(mut self) -> Result<M> {
        self.finish()?;
        Ok(self.memory.take().expect("only this method takes the memory"))
    }

    fn finish(&self) -> Result<()> {
        self.done.as_ref().map_or_else(|| self.stream.synchronize(), super::Event::synchronize)
    }
}

impl<M> Drop for Pending<M> {
    fn drop(&mut self) {
        if self.memory.is_some() {
            // A copy that cannot be waited for is on a faulted device, which runs nothing more.
            let _ = self.finish();
        }
    }
}

impl Stream {
    /// Queues a copy to the device, and returns at once.
    pub fn queue_upload<'a, T: Pod>(
        &self,
        from: Pinned<T>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<Pending<Pinned<T>>> {
        // SAFETY: the `Pending` keeps the memory out of reach until the copy is done.
        self.pending(from, |from| unsafe { self.start_upload(from, to.into()) })
    }

    /// Queues a copy from the device, and returns at once.
    pub fn queue_download<'a, T: Pod>(
        &self,
        from: impl Into<View<'a, T>>,
        to: Pinned<T>,
    ) -> Result<Pending<Pinned<T>>> {
        // SAFETY: the `Pending` keeps the memory out of reach until the copy is done.
        self.pending(to, |to| unsafe { self.start_download(from.into(), to) })
    }

    /// Queues a copy within the host, and returns at once. Waiting gives back `[from, to]`.
    pub fn queue_copy_on_host<T: Pod>(&self, from: Pinned<T>, to: Pinned<T>) -> Result<Pending<[Pinned<T>; 2]>> {
        same_length(from.len(), to.len())?;
        self.pending([from, to], |[from, to]| {
            let (bytes, [from, to]) = (size_of_val(&**from), [from, to].map(|side| side.as_mut_ptr() as usize));
            // SAFETY: both sides have that many bytes, and the `Pending` keeps them out of reach until the copy is done.
            let copy = move || unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes) };
            self.enqueue([], |queue| queue.add_callback(Box::new(copy)))
        })
    }

    fn pending<M>(&self, memory: M, start: impl FnOnce(&mut M) -> Result<()>) -> Result<Pending<M>> {
        self.outside_capture("queue a copy of pinned memory")?;
        let mut pending = Pending { memory: None, stream: self.clone(), done: None };
        start(pending.memory.insert(memory))?;
        pending.done = Some(self.record()?);
        Ok(pending)
    }
}
