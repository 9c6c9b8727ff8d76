//! How a kernel's panic on a GPU reaches the host.
//!
//! The driver only prints a failed assertion, and after a trap nothing on the GPU can be read. So the first thread to
//! panic writes its report to page-locked host memory, at the address that a static of its module holds. The
//! simulator needs none of this, as its own faults say as much.

mod record;

use super::raw;
use cust::error::CudaResult;
use cust::memory::{CopyDestination, DevicePointer, DeviceSlice, LockedBuffer};
use record::{Record, WRITTEN};
use std::ffi::CStr;

const POINTER: &CStr = c"__warpsmith_panic_record";

/// A context's record. It must be made and dropped while that context is current.
#[derive(Debug)]
pub(super) struct PanicRecord {
    record: LockedBuffer<u8>,
    /// The record's address. A copy from page-locked memory is complete when it returns, which others are not.
    address: LockedBuffer<u64>,
}

// SAFETY: it owns its memory as a `Vec` does, and the host only reads it.
unsafe impl Send for PanicRecord {}
// SAFETY: as above.
unsafe impl Sync for PanicRecord {}

impl PanicRecord {
    pub(super) fn new() -> CudaResult<Self> {
        let record = LockedBuffer::new(&0, size_of::<Record>())?;
        // The host and the GPU share one address space, so the address is the same on both.
        Ok(Self { address: LockedBuffer::new(&(record.as_ptr().expose_provenance() as u64), 1)?, record })
    }

    /// Has the kernels of `module`, which was just loaded from `ptx`, report here if they can panic.
    pub(super) fn connect(&self, module: &cust::module::Module, ptx: &str) -> CudaResult<()> {
        if !ptx.contains(&format!(".visible .global .align 8 .b8 {}[", POINTER.to_string_lossy())) {
            return Ok(());
        }
        let (pointer, _) = raw::global(module, POINTER)?;
        // SAFETY: the static begins with the pointer, and no kernel of the module has run yet.
        unsafe { DeviceSlice::from_raw_parts_mut(DevicePointer::<u64>::from_raw(pointer), 1) }
            .copy_from(&self.address[..])
    }

    /// The panic, if there was one. Call it only after a fault, when no thread is still writing.
    pub(super) fn report(&self) -> Option<String> {
        // SAFETY: the buffer is a record's size, and any bytes are one.
        let Record { state, line, block: [bx, by, bz], thread: [x, y, z], file, message } =
            unsafe { self.record.as_ptr().cast::<Record>().read_unaligned() };
        let (file, message) = (text(&file), text(&message));
        (state == WRITTEN)
            .then(|| format!("panic at {file}:{line}, in block ({bx}, {by}, {bz}), thread ({x}, {y}, {z}): {message}"))
    }
}

/// Up to the NUL, which text that fills the field lacks.
fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or(field)).into_owned()
}
