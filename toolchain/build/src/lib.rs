//! Compiles a crate of GPU kernels to PTX from a build script.
//!
//! ```no_run
//! warpsmith_build::compile(warpsmith_build::CudaBuilder::new("kernels"));
//! ```
//!
//! `cuda_builder` starts `cargo`, which starts `rustc`, and both need adjusting for stable Rust. Cargo builds no
//! programs for a build dependency, so the build script itself stands in for the two, under their names.

mod cargo;
mod error;
mod job;
mod output;
mod port;
mod rustc;

use std::{env, ffi::OsString, fs, os::unix::fs::symlink, path::Path, process};

pub use cuda_builder::{self, CudaBuilder};

use crate::{
    error::{Error, Result},
    job::Job,
};

const RUSTC_STAND_IN: &str = "warpsmith-rustc";

/// Builds the crate that `builder` names, for `warpsmith::include_kernels!()` to include.
///
/// With [`CudaBuilder::copy_to`], one PTX file with every kernel is written there too, as rust-cuda does.
///
/// On failure this prints the cause and ends the build script. It sets environment variables, so call it before
/// starting any thread.
pub fn compile(builder: CudaBuilder) {
    try_compile(builder).unwrap_or_else(|error| fail(&error));
}

fn try_compile(builder: CudaBuilder) -> Result<()> {
    let job = Job::new(&builder)?;
    let folder = job.stand_ins();
    install_stand_ins(&folder)?;
    let changes = [
        (job::VARIABLE, OsString::from(serde_json::to_string(&job)?)),
        ("PATH", prepend(&folder, "PATH")?),
        ("LD_LIBRARY_PATH", prepend(&folder, "LD_LIBRARY_PATH")?),
    ];
    let before = changes.each_ref().map(|(name, _)| (*name, env::var_os(name)));
    set_variables(changes.map(|(name, value)| (name, Some(value))));
    let built = builder.build();
    set_variables(before);
    built.map(drop).map_err(Error::Builder)
}

fn install_stand_ins(folder: &Path) -> Result<()> {
    let install = || {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder)?;
        symlink(env::current_exe()?, folder.join("cargo"))?;
        symlink(env::current_exe()?, folder.join(RUSTC_STAND_IN))?;
        // cuda_builder checks only that this file exists.
        fs::write(folder.join("librustc_codegen_nvvm.so"), "")
    };
    install().map_err(error::io("write", folder))
}

fn prepend(folder: &Path, variable: &str) -> Result<OsString> {
    let rest = env::var_os(variable);
    let folders = [folder.to_owned()].into_iter().chain(rest.iter().flat_map(env::split_paths));
    env::join_paths(folders).map_err(|_| Error::Colon(folder.to_owned()))
}

fn set_variables(changes: [(&str, Option<OsString>); 3]) {
    for (name, value) in changes {
        // SAFETY: `compile` asks to be called before any thread is started.
        unsafe { value.map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) }
    }
}

/// Runs before `main`, so that none of the build script's own code runs in a stand-in.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static STAND_IN: extern "C" fn() = {
    extern "C" fn stand_in() {
        let (Some(job), Some(program)) = (Job::inherited(), env::args_os().next()) else { return };
        let outcome = match Path::new(&program).file_name() {
            Some(name) if name == "cargo" => cargo::run(&job),
            Some(name) if name == RUSTC_STAND_IN => rustc::run(&job),
            _ => return,
        };
        outcome.unwrap_or_else(|error| fail(&error));
        process::exit(0);
    }
    stand_in
};

fn fail(error: &Error) -> ! {
    if !error.is_already_shown() {
        eprintln!("error: {error}");
    }
    process::exit(1)
}
