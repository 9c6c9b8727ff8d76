//! Removes a half-written temporary file when a signal ends the process, since destructors do not run then.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The file being written, or null. Commands write one file at a time.
static UNFINISHED: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

/// While this lives, Ctrl-C and its kin remove the file.
pub struct RemoveOnSignal(());

impl RemoveOnSignal {
    pub fn new(path: &Path) -> Self {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(install_handlers);
        if let Ok(path) = CString::new(path.as_os_str().as_bytes()) {
            // Never freed: a handler on another thread may be reading it.
            UNFINISHED.store(path.into_raw(), Ordering::SeqCst);
        }
        Self(())
    }
}

impl Drop for RemoveOnSignal {
    fn drop(&mut self) {
        UNFINISHED.store(ptr::null_mut(), Ordering::SeqCst);
    }
}

fn install_handlers() {
    // SAFETY: the handler has the signature that `signal` expects, and makes only async-signal-safe calls.
    unsafe {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // A signal that our parent chose to ignore, as `nohup` does, stays ignored.
            if libc::signal(signal, remove_and_die as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        // A write past `ulimit -f` then fails like any other, with a message.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// For a signal's handler that ends the process.
pub fn remove_unfinished() {
    let path = UNFINISHED.load(Ordering::SeqCst);
    if !path.is_null() {
        // SAFETY: it is a C string that is never freed, and the call is async-signal-safe.
        unsafe { libc::unlink(path) };
    }
}

extern "C" fn remove_and_die(signal: c_int) {
    remove_unfinished();
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
