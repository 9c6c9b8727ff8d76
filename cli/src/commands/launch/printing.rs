//! Catching what a kernel prints. A GPU's driver prints through C's `stdout`, so this works on the file descriptor.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use crate::error::{Error, Result};

/// Runs `work`, and gives what it would have written to stdout.
pub fn divert<R>(work: impl FnOnce() -> R) -> Result<(R, String)> {
    let divert = || {
        let (mut file, original) = (tempfile::tempfile()?, io::stdout().as_fd().try_clone_to_owned()?);
        point_stdout_at(file.as_fd())?;
        let result = work();
        point_stdout_at(original.as_fd())?;
        read_back(&mut file).map(|printed| (result, printed))
    };
    divert().map_err(|cause| Error::failure(format!("cannot keep what the kernel prints in a temporary file: {cause}")))
}

/// For a launch that failed, and so has no report to hold its printing.
pub fn show_on_stderr(printed: &str) {
    // With stderr gone, there is nowhere left to report that.
    let _ = io::stderr().write_all(printed.as_bytes());
}

fn point_stdout_at(target: BorrowedFd<'_>) -> io::Result<()> {
    io::stdout().flush()?;
    // SAFETY: a null stream means every stream, and descriptor 1 stays open throughout.
    let status = unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(target.as_raw_fd(), libc::STDOUT_FILENO)
    };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn read_back(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
