//! A program that holds its kernels in a `mod kernels`, beside its `main`, or a library that does.
//!
//! The GPU build is of a package written for it. That has a `src/main.rs` or `src/lib.rs` with only the module, at its own lines and
//! columns, so errors and panics point into the user's file. It has only the dependencies that the module names.

mod scan;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::json;

use crate::{
    directive,
    error::{self, Error, Result},
    job::Job,
    outer,
    output::write_if_changed,
    workspaces,
};

/// The files that may hold the module. The first that exists does.
const HOLDERS: [&str; 2] = ["main.rs", "lib.rs"];

/// What the host calls, the GPU build would call dead.
const ROOT: &str = "#![no_std]\n#![allow(dead_code)]\n";

pub struct Single {
    /// The folder of the user's package.
    pub package: PathBuf,
    /// The manifest of the package that stands for it.
    pub manifest: PathBuf,
    /// Whether the module names `super` or `crate`.
    pub looks_outside: bool,
}

/// The parts of what `cargo metadata` says.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    edition: String,
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
    /// `None` unless it is for the tests or the build script.
    kind: Option<String>,
    target: Option<String>,
    path: Option<PathBuf>,
    source: Option<String>,
    req: String,
    optional: bool,
    uses_default_features: bool,
    features: Vec<String>,
}

impl Single {
    /// Writes the package for `folder`, if that holds a program's source and not a package.
    pub fn prepare(folder: &Path, job: &Job) -> Result<Option<Self>> {
        let holder = HOLDERS.into_iter().find(|name| folder.join(name).exists());
        let Some(holder) = holder.filter(|_| !folder.join("Cargo.toml").exists()) else { return Ok(None) };
        let main = folder.join(holder);
        let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or(Error::NotABuildScript)?);
        let package = package.canonicalize().map_err(error::io("read", &package))?;
        [folder, &package.join("Cargo.toml")].iter().for_each(|path| directive("rerun-if-changed", path.display()));
        let text = fs::read_to_string(&main).map_err(error::io("read", &main))?;
        let module = scan::module(&text).ok_or_else(|| Error::NoModule(main.clone()))?;
        let mut named = scan::roots(&module);
        for files in ["kernels.rs", "kernels"].map(|name| folder.join(name)) {
            add_roots(&files, &mut named).map_err(error::io("read", &files))?;
        }

        let Metadata { packages, workspace_root } = metadata(&package, job)?;
        let is_main = |target: &&Target| target.src_path.canonicalize().is_ok_and(|path| path == main);
        let found = packages.iter().find_map(|it| Some((it, it.targets.iter().find(is_main)?)));
        let (described, target) = found.ok_or_else(|| Error::NoLibrary(folder.into()))?;
        let copy = workspaces::folder(job).join(&described.name).join(&target.name);
        let write = || {
            link_siblings(folder, holder, &copy.join("src"))?;
            write_if_changed(&copy.join("src").join(holder), &module)?;
            write_if_changed(&copy.join("lib.rs"), &format!("{ROOT}include!(\"src/{holder}\");\n"))?;
            write_if_changed(&copy.join("Cargo.toml"), &described.manifest(target, &named))?;
            fs::write(copy.join("Cargo.lock"), fs::read(workspace_root.join("Cargo.lock"))?)
        };
        write().map_err(error::io("write", &copy))?;
        let looks_outside = named.contains("super") || named.contains("crate");
        Ok(Some(Self { package, manifest: copy.join("Cargo.toml"), looks_outside }))
    }
}

fn metadata(package: &Path, job: &Job) -> Result<Metadata> {
    let mut cargo = outer::cargo();
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).args(job.outer.configuration());
    let output = cargo.current_dir(package).output().map_err(error::io("start", Path::new("cargo")))?;
    if !output.status.success() {
        let cause = io::Error::other(String::from_utf8_lossy(&output.stderr));
        return Err(error::io("read", &package.join("Cargo.toml"))(cause));
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Adds those of the Rust file at `path`, or of each under it.
fn add_roots(path: &Path, roots: &mut BTreeSet<String>) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| add_roots(&entry?.path(), roots));
    }
    if path.is_file() && path.extension() == Some("rs".as_ref()) {
        roots.extend(scan::roots(&fs::read_to_string(path)?));
    }
    Ok(())
}

/// Through these links, the module finds its own modules and what it includes.
fn link_siblings(folder: &Path, holder: &str, copy: &Path) -> io::Result<()> {
    fs::create_dir_all(copy)?;
    let names = |folder| fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
    names(copy)?.iter().filter(|name| *name != holder).try_for_each(|name| fs::remove_file(copy.join(name)))?;
    names(folder)?
        .iter()
        .filter(|name| *name != holder)
        .try_for_each(|name| symlink(folder.join(name), copy.join(name)))
}

impl Package {
    /// The library has the program's name, which is part of each kernel's.
    fn manifest(&self, target: &Target, named: &BTreeSet<String>) -> String {
        let (Self { name, version, .. }, library, edition) = (self, target.name.replace('-', "_"), &target.edition);
        let mut text = format!(
            "package = {{ name = '{name}', version = '{version}', edition = '{edition}', autobins = false }}\n\
             lib = {{ name = '{library}', path = 'lib.rs' }}\nworkspace = {{}}\n"
        );
        // The module's tests may name `warpsmith`, which no GPU can build.
        let is_named = |it: &&Dependency| it.name != "warpsmith" && named.contains(&it.key().replace('-', "_"));
        let kept: Vec<_> = self.dependencies.iter().filter(|it| it.kind.is_none()).filter(is_named).collect();
        text.extend(kept.iter().map(|dependency| dependency.line()));
        for (feature, implied) in &self.features {
            let is_known = |entry: &&String| match entry.strip_prefix("dep:").or(entry.split_once('/').map(|it| it.0)) {
                Some(key) => kept.iter().any(|dependency| dependency.key() == key.trim_end_matches('?')),
                None => true,
            };
            text += &format!("features.'{feature}' = {}\n", json!(Vec::from_iter(implied.iter().filter(is_known))));
        }
        text
    }
}

impl Dependency {
    /// What its manifest calls it.
    fn key(&self) -> &str {
        self.rename.as_ref().unwrap_or(&self.name)
    }

    fn line(&self) -> String {
        let Self { name, optional, uses_default_features: defaults, features, .. } = self;
        let table = self.target.as_ref().map_or(String::new(), |target| format!("target.{}.", json!(target)));
        // Only a registry needs a version, and `*` would refuse a pre-release from anywhere else.
        let source = match (&self.path, self.source.as_deref().unwrap_or_default()) {
            (Some(path), _) => format!(", path = {}", json!(path)),
            (None, git) if git.starts_with("git+") => workspaces::source_keys(git),
            (None, registry) => format!(", version = '{}'{}", self.req, workspaces::source_keys(registry)),
        };
        let options = format!("optional = {optional}, default-features = {defaults}, features = {}", json!(features));
        format!("{table}dependencies.{} = {{ package = '{name}'{source}, {options} }}\n", self.key())
    }
}
