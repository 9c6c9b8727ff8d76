//! The project, as cargo describes it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;

use crate::error::{Error, Result};

#[derive(Deserialize)]
pub struct Workspace {
    pub workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Clone, Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Clone, Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

#[derive(Clone, Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
}

impl Workspace {
    /// The one that the manifest in `folder` belongs to. This reads no registry and writes no lock file.
    pub fn read(folder: &Path) -> Result<Self> {
        if !folder.join("Cargo.toml").exists() {
            return Err(Error::input(format!(
                "{} has no Cargo.toml: run this in a package or a workspace, or start one with `warpsmith new DIR`",
                folder.display()
            )));
        }
        let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["metadata", "--no-deps", "--offline", "--format-version=1", "--color=never"])
            .current_dir(folder)
            .output()
            .map_err(|cause| Error::input(format!("cargo does not start ({cause}): install Rust with rustup")))?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            let complaint = String::from_utf8_lossy(&output.stderr);
            Error::input(format!(
                "nothing was changed, as cargo says: {}",
                complaint.trim().trim_start_matches("error: ")
            ))
        })
    }

    /// The package in `folder`; else the member that has kernels; else the only member.
    pub fn package_for(&self, folder: &Path) -> Option<&Package> {
        let in_folder = self.packages.iter().find(|package| package.folder() == folder);
        let only = self.packages.first().filter(|_| self.packages.len() == 1);
        in_folder.or_else(|| self.packages.iter().find(|package| package.compiles_kernels())).or(only)
    }
}

impl Package {
    pub fn new(name: &str, manifest_path: PathBuf) -> Self {
        Self { name: name.into(), manifest_path, targets: Vec::new(), dependencies: Vec::new() }
    }

    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().expect("a manifest is in a folder")
    }

    pub fn build_script(&self) -> Option<&Path> {
        self.targets.iter().find(|target| target.kind == ["custom-build"]).map(|target| &*target.src_path)
    }

    pub fn compiles_kernels(&self) -> bool {
        let script = self.build_script().and_then(|script| fs::read_to_string(script).ok());
        script.is_some_and(|text| {
            text.lines().any(|line| line.split("//").take(1).any(|code| code.contains("warpsmith_build")))
        })
    }

    /// Whether its code already knows a crate by this name.
    pub fn uses_name(&self, name: &str) -> bool {
        let imported = self.dependencies.iter().map(|it| it.rename.as_ref().unwrap_or(&it.name));
        let own = self.targets.iter().filter(|target| target.kind == ["lib"]).map(|target| &target.name);
        imported.chain(own).any(|used| used.replace('-', "_") == name.replace('-', "_"))
    }
}

/// The names in `folder` that are neither hidden nor cargo's output, in order.
pub fn entries(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().flat_map(|entry| entry.file_name().into_string());
    let is_output = |name: &str| name == "target" || folder.join(name).join("CACHEDIR.TAG").exists();
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.') && !is_output(name)).collect();
    names.sort();
    names
}

/// The folders in `folder` that have a manifest at any depth.
pub fn folders_with_packages(folder: &Path) -> Vec<String> {
    let has_package = |inner: PathBuf| {
        inner.join("Cargo.toml").exists() || (!inner.is_symlink() && !folders_with_packages(&inner).is_empty())
    };
    entries(folder).into_iter().filter(|name| has_package(folder.join(name))).collect()
}
