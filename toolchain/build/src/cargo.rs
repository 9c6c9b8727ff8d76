//! Stands in for the `cargo build` that `cuda_builder` starts: builds the crate's bitcode, then runs the back end.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use rustc_codegen_nvvm::{Compiler, install::Choice};
use serde::Deserialize;

use crate::{
    RUSTC_STAND_IN, directive,
    error::{self, Error, Result},
    features::Features,
    job::Job,
    outer, output, port, profile,
    single::Single,
    watch,
    workspaces::{self, Dependency},
};

/// Set to any value, this has clippy check the workspace's crates as they are compiled for the GPU.
pub const CLIPPY: &str = "WARPSMITH_CLIPPY";

const RUSTFLAGS: &[&str] = &[
    "-Ctarget-cpu=sm_75",
    // Nothing may optimise before the back end has marked the functions that can hold a barrier.
    "-Cno-prepopulate-passes",
    "-Cpasses=name-anon-globals",
    "-Zmir-enable-passes=-JumpThreading",
    // Incremental builds turn this off, and leave far more for LLVM to do.
    "-Zinline-mir=yes",
    // A kernel is linked with the units that it draws on, so they must be small whatever the profile says.
    "-Ccodegen-units=256",
    // These names are valid in PTX, and their `_R` tells them from `#[no_mangle]` ones.
    "-Csymbol-mangling-version=v0",
    // Cargo would keep a crate that it built before the stand-in for rustc changed it, so each is listed here.
    "--cfg=warpsmith_ports=\"core,cuda_std,half,libm\"",
];

/// What cargo tells a build script about its own package, which the nested build's scripts must not see.
const OUTER_VARIABLES: &[&str] =
    &["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_INCREMENTAL", "DEP_", "OUT_DIR"];

#[derive(Deserialize)]
pub struct Artifact {
    pub package_id: String,
    pub manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

struct Build<'a> {
    job: &'a Job,
    choice: Choice,
    /// The crate's folder.
    kernels: PathBuf,
    single: Option<Single>,
    /// The workspace of `core`.
    core: PathBuf,
    /// cuda_builder's, but for those that choose features.
    arguments: Vec<String>,
}

pub fn run(job: &Job) -> Result<()> {
    announce(&[]);
    // Held until the library has been read, as another build script may build the same crate.
    let _lock = lock(&job.work_folder)?;
    let choice = Choice::obtain(&job.cache_folder)?;
    choice.note.iter().for_each(|note| directive("warning", note));
    let source = choice.rust.source(&job.cache_folder)?;
    let named = env::current_dir().map_err(error::io("read", Path::new(".")))?;
    let single = Single::prepare(&named, job)?;
    let kernels = single.as_ref().map_or(named, |single| single.package.clone());
    let mut arguments = asked_arguments();
    let asked = Features::take_from(&mut arguments);
    let build = Build { job, choice, kernels, single, core: workspaces::for_core(&source, job)?, arguments };
    let artifacts = build.with_the_hosts_features(&asked).inspect_err(|error| {
        if matches!(error, Error::Rustc) && build.single.as_ref().is_some_and(|single| single.looks_outside) {
            eprintln!("note: the GPU build has only `mod kernels`, so what the kernels use must be inside it");
        }
    })?;
    let mut files = artifacts.iter().flat_map(|artifact| &artifact.filenames);
    let library = files.rfind(|file| file.extension() == Some("a".as_ref()));
    let library = library.ok_or_else(|| Error::NoLibrary(build.kernels.clone()))?;
    watch::inputs(&build.kernels, library, &artifacts, &source, job)?;

    let (rust, options) = (&build.choice.rust, job.options.clone());
    let compiler = Compiler::overriding_libm(job.override_libm, rust, library, options, &job.cache_folder)?;
    let name = library.file_stem().unwrap_or_default().to_string_lossy();
    let ptx = output::write(job, name.strip_prefix("lib").unwrap_or(&name), &compiler)?;
    announce(&[ptx]);
    Ok(())
}

/// cuda_builder reads its result from the last line of this kind, and panics if there is none, even after an error.
fn announce(files: &[PathBuf]) {
    println!("{}", serde_json::json!({ "reason": "compiler-artifact", "filenames": files }));
}

fn lock(folder: &Path) -> Result<File> {
    let lock = || {
        fs::create_dir_all(folder)?;
        let file = File::create(folder.join("build.lock"))?;
        file.lock().map(|()| file)
    };
    lock().map_err(error::io("lock", folder))
}

