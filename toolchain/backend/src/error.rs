//! What can go wrong, and the way out of each.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// A result of the back end.
pub type Result<T> = std::result::Result<T, Error>;

/// Why kernels could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    #[error(
        "this Rust toolchain cannot build kernels: {0}. Use Rust 1.95.0 from rustup, on x86-64 Linux: \
         `rustup toolchain install 1.95.0 --component rust-src`"
    )]
    Toolchain(String),

    #[error(
        "the back end is not tested with your build of Rust {host}, so kernels need Rust {tested} beside it, but \
         {cause}. Run `{command}`, or install micromamba so that the build can fetch it"
    )]
    Untested { host: String, tested: &'static str, cause: String, command: &'static str },

    #[error("{what} is not installed, and {cause}. {remedy}")]
    NotInstalled { what: &'static str, cause: String, remedy: &'static str },

    #[error("kernel `{kernel}` calls `{function}` from NVIDIA's maths library, but {cause}")]
    NeedsLibdevice { kernel: String, function: String, cause: Box<Error> },

    #[error("in kernel `{kernel}`: {cause}")]
    InKernel { kernel: String, cause: Box<Error> },

    #[error(
        "`{0}` is declared but defined nowhere. A kernel cannot call into a C library: the GPU's driver supplies \
         only `vprintf`, `malloc`, `free` and `__assertfail`"
    )]
    Undefined(String),

    #[error("{0}")]
    Kernel(String),

    #[error("LLVM failed: {0}")]
    Llvm(String),
}

impl Error {
    /// For `map_err`: names what was being done, and to which file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::io("read", path))
}
