//! Why a build fails.

use std::path::{Path, PathBuf};

use cuda_builder::CudaBuilderError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Backend(#[from] rustc_codegen_nvvm::Error),

    #[error("{0}")]
    Builder(CudaBuilderError),

    #[error("the kernels do not compile")]
    Rustc,

    /// Holds what rustc printed.
    #[error(
        "a GPU has no `std`. Make the kernels `#![no_std]`, and put what only the host needs under \
         `[target.'cfg(not(target_os = \"cuda\"))'.dependencies]`\n\n{0}"
    )]
    NeedsStd(String),

    #[error("cannot pass the build's settings on: {0}")]
    Json(#[from] serde_json::Error),

    #[error("`warpsmith_build::compile` must be called from a build script: OUT_DIR is not set")]
    NotABuildScript,

    #[error("CudaBuilder's `{option}` is not supported: {reason}")]
    Unsupported { option: &'static str, reason: &'static str },

    #[error("cannot build in {}, as its path has a colon: set CARGO_TARGET_DIR to a folder without one", .0.display())]
    Colon(PathBuf),

    #[error("{} has no library to build: give it a src/lib.rs", .0.display())]
    NoLibrary(PathBuf),

    #[error(
        "{} has no `mod kernels` at its top level. Put the kernels in one, or have build.rs name their crate's folder",
        .0.display()
    )]
    NoModule(PathBuf),

    #[error(
        "the fix to {file} ({reason}) no longer applies. Warpsmith needs cuda_std 0.2.2 and cuda_std_macros 0.2.0 \
         from crates.io"
    )]
    StaleFix { file: &'static str, reason: &'static str },
}

impl Error {
    /// Whether another process has printed the cause.
    pub fn is_already_shown(&self) -> bool {
        matches!(self, Self::Rustc | Self::Builder(CudaBuilderError::BuildFailed))
    }
}

/// For `map_err`: names what was being done, and to which file.
pub fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| rustc_codegen_nvvm::Error::io(action, path)(cause).into()
}
