//! Building the CUDA C++ peers.

use crate::bench::Unavailable;
use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use warpsmith::Capability;

/// Builds `source` as a shared library, or finds the one that this nvcc built of it before.
pub fn build(source: &str, capability: Capability) -> Result<PathBuf> {
    let toolkit = env::var_os("CUDA_HOME").unwrap_or_else(|| "/usr/local/cuda".into());
    let version = |nvcc: PathBuf| Some((Command::new(&nvcc).arg("--version").output().ok()?.stdout, nvcc));
    let found = ["nvcc".into(), PathBuf::from(toolkit).join("bin/nvcc")].into_iter().find_map(version);
    let (version, nvcc) = found.ok_or_else(|| Unavailable("its peer needs nvcc, on PATH or under CUDA_HOME".into()))?;

    let mut hasher = DefaultHasher::new();
    (source, version, capability).hash(&mut hasher);
    let cache =
        directories::ProjectDirs::from("", "", "warpsmith").context("there is no home folder to build peers in")?;
    let folder = cache.cache_dir().join("peers");
    let library = folder.join(format!("{:016x}.so", hasher.finish()));
    if !library.exists() {
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let work = tempfile::tempdir_in(&folder)?;
        fs::write(work.path().join("peer.cu"), source)?;
        let arguments = ["-O3", "-std=c++17", "-shared", "-Xcompiler=-fPIC", "peer.cu", "-o", "peer.so"];
        let output =
            Command::new(nvcc).arg(format!("-arch={capability}")).args(arguments).current_dir(&work).output()?;
        ensure!(output.status.success(), "nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr));
        fs::rename(work.path().join("peer.so"), &library)?;
    }
    Ok(library)
}
