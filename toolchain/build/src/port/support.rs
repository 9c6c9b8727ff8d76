//! Added to `cuda_std`: what its fixes call.

use core::{
    alloc::Layout,
    panic::PanicInfo,
    sync::atomic::{AtomicU32, Ordering},
};

use crate::record::{Record, Text, WRITTEN};
use crate::{cfg::ComputeCapability, io::__assertfail, mem, thread};

unsafe extern "C" {
    /// The back end replaces a call with the compute capability of the kernel's target, such as 75.
    safe fn __warpsmith_capability() -> u32;
    safe fn __warpsmith_unroll(times: u32);
    safe fn __nvvm_trap() -> !;
}

#[inline(always)]
pub fn capability() -> ComputeCapability {
    if __warpsmith_capability() >= 80 { ComputeCapability::Compute80 } else { ComputeCapability::Compute75 }
}

const MALLOC_ALIGNMENT: usize = 16;

/// For more alignment than `malloc`'s, it takes a larger block, and keeps that block's address just below the result.
#[inline]
pub fn allocate(layout: Layout) -> *mut u8 {
    let slack = if layout.align() > MALLOC_ALIGNMENT { layout.align() } else { 0 };
    // SAFETY: the result is from 16 to `slack` bytes into the block, which leaves room both below and above it.
    unsafe {
        let block = mem::malloc(layout.size() + slack).cast::<u8>();
        if slack == 0 || block.is_null() {
            return block;
        }
        let aligned = block.add(slack - block.addr() % slack);
        aligned.cast::<*mut u8>().sub(1).write(block);
        aligned
    }
}

/// # Safety
/// [`allocate`] must have given `pointer` for this layout.
#[inline]
pub unsafe fn release(pointer: *mut u8, layout: Layout) {
    // SAFETY: this is where `allocate` left the block's address.
    unsafe {
        let block = if layout.align() > MALLOC_ALIGNMENT { pointer.cast::<*mut u8>().sub(1).read() } else { pointer };
        mem::free(block.cast());
    }
}

const EMPTY: u32 = 0;
const CLAIMED: u32 = 1;

#[repr(C)]
struct Link {
    /// Null unless the host sets it.
    record: *mut Record,
    /// Says who writes the record. It is in the GPU's memory, since most buses have no atomics on the host's.
    state: AtomicU32,
}

/// Each module has its own.
#[unsafe(no_mangle)]
static mut __warpsmith_panic_record: Link = Link { record: core::ptr::null_mut(), state: AtomicU32::new(EMPTY) };

/// A formatted message is left out, as it would give a stack frame to every kernel with a bounds check.
#[inline(always)]
pub fn panic(info: &PanicInfo) -> ! {
    let message = info.message().as_str().unwrap_or("index out of bounds, or a panic with a formatted message");
    let (file, line) = info.location().map_or(("unknown", 0), |place| (place.file(), place.line()));
    // SAFETY: the back end puts a NUL after every string literal.
    unsafe { fail(message.as_ptr(), file.as_ptr(), line) }
}

/// Stops the launch. The driver prints the failure, with its block and thread.
///
/// # Safety
/// Both strings must end in NUL.
#[inline(always)]
pub unsafe fn fail(message: *const u8, file: *const u8, line: u32) -> ! {
    // SAFETY: the caller vouches for the strings.
    unsafe {
        record(message, file, line);
        __assertfail(message, file, line, b"kernel\0".as_ptr(), 1);
    }
    __nvvm_trap()
}

#[cold]
#[inline(never)]
unsafe fn record(message: *const u8, file: *const u8, line: u32) {
    // SAFETY: the host sets the pointer to a record before any launch, and one thread alone claims the record.
    unsafe {
        let Link { record, ref state } = *&raw const __warpsmith_panic_record;
        if record.is_null() {
            return;
        }
        if state.compare_exchange(EMPTY, CLAIMED, Ordering::Relaxed, Ordering::Relaxed).is_ok() {
            (*record).line = line;
            (*record).block = thread::block_idx().into_array();
            (*record).thread = thread::thread_idx().into_array();
            copy(file, &mut (*record).file);
            copy(message, &mut (*record).message);
            thread::system_fence();
            (&raw mut (*record).state).write_volatile(WRITTEN);
            thread::system_fence();
            state.store(WRITTEN, Ordering::Relaxed);
        }
        // Any thread's trap would stop the one that is writing.
        while state.load(Ordering::Relaxed) != WRITTEN {}
    }
}

#[inline(always)]
unsafe fn copy(from: *const u8, to: &mut Text) {
    for (place, slot) in to.iter_mut().enumerate() {
        __warpsmith_unroll(1);
        // SAFETY: the loop ends at the string's NUL.
        *slot = unsafe { *from.add(place) };
        if *slot == 0 {
            return;
        }
    }
}
