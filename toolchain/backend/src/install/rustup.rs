//! Toolchains and components from rustup.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

/// The compiler of each toolchain that rustup has installed.
pub fn compilers() -> impl Iterator<Item = PathBuf> {
    let list = run(["toolchain", "list"]).unwrap_or_default();
    let names: Vec<String> = list.lines().filter_map(|line| Some(line.split(' ').next()?.to_owned())).collect();
    names.into_iter().filter_map(|name| Some(run(["which", "--toolchain", &name, "rustc"]).ok()?.trim().into()))
}

pub fn install(version: &str) -> Result<(), String> {
    if env::var_os("RUSTUP_AUTO_INSTALL").is_some_and(|value| value == "0") {
        return Err("RUSTUP_AUTO_INSTALL=0 keeps rustup from fetching it".into());
    }
    fetch(["toolchain", "install", version, "--profile", "minimal", "--component", "rust-src", "--no-self-update"])
}

pub fn add_source(sysroot: &Path) -> Result<(), String> {
    let name = sysroot.file_name().filter(|_| sysroot.parent().is_some_and(|folder| folder.ends_with("toolchains")));
    let name = name.and_then(OsStr::to_str).ok_or("the toolchain is not rustup's")?;
    fetch(["component", "add", "rust-src", "--toolchain", name])
}

fn fetch<const N: usize>(arguments: [&str; N]) -> Result<(), String> {
    if super::is_offline() { Err("rustup cannot fetch it offline".into()) } else { run(arguments).map(drop) }
}

fn run<const N: usize>(arguments: [&str; N]) -> Result<String, String> {
    let output = Command::new("rustup").args(arguments).env("RUSTUP_AUTO_INSTALL", "0").output();
    let output = output.map_err(|_| "there is no rustup")?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let cause = complaint.lines().find_map(|line| line.strip_prefix("error: "));
    Err(format!("rustup cannot fetch it ({})", cause.unwrap_or(complaint.trim())))
}
