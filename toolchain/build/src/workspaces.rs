//! Two small workspaces, through which the GPU build needs no package that the host's build has not locked. That is
//! what lets it run offline, or from vendored sources.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;

use crate::{
    announced::Announced,
    directive,
    error::{self, Result},
    features::Features,
    job::Job,
    outer,
    output::write_if_changed,
};

const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";

/// Holds the workspaces that a build writes.
pub fn folder(job: &Job) -> PathBuf {
    job.work_folder.join("workspaces")
}

/// Stands for the standard library's workspace. Cargo would resolve all of that, with the packages from crates.io that
/// only `std` needs, and neither `cargo fetch` nor `cargo vendor` knows of them.
pub fn for_core(rust_source: &Path, job: &Job) -> Result<PathBuf> {
    let alloc = json!(rust_source.join("alloc"));
    let tables = format!("alloc = {{ path = {alloc}, features = ['compiler-builtins-mem'] }}");
    write(folder(job).join("sysroot"), "sysroot", &tables)
}

/// A crate of kernels that is a dependency of the workspace being built, as the built-in ones are. Its own workspace
/// would have other versions, or be gone once it is vendored.
pub struct Dependency {
    pub name: String,
    /// What a manifest says, between the braces, to find it.
    source: String,
    lock_file: String,
}

impl Dependency {
    pub fn find(kernels: &Path, job: &Job) -> Option<Self> {
        let Announced { name, version, .. } = Announced::by(kernels)?;
        let root = job.outer.workspace().filter(|root| outer::workspace_of(kernels).as_ref() != Some(root))?;
        let lock_file = fs::read_to_string(root.join("Cargo.lock")).ok()?.replace("\r\n", "\n");
        directive("rerun-if-changed", root.join("Cargo.lock").display());
        let (_, entry) = lock_file.split_once(&format!("name = \"{name}\"\nversion = \"{version}\"\n"))?;
        let source = match entry.strip_prefix("source = \"").and_then(|rest| rest.split('"').next()) {
            Some(locked) => format!("version = '={version}'{}", source_keys(locked)),
            None => format!("path = {}", json!(kernels)),
        };
        Some(Self { name, source, lock_file })
    }

    /// The manifest of a workspace that has the outer one's lock file, and depends on this crate alone.
    pub fn manifest(&self, features: &Features, job: &Job) -> Result<PathBuf> {
        let (Self { name, source, lock_file }, named) = (self, json!(features.named));
        let line = format!("{name} = {{ {source}, default-features = {}, features = {named} }}", features.defaults);
        let folder = write(folder(job).join(name), "warpsmith-gpu-build", &line)?;
        fs::write(folder.join("Cargo.lock"), lock_file).map_err(error::io("write", &folder))?;
        Ok(folder.join("Cargo.toml"))
    }
}

/// Turns a lock file's `source`, such as `git+URL?tag=v1#COMMIT`, into a manifest's keys.
pub fn source_keys(locked: &str) -> String {
    let key = |name: &str, value: &str| format!(", {name} = {}", json!(value));
    let Some(git) = locked.strip_prefix("git+").and_then(|git| git.split('#').next()) else {
        return if locked == CRATES_IO {
            String::new()
        } else {
            key("registry-index", locked.trim_start_matches("registry+"))
        };
    };
    let (url, query) = git.split_once('?').unwrap_or((git, ""));
    let decode = |value| percent_encoding::percent_decode_str(value).decode_utf8_lossy();
    key("git", url) + &query.split_once('=').map_or(String::new(), |(kind, value)| key(kind, &decode(value)))
}

fn write(folder: PathBuf, name: &str, dependency: &str) -> Result<PathBuf> {
    let manifest = format!(
        "package = {{ name = '{name}', edition = '2024' }}\nlib.path = 'lib.rs'\nworkspace = {{}}\n\n\
         [dependencies]\n{dependency}\n"
    );
    let written = fs::create_dir_all(&folder).and_then(|()| write_if_changed(&folder.join("Cargo.toml"), &manifest));
    written.map_err(error::io("write", &folder))?;
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_locked_source_is_named_as_a_manifest_names_it() {
        for (locked, keys) in [
            (CRATES_IO, ""),
            ("sparse+https://example.org/index/", r#", registry-index = "sparse+https://example.org/index/""#),
            ("git+https://example.org/ws#abc", r#", git = "https://example.org/ws""#),
            ("git+https://example.org/ws?branch=a%2Fb#abc", r#", git = "https://example.org/ws", branch = "a/b""#),
        ] {
            assert_eq!(source_keys(locked), keys);
        }
    }
}
