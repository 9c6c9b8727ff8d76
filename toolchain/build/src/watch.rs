//! Has the build script run again when anything that went into the kernels changes.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::{
    cargo::{Artifact, CLIPPY},
    directive,
    error::{self, Result},
    job::Job,
    workspaces,
};

pub fn inputs(kernels: &Path, library: &Path, artifacts: &[Artifact], rust_source: &Path, job: &Job) -> Result<()> {
    let rule = library.with_extension("d");
    let rule = fs::read_to_string(&rule).map_err(error::io("read", &rule))?;
    let local = artifacts.iter().filter(|artifact| artifact.package_id.starts_with("path+"));
    let manifests = local.map(|artifact| artifact.manifest_path.clone());
    let lock_file = kernels.ancestors().map(|folder| folder.join("Cargo.lock")).find(|file| file.exists());
    // A folder that holds the host's package, or what a build writes, would look changed after every build.
    let changing = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).into_iter().chain([job.work_folder.clone()]);
    let is_still = changing.flat_map(|folder| folder.canonicalize()).all(|folder| !folder.starts_with(kernels));
    for file in
        prerequisites(&rule).into_iter().chain(manifests).chain(lock_file).chain(is_still.then(|| kernels.into()))
    {
        if !file.starts_with(rust_source) && !file.starts_with(workspaces::folder(job)) && file.exists() {
            directive("rerun-if-changed", file.display());
        }
    }
    for variable in [CLIPPY, "WARPSMITH_LIBDEVICE", "WARPSMITH_PTXAS", "CUDA_PATH"] {
        directive("rerun-if-env-changed", variable);
    }
    Ok(())
}

/// The files after the colon of a Makefile rule.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let protected = rule.lines().next().unwrap_or_default().replace("\\ ", "\0");
    protected.split(' ').skip(1).map(|file| file.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watched_files_may_have_spaces_in_their_paths() {
        let files = prerequisites("/my\\ app/lib.a: /my\\ app/src/lib.rs /device/lib.rs\n");
        assert_eq!(files, [Path::new("/my app/src/lib.rs"), Path::new("/device/lib.rs")]);
    }
}
