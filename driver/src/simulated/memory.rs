//! Allocating, freeing and filling memory.

use std::ffi::{c_uint, c_void};
use std::ptr;

use cust_raw::{CUdeviceptr, CUstream};
use warpsmith_sim::MemoryError;

use super::device::{Device, Work};
use super::generation::TEXTURE_ALIGNMENT;
use super::handle::{give, invalid, require};
use crate::code::Code;
use crate::failure::{Outcome, Refusal};

impl From<MemoryError> for Refusal {
    fn from(error: MemoryError) -> Self {
        let no_room = matches!(error, MemoryError::OutOfMemory { .. });
        if no_room { Code::OUT_OF_MEMORY } else { Code::INVALID_VALUE }.because(error.to_string())
    }
}

impl Device {
    fn free_bytes(&self) -> usize {
        self.options.memory.saturating_sub(self.simulator.memory().allocated_bytes())
    }

    /// Takes `bytes` of the device's memory.
    pub(super) fn reserve(&mut self, bytes: usize) -> Outcome<CUdeviceptr> {
        let free = self.free_bytes();
        if bytes > free {
            return Err(Code::OUT_OF_MEMORY.because(format!("{bytes} bytes were asked for, and {free} are free")));
        }
        let address = self.simulator.memory_mut().allocate(bytes)?;
        self.peak_memory = self.peak_memory.max(self.simulator.memory().allocated_bytes());
        Ok(address)
    }

    fn allocate(&mut self, bytes: usize) -> Outcome<CUdeviceptr> {
        require!(bytes > 0, "cannot allocate 0 bytes");
        let address = self.reserve(bytes)?;
        self.allocations.insert(address);
        Ok(address)
    }

    fn disown(&mut self, address: CUdeviceptr) -> Outcome {
        if self.allocations.remove(&address) { Ok(()) } else { Err(MemoryError::NotAllocated { address }.into()) }
    }

    pub(super) fn check_range(&self, address: CUdeviceptr, bytes: usize) -> Outcome {
        let room = self.simulator.memory().allocation_at(address).map(|(start, size)| start + size as u64 - address);
        if room >= Some(bytes as u64) { Ok(()) } else { Err(MemoryError::OutOfBounds { address, bytes }.into()) }
    }

    /// Frees something once all queued work has run, as the driver does. It is freed even if that work faults.
    pub(super) fn free_when_idle(&mut self, free: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.captures.forbid_unless_relaxed("freeing memory")?;
        self.wait_for_all().and(free(self))
    }

    /// Memory from `cuMemAllocAsync` in a capture belongs to the graph, under rules that are not modelled.
    fn refuse_graph_memory(&mut self, stream: CUstream) -> Outcome {
        let refusal = || Code::NOT_SUPPORTED.because("the simulator does not model allocation inside a graph");
        self.captures.of_stream(self.stream(stream)?)?.map_or(Ok(()), |capture| Err(capture.invalidate(refusal())))
    }
}

pub(crate) unsafe fn info(device: &mut Device, free: *mut usize, total: *mut usize) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(free, || Ok(device.free_bytes())).and(give(total, || Ok(device.options.memory))) }
}

pub(crate) unsafe fn allocate(device: &mut Device, address: *mut CUdeviceptr, bytes: usize) -> Outcome {
    device.captures.forbid_unless_relaxed("allocating memory")?;
    // SAFETY: the entry point's contract.
    unsafe { give(address, || device.allocate(bytes)) }
}

pub(crate) unsafe fn allocate_pitched(
    device: &mut Device,
    address: *mut CUdeviceptr,
    pitch: *mut usize,
    width: usize,
    height: usize,
    element: c_uint,
) -> Outcome {
    require!([4, 8, 16].contains(&element), "the element size is {element}, and must be 4, 8 or 16");
    let padded = width.checked_next_multiple_of(TEXTURE_ALIGNMENT as usize).ok_or(Code::OUT_OF_MEMORY)?;
    // SAFETY: the entry point's contract.
    unsafe {
        give(pitch, || Ok(padded))?;
        allocate(device, address, padded.saturating_mul(height))
    }
}

pub(crate) unsafe fn allocate_async(
    device: &mut Device,
    address: *mut CUdeviceptr,
    bytes: usize,
    stream: CUstream,
) -> Outcome {
    device.refuse_graph_memory(stream)?;
    if bytes > device.free_bytes() {
        // Queued frees may make room.
        device.wait_for_all()?;
    }
    // SAFETY: the entry point's contract.
    unsafe { give(address, || if bytes == 0 { Ok(0) } else { device.allocate(bytes) }) }
}

pub(crate) fn free(device: &mut Device, address: CUdeviceptr) -> Outcome {
    if address == 0 {
        return Ok(());
    }
    device.free_when_idle(|device| {
        device.disown(address)?;
        Ok(device.simulator.memory_mut().free(address)?)
    })
}

pub(crate) fn free_async(device: &mut Device, address: CUdeviceptr, stream: CUstream) -> Outcome {
    if address == 0 || device.has_faulted() {
        return free(device, address);
    }
    device.refuse_graph_memory(stream)?;
    device.disown(address)?;
    device.submit(stream, Work::new(move |device| Ok(device.simulator.memory_mut().free(address)?)))
}

pub(crate) unsafe fn allocate_pinned(device: &mut Device, pointer: *mut *mut c_void, bytes: usize) -> Outcome {
    device.captures.forbid_unless_relaxed("allocating pinned memory")?;
    // SAFETY: the entry point's contract.
    unsafe { give(pointer, || device.pinned.allocate(bytes)) }
}

pub(crate) unsafe fn allocate_pinned_with_flags(
    device: &mut Device,
    pointer: *mut *mut c_void,
    bytes: usize,
    flags: c_uint,
) -> Outcome {
    require!(flags < 8, "{flags:#x} is not a set of flags for pinned memory");
    // SAFETY: the entry point's contract.
    unsafe { allocate_pinned(device, pointer, bytes) }
}

pub(crate) fn free_pinned(device: &mut Device, pointer: *mut c_void) -> Outcome {
    if pointer.is_null() { Ok(()) } else { device.free_when_idle(|device| device.pinned.free(pointer.addr())) }
}

/// Even this form of a memset returns before it has run.
pub(crate) fn fill<T: Into<u32>>(device: &mut Device, to: CUdeviceptr, value: T, count: usize) -> Outcome {
    fill_async(device, to, value, count, ptr::null_mut())
}

pub(crate) fn fill_async<T: Into<u32>>(
    device: &mut Device,
    to: CUdeviceptr,
    value: T,
    count: usize,
    stream: CUstream,
) -> Outcome {
    let (pattern, width) = (value.into().to_le_bytes(), size_of::<T>());
    if count == 0 {
        return device.stream(stream).map(drop);
    }
    require!(to.is_multiple_of(width as u64), "misaligned: {to:#x} is not a multiple of {width}");
    let bytes = count.checked_mul(width).ok_or_else(|| invalid("the memset is larger than the address space"))?;
    device.check_range(to, bytes)?;
    let freed = |_| Code::ILLEGAL_ADDRESS.because("out-of-bounds: a queued memset uses memory that was freed");
    let fill =
        move |device: &mut Device| device.simulator.memory_mut().fill(to, &pattern[..width], count).map_err(freed);
    device.submit(stream, Work::new(fill))
}
