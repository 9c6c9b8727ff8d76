//! Finds what a build needs beside rustc, and fetches it where it can.

mod conda;
mod rust;
mod rustup;
mod tested;

use std::{
    env,
    path::{Path, PathBuf},
};

pub use rust::Rust;
#[doc(hidden)]
pub use tested::Choice;

use crate::{Error, Result};

const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
const LIBDEVICE_VARIABLE: &str = "WARPSMITH_LIBDEVICE";
const LIBDEVICE_PACKAGE: &str = "cuda-nvvm-tools=13.0";

/// NVIDIA's maths library, if it is on this machine. `WARPSMITH_LIBDEVICE` names one, or none if it is empty.
pub fn find_libdevice() -> Option<PathBuf> {
    // Debian and Ubuntu keep it apart from the rest of the toolkit.
    let packaged = PathBuf::from("/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc");
    let search = || toolkits().map(|root| root.join(LIBDEVICE)).chain([packaged]).find(|path| path.is_file());
    chosen(LIBDEVICE_VARIABLE).unwrap_or_else(search)
}

/// NVIDIA's maths library, fetched from conda-forge into `cache_folder` if it is not on this machine.
pub fn libdevice(cache_folder: &Path) -> Result<PathBuf> {
    let missing = |cause| Error::NotInstalled {
        what: "libdevice",
        cause,
        remedy: "Install the CUDA toolkit and set CUDA_PATH to it, or install micromamba so that the build can fetch \
                 conda-forge's cuda-nvvm-tools, or set WARPSMITH_LIBDEVICE to a libdevice.10.bc",
    };
    match (find_libdevice(), chosen(LIBDEVICE_VARIABLE)) {
        (Some(path), _) => Ok(path),
        (None, Some(_)) => Err(missing(format!("an empty {LIBDEVICE_VARIABLE} forbids fetching it"))),
        (None, None) => conda::fetch(LIBDEVICE_PACKAGE, LIBDEVICE, cache_folder).map_err(missing),
    }
}

/// NVIDIA's assembler, if it is on this machine. `WARPSMITH_PTXAS` names one, or none if it is empty.
pub fn find_ptxas() -> Option<PathBuf> {
    let in_toolkit = || toolkits().map(|root| root.join("bin/ptxas")).find(|path| path.is_file());
    chosen("WARPSMITH_PTXAS").unwrap_or_else(|| on_path("ptxas").or_else(in_toolkit))
}

/// The program that fetches from conda-forge, if it is on this machine.
pub fn find_micromamba() -> Option<PathBuf> {
    // Its installer makes `micromamba` a shell function, and leaves the program's path here.
    on_path("micromamba").or_else(|| env::var_os("MAMBA_EXE").map(PathBuf::from).filter(|path| path.is_file()))
}

/// Whether the user has asked to do without libdevice.
pub(crate) fn declines_libdevice() -> bool {
    chosen(LIBDEVICE_VARIABLE) == Some(None)
}

fn is_offline() -> bool {
    env::var_os("CARGO_NET_OFFLINE").is_some_and(|value| value == "true")
}

/// What `variable` says, if it is set: a path, or that there is none.
fn chosen(variable: &str) -> Option<Option<PathBuf>> {
    env::var_os(variable).map(|path| (!path.is_empty()).then(|| path.into()))
}

fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let beside_nvcc = on_path("nvcc").and_then(|nvcc| Some(nvcc.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    named.map(PathBuf::from).chain(beside_nvcc).chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}
