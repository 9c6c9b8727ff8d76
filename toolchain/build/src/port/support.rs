//! Added to `cuda_std`: what its fixes call.

use core::panic::PanicInfo;

unsafe extern "C" {
    /// The back end replaces a call with the compute capability of the kernel's target, such as 75.
    pub safe fn __warpsmith_capability() -> u32;
}

/// Hands the panic's file and line to the driver, which adds the block and the thread. The message is left out:
/// formatting it would give a stack frame to every kernel with a bounds check.
#[inline(always)]
pub fn report_panic(info: &PanicInfo) {
    let (file, line) = info.location().map_or((b"\0".as_ptr(), 0), |place| (place.file().as_ptr(), place.line()));
    // SAFETY: all three strings end in NUL, as rustc ends a location's file name so.
    unsafe { crate::io::__assertfail(b"panic\0".as_ptr(), file, line, b"kernel\0".as_ptr(), 1) }
}
