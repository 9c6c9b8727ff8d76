//! Compiles a crate of GPU kernels to PTX from a build script.
//!
//! ```no_run
//! warpsmith_build::compile(warpsmith_build::CudaBuilder::new("kernels"));
//! ```
//!
//! `cuda_builder` starts `cargo`, which starts `rustc`, and both need adjusting for stable Rust. Cargo builds no
//! programs for a build dependency, so the build script itself stands in for the two, under their names.

mod announced;
mod cargo;
mod error;
mod features;
mod job;
mod outer;
mod output;
mod port;
mod profile;
mod rustc;
mod single;
mod watch;
mod workspaces;

use std::{
    env,
    ffi::OsString,
    fmt::Display,
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    os::unix::fs::symlink,
    path::Path,
    process,
};

pub use cuda_builder::{self, CudaBuilder};

use crate::{
    error::{Error, Result},
    job::Job,
};

const TARGET: &str = "nvptx64-nvidia-cuda";
const RUSTC_STAND_IN: &str = "warpsmith-rustc";

/// Builds the crate that `builder` names, for `warpsmith::include_kernels!()` to include.
///
/// If it names the folder of a `main.rs`, or else of a `lib.rs`, as `CudaBuilder::new("src")` does, only that file's
/// `mod kernels` is built, with the dependencies that it names.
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
    // A package that holds its own kernels has its build script run by the GPU build too.
    if env::var_os("TARGET").is_some_and(|target| target == TARGET) {
        directive("rerun-if-env-changed", "TARGET");
        return output::write_none(&job);
    }
    let folder = job.stand_ins();
    install_stand_ins(&folder)?;
    let mut changes = vec![
        (job::VARIABLE, OsString::from(serde_json::to_string(&job)?)),
        ("PATH", prepend(&folder, "PATH")?),
        ("LD_LIBRARY_PATH", prepend(&folder, "LD_LIBRARY_PATH")?),
    ];
    changes.extend(job.outer.is_offline().then(|| ("CARGO_NET_OFFLINE", "true".into())));
    let before: Vec<_> = changes.iter().map(|(name, _)| (*name, env::var_os(name))).collect();
    set_variables(changes.into_iter().map(|(name, value)| (name, Some(value))));
    // cuda_builder's first line has cargo watch the crate's folder, even if `target` is in it. This spoils that line.
    print!("ignored: ");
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

fn set_variables(changes: impl IntoIterator<Item = (&'static str, Option<OsString>)>) {
    for (name, value) in changes {
        // SAFETY: `compile` asks to be called before any thread is started, and a stand-in has started none.
        unsafe { value.map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) }
    }
}

/// Tells the outer cargo something. It refuses the form with two colons from a package that claims to work before 1.77.
fn directive(name: &str, value: impl Display) {
    let minor = env::var("CARGO_PKG_RUST_VERSION").ok().and_then(|version| version.split('.').nth(1)?.parse().ok());
    println!("cargo{}{name}={value}", if minor.is_some_and(|minor: u32| minor < 77) { ":" } else { "::" });
}

fn fingerprint(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}

/// Runs before `main`, so that none of the build script's own code runs in a stand-in.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static STAND_IN: extern "C" fn() = {
    extern "C" fn stand_in() {
        let (Some(job), Some(program)) = (Job::inherited(), env::args_os().next()) else { return };
        let outcome = match Path::new(&program).file_name() {
            Some(name) if name == "cargo" => {
                // From here on `cargo` is the real one, and cuda_builder's flags are for a rustc that we do not use.
                set_variables([("PATH", Some(job.path.clone())), ("CARGO_ENCODED_RUSTFLAGS", None)]);
                cargo::run(&job)
            }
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
