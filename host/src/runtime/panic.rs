//! How a kernel's panic on a GPU reaches the host.
//!
//! The driver only prints a failed assertion, and after a trap nothing on the GPU can be read. So the first thread to
//! panic writes its report to page-locked host memory, at the address that a static of its module holds. The
//! simulator needs none of this, as its own faults say as much.

mod record;

use super::raw;
use cust::error::CudaResult;
use cust::memory::{AsyncCopyDestination, DevicePointer, DeviceSlice, LockedBuffer};
use record::{Record, WRITTEN};
use std::ffi::CStr;
use std::mem::ManuallyDrop;

const POINTER: &CStr = c"__warpsmith_panic_record";

/// A context's record. It must be made and dropped while that context is current.
#[derive(Debug)]
pub(super) struct PanicRecord(LockedBuffer<u8>);

// SAFETY: it owns its memory as a `Vec` does, and the host only reads it.
unsafe impl Send for PanicRecord {}
// SAFETY: as above.
unsafe impl Sync for PanicRecord {}

impl PanicRecord {
    pub(super) fn new() -> CudaResult<Self> {
        LockedBuffer::new(&0, size_of::<Record>()).map(Self)
    }

    /// Has the kernels of `module`, which was just loaded from `ptx`, report here if they can panic.
    pub(super) fn connect(&self, module: &cust::module::Module, ptx: &str) -> CudaResult<()> {
        if !ptx.contains(&format!(".visible .global .align 8 .b8 {}[", POINTER.to_string_lossy())) {
            return Ok(());
        }
        // A capture may be under way, which a copy on the default stream or a wait in a stricter mode would spoil.
        let (_relaxed, stream) = (raw::ThreadState::relax(), ManuallyDrop::into_inner(raw::non_blocking_stream()?));
        let pointer = DevicePointer::from_raw(raw::global(module, POINTER)?.0);
        // The host and the GPU share one address space, so the address is the same on both.
        let address = [self.0.as_ptr().expose_provenance() as u64];
        // SAFETY: the static begins with the pointer, no kernel of the module has run yet, and the copy is waited for.
        unsafe { DeviceSlice::from_raw_parts_mut(pointer, 1).async_copy_from(&address, &stream) }?;
        stream.synchronize()
    }

    /// The panic, if there was one. Call it only after a fault, when no thread is still writing.
    pub(super) fn report(&self) -> Option<String> {
        // SAFETY: the buffer is a record's size, and any bytes are one.
        let Record { state, line, block: [bx, by, bz], thread: [x, y, z], file, message } =
            unsafe { self.0.as_ptr().cast::<Record>().read_unaligned() };
        let (file, message) = (text(&file), text(&message));
        (state == WRITTEN)
            .then(|| format!("panic at {file}:{line}, in block ({bx}, {by}, {bz}), thread ({x}, {y}, {z}): {message}"))
    }
}

/// Up to the NUL, which text that fills the field lacks.
fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or(field)).into_owned()
}
