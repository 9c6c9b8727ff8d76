//! Stands between the nested cargo and rustc, for what differs from crate to crate.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    TARGET,
    error::{self, Result},
    job::Job,
    port, profile,
};

/// Unstable features that kernels need, so that a crate's header need not list them. The last four describe types
/// to the host.
const FEATURES: &[&str] =
    &["abi_ptx", "asm_experimental_arch", "auto_traits", "const_type_name", "negative_impls", "type_info"];

/// The names under which a crate imports what it needs to hold kernels.
const KERNEL_LIBRARIES: &[&str] = &["cuda_std=", "warpsmith_device="];

pub fn run(job: &Job) -> Result<()> {
    let mut arguments: Vec<OsString> = job.wrapper.iter().map(Into::into).chain(env::args_os().skip(1)).collect();
    if let Some(place) = arguments.iter().position(|argument| Path::new(argument).extension() == Some("rs".as_ref())) {
        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        let original = PathBuf::from(&arguments[place]);
        let is_for_gpu = arguments.iter().any(|argument| argument == TARGET);
        let copy = port::apply(&package, &original, &job.cache_folder, is_for_gpu)?;
        let root = copy.as_ref().map_or_else(|| original.clone(), |folder| folder.join("src/lib.rs"));
        arguments[place] = root.clone().into();
        if is_for_gpu {
            profile::impose(&mut arguments, &original, job.release);
            let only_lints = arguments.iter().take(2).any(|program| Path::new(program).ends_with("clippy-driver"));
            arguments.extend(only_lints.then(|| "-Zno-codegen".into()));
            // The back end can override only the functions that are still called.
            arguments.extend((package == "libm").then(|| "-Zcross-crate-inline-threshold=never".into()));
            arguments
                .extend([features(&root, &arguments, copy.is_some()), short_paths(&root, &package, copy)].concat());
        }
    }
    Err(error::io("start", Path::new(&arguments[0]))(Command::new(&arguments[0]).args(&arguments[1..]).exec()))
}

fn features(root: &Path, arguments: &[OsString], is_ported: bool) -> Vec<OsString> {
    let imports = |library: &&str| arguments.iter().any(|argument| argument.to_string_lossy().starts_with(library));
    if !is_ported && !KERNEL_LIBRARIES.iter().any(imports) {
        return Vec::new();
    }
    // Naming a feature twice is an error.
    let text = fs::read_to_string(root).unwrap_or_default();
    let header: String = text.split("#![").skip(1).filter_map(|attribute| attribute.split(']').next()).collect();
    let missing = FEATURES.iter().filter(|feature| !header.contains(*feature));
    let flags = missing.map(|feature| format!("-Zcrate-attr=feature({feature})"));
    flags.chain(["-Aunused_features".into()]).map(Into::into).collect()
}

/// Keeps this machine's paths out of the PTX. A file of the workspace is named from the workspace's root, as cargo
/// names it, and any other from its package's name.
fn short_paths(root: &Path, package: &str, copy: Option<PathBuf>) -> Vec<OsString> {
    let mut prefixes = vec![(env::current_dir().unwrap_or_default(), "")];
    if root.is_absolute() {
        prefixes.extend(env::var_os("CARGO_MANIFEST_DIR").map(|folder| (folder.into(), package)));
        prefixes.extend(copy.map(|folder| (folder, package)));
    }
    prefixes.extend(env::var_os("OUT_DIR").map(|folder| (folder.into(), "generated")));
    prefixes.iter().map(|(long, short)| format!("--remap-path-prefix={}={short}", long.display()).into()).collect()
}
