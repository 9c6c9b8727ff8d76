//! Copies between ordinary slices and the device, and within either.

use super::{Buffer, Stream, View, ViewMut};
use crate::error::require;
use crate::{Error, Result};
use bytemuck::Pod;
use cust::error::CudaResult;
use cust::memory::{AsyncCopyDestination, DevicePointer, DeviceSlice};

impl Stream {
    /// A new buffer that holds a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(data.len())?;
        self.upload_into(data, &mut buffer)?;
        Ok(buffer)
    }

    /// Copies `from` to the device. The slice is free to change once this returns.
    pub fn upload_into<'a, T: Pod>(&self, from: &[T], to: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let to = to.into();
        same_length(from.len(), to.len())?;
        match &self.shared.recording {
            // The graph keeps the slice as it is now, on the device.
            Some(recording) => self.copy(&recording.origin.upload(from)?, to),
            None => {
                self.outside_capture("upload").and_then(|()| self.upload_staged(bytemuck::cast_slice(from), to.cast()?))
            }
        }
    }

    /// Waits for the work that writes `from`, and gives its elements.
    pub fn download<'a, T: Pod>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let no_room = |()| Error::Unsupported(format!("the host has no room for a download of {} bytes", from.bytes()));
        let mut data = bytemuck::try_zeroed_vec(from.len()).map_err(no_room)?;
        self.download_into(from, &mut data)?;
        Ok(data)
    }

    /// Waits for the work that writes `from`, and copies its elements into `to`.
    pub fn download_into<'a, T: Pod>(&self, from: impl Into<View<'a, T>>, to: &mut [T]) -> Result<()> {
        let from = from.into();
        same_length(from.len(), to.len())?;
        self.outside_capture("download")?;
        self.download_staged(from.cast()?, bytemuck::cast_slice_mut(to))
    }

    /// Waits for the queued work, and then copies within the host.
    pub fn copy_on_host<T: Pod>(&self, from: &[T], to: &mut [T]) -> Result<()> {
        same_length(from.len(), to.len())?;
        self.synchronize().map(|()| to.copy_from_slice(from))
    }

    /// Queues a copy within the device.
    pub fn copy<'a, T: Pod>(&self, from: impl Into<View<'a, T>>, to: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        same_length(from.len(), to.len())?;
        self.copy_bytes(from.cast()?, to.cast()?)
    }

    fn copy_bytes(&self, from: View<'_, u8>, to: ViewMut<'_, u8>) -> Result<()> {
        // SAFETY: both resources wait for this stream before they are freed.
        self.enqueue([from.read(), to.write()], |queue| unsafe { start_copy(from, to, queue) })
    }

    /// Queues setting every byte of `to` to `byte`.
    pub fn fill_bytes<'a, T: Pod>(&self, to: impl Into<ViewMut<'a, T>>, byte: u8) -> Result<()> {
        self.set_bytes(to.into().cast()?, byte)
    }

    fn set_bytes(&self, to: ViewMut<'_, u8>, byte: u8) -> Result<()> {
        // SAFETY: the resource waits for this stream before it is freed.
        self.enqueue([to.write()], |queue| unsafe { bytes(to.0).set_8_async(byte, queue) })
    }

    /// # Safety
    /// `from` must stay alive and unchanged until the stream has done the copy.
    pub(super) unsafe fn start_upload<T: Pod>(&self, from: &[T], to: ViewMut<'_, T>) -> Result<()> {
        same_length(from.len(), to.len())?;
        let from: &[u8] = bytemuck::cast_slice(from);
        // SAFETY: the caller keeps `from`, and the resource waits for this stream before it is freed.
        self.enqueue([to.write()], |queue| unsafe { bytes(to.0).async_copy_from(from, queue) })
    }

    /// # Safety
    /// `to` must stay alive and untouched until the stream has done the copy.
    pub(super) unsafe fn start_download<T: Pod>(&self, from: View<'_, T>, to: &mut [T]) -> Result<()> {
        same_length(from.len(), to.len())?;
        let to: &mut [u8] = bytemuck::cast_slice_mut(to);
        // SAFETY: the caller keeps `to`, and the resource waits for this stream before it is freed.
        self.enqueue([from.read()], |queue| unsafe { bytes(from).async_copy_to(to, queue) })
    }
}

pub(super) fn same_length(from: usize, to: usize) -> Result<()> {
    require!(from == to, "cannot copy {from} elements into a place for {to}");
    Ok(())
}

/// # Safety
/// Both must have one length, and stay alive until `queue` has done the copy.
pub(super) unsafe fn start_copy<T: Pod>(
    from: View<'_, T>,
    to: ViewMut<'_, T>,
    queue: &cust::stream::Stream,
) -> CudaResult<()> {
    // SAFETY: as the caller promises.
    unsafe { bytes(to.0).async_copy_from(&bytes(from), queue) }
}

fn bytes<T: Pod>(view: View<'_, T>) -> DeviceSlice<u8> {
    // SAFETY: a view covers live device memory, and the slice does not outlast the call that takes it.
    unsafe { DeviceSlice::from_raw_parts(DevicePointer::from_raw(view.address), view.bytes()) }
}
