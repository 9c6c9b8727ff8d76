//! Copies, and when the host waits for one, as the driver's "API synchronization behavior" lays down.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cust_raw::{CUdeviceptr, CUstream};

use super::device::{Device, Work};
use super::handle::{invalid, require};
use super::stream;
use crate::code::Code;
use crate::failure::Outcome;

/// Where one side of a copy starts.
#[derive(Clone)]
pub(super) enum Place {
    Device(CUdeviceptr),
    Pinned(usize),
    Pageable(usize),
    /// Pageable memory as it was during the call.
    Staged(Arc<[u8]>),
}

/// One side of a copy, with the bytes from one row to the next and from one plane to the next.
#[derive(Clone)]
pub(super) struct Side {
    pub(super) place: Place,
    pub(super) row_pitch: usize,
    pub(super) plane_pitch: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) row_bytes: usize,
    pub(super) rows: usize,
    pub(super) planes: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Call {
    Blocking,
    Async(CUstream),
}

pub(super) struct Transfer {
    pub(super) to: Side,
    pub(super) from: Side,
    pub(super) extent: Extent,
}

impl Side {
    fn row_offsets(&self, extent: Extent) -> impl Iterator<Item = usize> + use<> {
        let Self { row_pitch, plane_pitch, .. } = *self;
        (0..extent.planes).flat_map(move |plane| (0..extent.rows).map(move |row| plane * plane_pitch + row * row_pitch))
    }

    /// Checks that the side lies within one allocation, where that can be known.
    fn check(&self, device: &Device, extent: Extent) -> Outcome {
        let span = (extent.planes - 1)
            .checked_mul(self.plane_pitch)
            .and_then(|span| span.checked_add((extent.rows - 1).checked_mul(self.row_pitch)?))
            .and_then(|span| span.checked_add(extent.row_bytes))
            .ok_or_else(|| invalid("the copy is larger than the address space"))?;
        match self.place {
            Place::Device(address) => device.check_range(address, span),
            Place::Pinned(address) => device.pinned.check(address, span),
            Place::Pageable(0) => Err(invalid("the host pointer is null")),
            Place::Pageable(_) | Place::Staged(_) => Ok(()),
        }
    }

    /// # Safety
    /// The side is host memory, and readable over the whole extent.
    unsafe fn stage(&self, address: usize, extent: Extent) -> Self {
        let mut rows = Vec::with_capacity(extent.row_bytes * extent.rows * extent.planes);
        for offset in self.row_offsets(extent) {
            // SAFETY: as the caller promises.
            rows.extend_from_slice(unsafe { &*host_bytes(address + offset, extent.row_bytes) });
        }
        let row_pitch = extent.row_bytes;
        Self { place: Place::Staged(rows.into()), row_pitch, plane_pitch: row_pitch * extent.rows }
    }
}

fn host_bytes(address: usize, length: usize) -> *mut [u8] {
    ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(address), length)
}

impl Transfer {
    /// # Safety
    /// Pageable memory is valid during this call; or, if the stream is being captured, at every replay.
    pub(super) unsafe fn start(mut self, device: &mut Device, call: Call) -> Outcome {
        let (handle, blocking) = match call {
            Call::Blocking => (ptr::null_mut(), true),
            Call::Async(handle) => (handle, false),
        };
        let captured = device.captures.of_stream(device.stream(handle)?)?.is_some();
        if [self.extent.row_bytes, self.extent.rows, self.extent.planes].contains(&0) {
            return Ok(());
        }
        self.check(device)?;
        if let (Place::Pageable(address), false) = (&self.from.place, captured) {
            if blocking {
                stream::synchronize(device, handle)?;
            }
            // The call returns once the bytes are staged. They may reach the device later, even from a blocking call.
            // SAFETY: as the caller promises.
            self.from = unsafe { self.from.stage(*address, self.extent) };
        }
        let host_waits = match (&self.from.place, &self.to.place) {
            (_, Place::Pageable(_)) | (Place::Pinned(_) | Place::Staged(_), Place::Pinned(_)) => !captured,
            (Place::Pinned(_), _) | (_, Place::Pinned(_)) => blocking,
            _ => false,
        };
        // SAFETY: the host waits for any copy that is left with pageable memory, unless it is captured.
        device.submit(handle, Work::new(move |device| unsafe { self.run(device) }))?;
        if host_waits { stream::synchronize(device, handle) } else { Ok(()) }
    }

