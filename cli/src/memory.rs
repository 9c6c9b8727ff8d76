//! Ends the program with a message, where Rust would abort it for want of memory.
//!
//! An allocator cannot tell whether its caller will cope with a failure. So it only notes the size, for when one does not.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static REFUSED: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Noting = Noting;

struct Noting;

#[inline]
fn noted(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() {
        REFUSED.store(bytes, Relaxed);
        // SAFETY: the handler has the signature that `signal` expects, and makes only async-signal-safe calls.
        unsafe { libc::signal(libc::SIGABRT, explain as *const () as libc::sighandler_t) };
    }
    memory
}

extern "C" fn explain(_: c_int) {
    let (mut message, mebibytes) = (std::io::Cursor::new([0; 160]), REFUSED.load(Relaxed).div_ceil(1 << 20));
    let _ = writeln!(
        message,
        "error: out of memory: this needs at least {mebibytes} MiB more; free some, or give it less at once"
    );
    crate::files::remove_unfinished();
    // SAFETY: the message is that long.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.get_ref().as_ptr().cast(), message.position() as usize);
        libc::_exit(2);
    }
}

// SAFETY: every call is passed on as it came.
unsafe impl GlobalAlloc for Noting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        noted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        noted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        noted(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
