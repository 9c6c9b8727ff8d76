//! Keeps the user's profiles, which are meant for the host, out of the PTX.
//!
//! Nothing on cargo's command line can outrank a `[profile.*.package]` table, and every profile inherits them. So the
//! flags that cargo derives from a profile are replaced on their way to rustc.

use std::{env, ffi::OsString, path::Path};

use crate::fingerprint;

/// The options, after `-C` or `-Z`, that a package's table can set. `metadata` is a hash of them all, and goes into
/// every symbol's name.
const FROM_PROFILE: &[&str] = &[
    "codegen-backend",
    "codegen-units",
    "debug-assertions",
    "debuginfo",
    "metadata",
    "opt-level",
    "overflow-checks",
    "split-debuginfo",
    "strip",
];

/// The settings that hold for a whole build, and so can be given to cargo.
pub fn cargo_arguments(release: bool) -> Vec<String> {
    let profile = if release { "release" } else { "dev" };
    let settings = ["opt-level=3", "lto='off'", "panic='abort'", "build-override.debug=false"];
    let settings = settings.iter().map(|setting| format!("--config=profile.{profile}.{setting}"));
    settings.chain(["--config=build.incremental=true".into()]).collect()
}

/// Gives the crate at `root` the same flags whatever its profile.
pub fn impose(arguments: &mut Vec<OsString>, root: &Path, release: bool) {
    let is_from_profile = |pair: &[OsString]| {
        let option = pair[1].to_str().and_then(|option| option.split('=').next());
        (pair[0] == "-C" || pair[0] == "-Z") && option.is_some_and(|name| FROM_PROFILE.contains(&name))
    };
    while let Some(place) = arguments.windows(2).position(is_from_profile) {
        arguments.drain(place..place + 2);
    }
    // Enough of the path to tell two sources of one package apart, and too little to differ between machines. Features
    // are left out, so that a change of them finds the kernels that it does not touch in the cache.
    let place: Vec<_> = root.iter().rev().take(5).collect();
    let identity = fingerprint((env::var_os("CARGO_PKG_VERSION"), place, release));
    let flags = [
        "-Copt-level=3".into(),
        // Any more, and the driver compiles the module for a debugger.
        "-Cdebuginfo=line-directives-only".into(),
        // Overflow checks follow these.
        format!("-Cdebug-assertions={}", !release),
        format!("-Cmetadata={identity}"),
    ];
    arguments.extend(flags.map(OsString::from));
}
