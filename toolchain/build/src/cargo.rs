//! Stands in for the `cargo build` that `cuda_builder` starts: builds the crate's bitcode, then runs the back end.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use rustc_codegen_nvvm::{Compiler, install::Rust};
use serde::Deserialize;

use crate::{
    RUSTC_STAND_IN,
    error::{self, Error, Result},
    job::Job,
    output, port,
};

/// Set to any value, this has clippy check the workspace's crates as they are compiled for the GPU.
const CLIPPY: &str = "WARPSMITH_CLIPPY";

const RUSTFLAGS: &[&str] = &[
    "-Ctarget-cpu=sm_75",
    // Nothing may optimise before the back end has marked the functions that can hold a barrier.
    "-Cno-prepopulate-passes",
    "-Cpasses=name-anon-globals",
    "-Zmir-enable-passes=-JumpThreading",
    // Incremental builds turn this off, and leave far more for LLVM to do.
    "-Zinline-mir=yes",
    // These names are valid in PTX, and their `_R` tells them from `#[no_mangle]` ones.
    "-Csymbol-mangling-version=v0",
];

/// These override the workspace's own profile, which is meant for the host.
const PROFILE: &[&str] = &[
    "opt-level=3",
    "lto='off'",
    "panic='abort'",
    "incremental=true",
    // Any more, and the driver compiles the module for a debugger.
    "debug='line-directives-only'",
    "build-override.debug=false",
];

/// What cargo tells a build script about its own package, which the nested build's scripts must not see.
const OUTER_VARIABLES: &[&str] =
    &["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_INCREMENTAL", "OUT_DIR"];

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub fn run(job: &Job) -> Result<()> {
    announce(&[]);
    let rust = Rust::find()?;
    let source = rust.source(&job.cache_folder)?;
    // Held until the library has been read, as another build script may build the same crate.
    let _lock = lock(&job.work_folder)?;
    if env::var_os(CLIPPY).is_some() {
        build(command(job, &source).env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver").env("CLIPPY_ARGS", "-Dwarnings"))?;
    }
    let artifacts = build(&mut command(job, &source))?;
    let mut files = artifacts.iter().flat_map(|artifact| &artifact.filenames);
    let library = files.rfind(|file| file.extension() == Some("a".as_ref()));
    let library = library.ok_or_else(|| Error::NoLibrary(env::current_dir().unwrap_or_default()))?;
    watch(library, &artifacts, &source)?;

    let compiler = Compiler::new(&rust, library, job.options.clone(), &job.cache_folder)?;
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

fn command(job: &Job, rust_source: &Path) -> Command {
    let asked = asked_arguments();
    let profile = if asked.iter().any(|argument| argument == "--release") { "release" } else { "dev" };
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // A static library holds the bitcode of every dependency, and spares the crate a `crate-type` line.
    cargo
        .args(["rustc", "--quiet", "--crate-type=staticlib", "-Zbuild-std-features=compiler-builtins-mem"])
        .args(asked);
    cargo.args(PROFILE.iter().map(|setting| format!("--config=profile.{profile}.{setting}")));
    // The outer cargo holds the lock on its own folders.
    let folder = job.work_folder.join("build");
    cargo
        .arg("--target-dir")
        .arg(&folder)
        .arg("--config")
        .arg(format!("build.build-dir={}", serde_json::json!(folder)));
    for (name, _) in env::vars_os() {
        if OUTER_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
        .env("PATH", &job.path)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", rust_source)
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
        .env("RUSTC_WRAPPER", job.stand_ins().join(RUSTC_STAND_IN))
        .env("RUSTC_WORKSPACE_WRAPPER", "")
        .env(port::VERSION_VARIABLE, port::version());
    cargo
}

/// cuda_builder's arguments, without the subcommand, its target folder, and a feature that `core` has since lost.
fn asked_arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = env::args_os().skip(2).collect();
    if let Some(place) = arguments.iter().position(|argument| argument == "--target-dir") {
        arguments.drain(place..place + 2);
    }
    arguments.retain(|argument| argument != "-Zbuild-std-features=panic_immediate_abort");
    arguments
}

fn build(cargo: &mut Command) -> Result<Vec<Artifact>> {
    let output = cargo.stderr(Stdio::inherit()).output().map_err(error::io("start", Path::new("cargo")))?;
    if !output.status.success() {
        return Err(Error::Rustc);
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// Has the build script run again when anything that went into the kernels changes.
fn watch(library: &Path, artifacts: &[Artifact], rust_source: &Path) -> Result<()> {
    let rule = library.with_extension("d");
    let rule = fs::read_to_string(&rule).map_err(error::io("read", &rule))?;
    let local = artifacts.iter().filter(|artifact| artifact.package_id.starts_with("path+"));
    let manifests = local.map(|artifact| artifact.manifest_path.clone());
    let here = env::current_dir().unwrap_or_default();
    let lock_file = here.ancestors().map(|folder| folder.join("Cargo.lock")).find(|file| file.exists());
    for file in prerequisites(&rule).into_iter().chain(manifests).chain(lock_file) {
        if !file.starts_with(rust_source) && file.exists() {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }
    for variable in [CLIPPY, "WARPSMITH_LIBDEVICE", "WARPSMITH_PTXAS"] {
        println!("cargo::rerun-if-env-changed={variable}");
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
