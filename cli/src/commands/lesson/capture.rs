//! Collects what kernels print. NVIDIA's driver writes it to C's stdout, where it would land out of order, and in the
//! midst of our JSON.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

/// While this lives, stdout is a temporary file.
pub struct Capture {
    file: File,
    stdout: OwnedFd,
}

impl Capture {
    pub fn start() -> io::Result<Self> {
        let capture = Self { file: tempfile::tempfile()?, stdout: io::stdout().as_fd().try_clone_to_owned()? };
        redirect_stdout(&capture.file)?;
        Ok(capture)
    }

    /// What was printed since the last call, if anything was.
    pub fn take(&mut self) -> Option<String> {
        flush();
        let mut text = String::new();
        // Stdout shares this file's position, so it writes from the start again.
        self.file.rewind().and_then(|()| self.file.read_to_string(&mut text)).ok()?;
        self.file.set_len(0).and_then(|()| self.file.rewind()).ok()?;
        (!text.is_empty()).then_some(text)
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        // Both descriptors are open, which leaves `dup2` no way to fail.
        let _ = redirect_stdout(&self.stdout);
    }
}

fn redirect_stdout(to: &impl AsRawFd) -> io::Result<()> {
    flush();
    // SAFETY: `to` is open, and stdout stays an open descriptor throughout.
    if unsafe { libc::dup2(to.as_raw_fd(), libc::STDOUT_FILENO) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

fn flush() {
    let _ = io::stdout().flush();
    // SAFETY: a null stream asks C to flush all of its own.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
