//! Small projects of a user's, outside this workspace.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::builds::{Build, run_script};

/// What `#![no_std]` kernels start with.
pub const HEADER: &str = "#![no_std]\nuse warpsmith_device::*;\n";

pub struct Project {
    name: &'static str,
    pub folder: PathBuf,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The start of a manifest, with a dependency on `warpsmith-device`.
pub fn manifest(package_keys: &str) -> String {
    let device = repository().join("device");
    format!("[package]\nedition = '2024'\n{package_keys}\n[dependencies]\nwarpsmith-device.path = {device:?}\n")
}

impl Project {
    pub fn empty(name: &'static str) -> Self {
        let project = Self { name, folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join(name) };
        if project.folder.exists() {
            fs::remove_dir_all(&project.folder).unwrap();
        }
        project.write("Cargo.lock", &fs::read_to_string(repository().join("Cargo.lock")).unwrap());
        project
    }

    /// A host, and in `kernels/` a crate with this `code`. `tables` end its manifest.
    pub fn new(name: &'static str, tables: &str, code: &str) -> Self {
        let project = Self::empty(name);
        project.write("src/lib.rs", "").write("kernels/src/lib.rs", &format!("{HEADER}{code}"));
        // The name keeps it apart from other tests' crates in the build folder that they share.
        let keys = format!("name = '{name}'\nrust-version = '1.999'");
        project.write("kernels/Cargo.toml", &(manifest(&keys) + tables)).host("", "");
        project
    }

    /// Writes the host's manifest, with more `keys` in its dependency on the kernels, and then `tables`.
    pub fn host(&self, keys: &str, tables: &str) -> &Self {
        let kernels = format!("kernels = {{ package = '{}', path = 'kernels' {keys} }}", self.name);
        self.write("Cargo.toml", &format!("{}{kernels}\n[workspace]\n{tables}", manifest("name = 'host'")))
    }

    /// Every file may be run.
    pub fn write(&self, file: &str, text: &str) -> &Self {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn path(&self, file: &str) -> String {
        self.folder.join(file).to_str().unwrap().to_owned()
    }

    /// Does what the host's build script would.
    pub fn build(&self, variables: &[(&str, &str)]) -> Build {
        let (host, kernels) = (self.path(""), self.path("kernels"));
        run_script(self.name, &[&[("CASE", &*kernels), ("CARGO_MANIFEST_DIR", &*host)], variables].concat())
    }
}