impl Build<'_> {
    /// A crate may keep code for the host behind a feature of any name, and that shows only when it fails to compile.
    fn with_the_hosts_features(&self, asked: &Features) -> Result<Vec<Artifact>> {
        let Some(hosts) = asked.with_the_hosts(&self.kernels, self.job) else { return self.with(asked) };
        match self.with(&hosts) {
            Err(Error::NeedsStd(_)) => self.with(asked).inspect(|_| {
                let (names, way_out) = (&hosts.named, "build_args(&[\"--no-default-features\", \"--features=...\"])");
                let cause = format!("one of the host's features {names:?} needs `std`");
                directive("warning", format!("{cause}, so the GPU build has none of them: list its own in {way_out}"));
            }),
            result => result,
        }
    }

    fn with(&self, features: &Features) -> Result<Vec<Artifact>> {
        if let Some(dependency) = Dependency::find(&self.kernels, self.job) {
            let mut cargo = self.command();
            cargo.arg("--manifest-path").arg(dependency.manifest(features, self.job)?);
            let artifacts = artifacts(cargo.args(["--package", &dependency.name]).current_dir(&self.job.outer.folder))?;
            // `cargo install` may ignore the lock file, which then names another copy of the crate.
            let manifest = self.kernels.join("Cargo.toml");
            if artifacts.iter().any(|artifact| artifact.manifest_path.canonicalize().is_ok_and(|it| it == manifest)) {
                return Ok(artifacts);
            }
        }
        if env::var_os(CLIPPY).is_some() {
            let driver = if self.choice.is_the_hosts {
                "clippy-driver".into()
            } else {
                self.choice.rust.program("clippy-driver")
            };
            let mut clippy = self.command();
            artifacts(
                clippy
                    .args(features.arguments())
                    .env("RUSTC_WORKSPACE_WRAPPER", driver)
                    .env("CLIPPY_ARGS", "-Dwarnings"),
            )?;
        }
        artifacts(self.command().args(features.arguments()))
    }

    fn command(&self) -> Command {
        let Self { job, choice: Choice { rust, is_the_hosts, .. }, .. } = self;
        // Building `core` is unstable, so cargo must be the one that was released with rustc.
        let mut cargo = if *is_the_hosts { outer::cargo() } else { Command::new(rust.program("cargo")) };
        if !is_the_hosts {
            cargo.env("RUSTC", rust.program("rustc")).env_remove("CARGO");
        }
        // A static library holds the bitcode of every dependency, and spares the crate a `crate-type` line.
        cargo.args(["rustc", "--quiet", "--crate-type=staticlib", "-Zbuild-std-features="]);
        // A `rust-version` speaks of the host's compiler, which may be newer.
        cargo.arg("--ignore-rust-version").args(job.outer.configuration());
        if let Some(single) = &self.single {
            cargo.arg("--manifest-path").arg(&single.manifest);
        }
        cargo.args(profile::cargo_arguments(job.release));
        // The outer cargo holds the lock on its own folders.
        let folder = job.work_folder.join("build");
        cargo.arg(format!("--config=build.build-dir={}", serde_json::json!(folder))).arg("--target-dir").arg(folder);
        for (name, _) in env::vars_os() {
            if OUTER_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        cargo
            .args(&self.arguments)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", &self.core)
            .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
            .env("RUSTC_WRAPPER", job.stand_ins().join(RUSTC_STAND_IN))
            .env("RUSTC_WORKSPACE_WRAPPER", "")
            .env(port::VERSION_VARIABLE, port::version());
        cargo
    }
}

/// cuda_builder's arguments, without the subcommand, its target folder, and a feature that `core` has since lost.
fn asked_arguments() -> Vec<String> {
    let mut arguments = env::args_os().skip(2).map(|argument| argument.to_string_lossy().into_owned()).collect();
    outer::take_values(&mut arguments, "--target-dir");
    arguments.retain(|argument| {
        !["-Zbuild-std-features=panic_immediate_abort", "--ignore-rust-version"].contains(&&**argument)
    });
    arguments
}

fn artifacts(cargo: &mut Command) -> Result<Vec<Artifact>> {
    let output = cargo.output().map_err(error::io("start", Path::new(cargo.get_program())))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !output.status.success() && stderr.contains("can't find crate for `std`") {
        return Err(Error::NeedsStd(stderr.into_owned()));
    }
    eprint!("{stderr}");
    if !output.status.success() {
        return Err(Error::Rustc);
    }
    Ok(stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}