    fn check(&self, device: &Device) -> Outcome {
        self.from.check(device, self.extent)?;
        self.to.check(device, self.extent)
    }

    /// # Safety
    /// Pageable memory is valid.
    unsafe fn run(&self, device: &mut Device) -> Outcome {
        let freed = |_| Code::ILLEGAL_ADDRESS.because("out-of-bounds: a queued copy uses memory that was freed");
        self.check(device).map_err(freed)?;
        let length = self.extent.row_bytes;
        for (to, from) in self.to.row_offsets(self.extent).zip(self.from.row_offsets(self.extent)) {
            let source = match &self.from.place {
                Place::Device(address) => Source::Device(address + from as u64),
                Place::Pinned(address) | Place::Pageable(address) => Source::Host(host_bytes(address + from, length)),
                Place::Staged(bytes) => Source::Host(&raw const bytes[from..from + length]),
            };
            // SAFETY: pinned memory was just checked, and the caller vouches for pageable memory.
            unsafe { source.copy_row(device, &self.to.place, to, length) }?;
        }
        Ok(())
    }
}

enum Source {
    Device(CUdeviceptr),
    Host(*const [u8]),
}

impl Source {
    /// # Safety
    /// Host memory on either side is valid for `length` bytes.
    unsafe fn copy_row(self, device: &mut Device, to: &Place, offset: usize, length: usize) -> Outcome {
        let memory = device.simulator.memory_mut();
        // SAFETY: as the caller promises.
        let copied = unsafe {
            match (self, to) {
                (Self::Device(from), Place::Device(to)) => memory.copy(to + offset as u64, from, length),
                (Self::Host(from), Place::Device(to)) => memory.write(to + offset as u64, &*from),
                (Self::Device(from), Place::Pinned(to) | Place::Pageable(to)) => {
                    memory.read(from, &mut *host_bytes(to + offset, length))
                }
                (Self::Host(from), Place::Pinned(to) | Place::Pageable(to)) => {
                    host_bytes(to + offset, length).cast::<u8>().copy_from(from.cast(), length);
                    Ok(())
                }
                (_, Place::Staged(_)) => unreachable!("only a source is staged"),
            }
        };
        Ok(copied?)
    }
}

impl Device {
    pub(super) fn host_place(&self, pointer: *const c_void) -> Place {
        let address = pointer.expose_provenance();
        if self.pinned.check(address, 1).is_ok() { Place::Pinned(address) } else { Place::Pageable(address) }
    }

    /// # Safety
    /// As for [`Transfer::start`].
    unsafe fn copy_bytes(&mut self, to: Place, from: Place, bytes: usize, call: Call) -> Outcome {
        require!(bytes <= isize::MAX as usize, "the copy is larger than the address space");
        let [to, from] = [to, from].map(|place| Side { place, row_pitch: 0, plane_pitch: 0 });
        // SAFETY: as the caller promises.
        unsafe { Transfer { to, from, extent: Extent { row_bytes: bytes, rows: 1, planes: 1 } }.start(self, call) }
    }
}

pub(crate) unsafe fn upload(device: &mut Device, to: CUdeviceptr, from: *const c_void, bytes: usize) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { device.copy_bytes(Place::Device(to), device.host_place(from), bytes, Call::Blocking) }
}

pub(crate) unsafe fn download(device: &mut Device, to: *mut c_void, from: CUdeviceptr, bytes: usize) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { device.copy_bytes(device.host_place(to), Place::Device(from), bytes, Call::Blocking) }
}

pub(crate) fn within(device: &mut Device, to: CUdeviceptr, from: CUdeviceptr, bytes: usize) -> Outcome {
    within_async(device, to, from, bytes, ptr::null_mut())
}

pub(crate) unsafe fn upload_async(
    device: &mut Device,
    to: CUdeviceptr,
    from: *const c_void,
    bytes: usize,
    stream: CUstream,
) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { device.copy_bytes(Place::Device(to), device.host_place(from), bytes, Call::Async(stream)) }
}

pub(crate) unsafe fn download_async(
    device: &mut Device,
    to: *mut c_void,
    from: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { device.copy_bytes(device.host_place(to), Place::Device(from), bytes, Call::Async(stream)) }
}

pub(crate) fn within_async(
    device: &mut Device,
    to: CUdeviceptr,
    from: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> Outcome {
    // SAFETY: no host memory takes part.
    unsafe { device.copy_bytes(Place::Device(to), Place::Device(from), bytes, Call::Async(stream)) }
}
