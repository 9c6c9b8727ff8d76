//! Stands in for rust-cuda's `find_cuda_helper`, so that nothing links against a CUDA toolkit.
//!
//! The build scripts of `cust`, `cust_raw` and `nvvm` call these functions, and so does `cuda_builder`.

use std::{env, fs, path::PathBuf};

/// Links nothing: `warpsmith-driver` defines the `cu*` entry points and loads the driver at run time.
pub fn include_cuda() {}

/// No toolkit is needed, so none is looked for.
pub fn find_cuda_root() -> Option<PathBuf> {
    None
}

/// No toolkit is needed, so none of its libraries are.
pub fn find_cuda_lib_dirs() -> Vec<PathBuf> {
    Vec::new()
}

/// A folder with an empty `libnvvm`. The `nvvm` crate asks the linker for that library, but nothing calls it.
pub fn find_libnvvm_bin_dir() -> String {
    let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR for a build script");
    fs::write(format!("{folder}/libnvvm.a"), "!<arch>\n").expect("a build script can write to OUT_DIR");
    folder
}
