//! The cargo features of the GPU build: those that the host's build of the same crate has, and those of `build_args`.

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
};

use crate::{
    announced::Announced,
    directive,
    job::Job,
    outer::{self, take_values},
};

const NO_DEFAULTS: &str = "--no-default-features";

pub struct Features {
    pub defaults: bool,
    pub named: BTreeSet<String>,
}

impl Features {
    /// Takes the options that choose features out of cargo's `arguments`.
    pub fn take_from(arguments: &mut Vec<String>) -> Self {
        let lists = [take_values(arguments, "--features"), take_values(arguments, "-F")].concat();
        let defaults = arguments.extract_if(.., |argument| argument == NO_DEFAULTS).count() == 0;
        Self { defaults, named: names(&lists.join(",")).collect() }
    }

    /// These, with the host's in place of the defaults. `None` if there is nothing to change.
    pub fn with_the_hosts(&self, kernels: &Path, job: &Job) -> Option<Self> {
        let hosts = self.defaults.then(|| of_host_build(kernels, job))??;
        // By convention `std` asks for the standard library, and a GPU has none.
        let named = names(&hosts).filter(|name| name != "std").chain(self.named.iter().cloned());
        Some(Self { defaults: false, named: named.collect() })
    }

    pub fn arguments(&self) -> impl Iterator<Item = String> {
        self.named.iter().map(|name| format!("--features={name}")).chain((!self.defaults).then(|| NO_DEFAULTS.into()))
    }
}

fn names(list: &str) -> impl Iterator<Item = String> {
    list.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from)
}

/// `None` if the host does not depend on the crate in `kernels`.
fn of_host_build(kernels: &Path, job: &Job) -> Option<String> {
    if let Some(announced) = Announced::by(kernels) {
        return Some(announced.features);
    }
    let host = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    for folder in outer::workspace_of(&host).iter().chain([&host]) {
        directive("rerun-if-changed", folder.join("Cargo.toml").display());
    }
    let ask = |options| listed(&host, kernels, options, job);
    let of_library = ask(&["--edges=normal,no-proc-macro"]).unwrap_or_else(|cause| {
        directive("warning", format!("the GPU build lacks the host's features, as cargo cannot list them: {cause}"));
        None
    });
    // If only the tests depend on the kernels, and their packages were never fetched, no test is being built.
    of_library.or_else(|| ask(&["--edges=normal,dev,no-proc-macro", "--offline"]).ok()?)
}

/// The features that cargo gives the crate in `kernels`, for the package in `host` with the features that it has now.
fn listed(host: &Path, kernels: &Path, options: &[&str], job: &Job) -> Result<Option<String>, String> {
    let mut cargo = outer::cargo();
    cargo.args(["tree", "--quiet", "--prefix=none", "--format={f} {p}", "--color=never", NO_DEFAULTS]).args(options);
    cargo.arg(format!("--features={}", env::var("CARGO_CFG_FEATURE").unwrap_or_default()));
    cargo.args(env::var("TARGET").map(|target| format!("--target={target}"))).args(job.outer.configuration());
    let output = cargo.current_dir(host).output().map_err(|cause| cause.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned());
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().find_map(|line| {
        let (features, package) = line.split_once(' ')?;
        let folder = package.split_once(" (")?.1.strip_suffix(')')?;
        (Path::new(folder).canonicalize().ok()? == kernels).then(|| features.to_owned())
    }))
}
