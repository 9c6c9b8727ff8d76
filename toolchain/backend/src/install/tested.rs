//! Which Rust compiles the kernels. The host's may be any, but the back end works round the faults of one LLVM and
//! leans on the unstable flags of one rustc, so another pair could give wrong code in silence.

use std::path::Path;

use super::{Rust, conda, rustup};
use crate::{Error, Result};

/// The release that the tests run on.
const TESTED: &str = "1.95.0";
/// These have the tested release's LLVM major version, and serve a machine that can get nothing else.
const TOLERATED: [&str; 2] = ["1.95.", "1.96."];
const COMMAND: &str = "rustup toolchain install 1.95.0 --profile minimal --component rust-src";

/// The Rust that compiles the kernels.
#[derive(Debug)]
pub struct Choice {
    /// The toolchain.
    pub rust: Rust,
    /// Whether it compiles the host too.
    pub is_the_hosts: bool,
    /// A line for the user, unless the host's toolchain is the tested one.
    pub note: Option<String>,
}

impl Choice {
    /// The tested release, if it is the host's or rustup has it.
    pub fn installed() -> Option<Self> {
        let own = Rust::find().ok().filter(is_tested).map(|rust| Self { rust, is_the_hosts: true, note: None });
        own.or_else(|| rustup::compilers().find_map(|rustc| Self::other(&rustc, "rustup")))
    }

    /// The tested release: the host's, else rustup's, else conda-forge's, which is fetched into `cache_folder`.
    pub fn obtain(cache_folder: &Path) -> Result<Self> {
        if let Some(choice) = Self::installed() {
            return Ok(choice);
        }
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Error::Toolchain("it does not run on x86-64 Linux".into()));
        }
        Self::fetch(cache_folder).or_else(|cause| match Rust::find() {
            Ok(rust) if is_tolerated(rust.version()) => {
                let note =
                    format!("kernels are compiled by Rust {}, which is untested: run `{COMMAND}`", rust.version());
                Ok(Self { rust, is_the_hosts: true, note: Some(note) })
            }
            _ => Err(Error::Untested { host: Rust::hosts_release(), tested: TESTED, cause, command: COMMAND }),
        })
    }

    fn fetch(cache_folder: &Path) -> std::result::Result<Self, String> {
        // The host's standard library is for the procedural macros and build scripts that kernels depend on.
        let packages = format!("rust={TESTED} rust-std-x86_64-unknown-linux-gnu={TESTED} rust-src={TESTED}");
        let from_conda = || {
            let rustc = conda::fetch(&packages, "bin/rustc", cache_folder)?;
            Self::other(&rustc, "conda-forge").ok_or_else(|| format!("{} does not run", rustc.display()))
        };
        if conda::has(&packages, cache_folder) {
            return from_conda();
        }
        let from_rustup =
            rustup::install(TESTED).and_then(|()| Self::installed().ok_or("rustup's does not run".into()));
        from_rustup.or_else(|first| from_conda().map_err(|second: String| format!("{first}, and {second}")))
    }

    fn other(rustc: &Path, origin: &str) -> Option<Self> {
        let rust = Rust::at(rustc).ok().filter(is_tested)?;
        let note = format!(
            "kernels are compiled by Rust {TESTED} from {origin}, as the back end is not tested with your build of {}",
            Rust::hosts_release()
        );
        Some(Self { rust, is_the_hosts: false, note: Some(note) })
    }
}

/// A distribution's build of the same release uses the system's LLVM, which is not in its sysroot.
fn is_tested(rust: &Rust) -> bool {
    rust.version() == TESTED && rust.llvm_library().is_ok()
}

fn is_tolerated(release: &str) -> bool {
    TOLERATED.iter().any(|series| release.starts_with(series)) && !release.contains('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tested_release_is_the_one_that_the_tests_are_pinned_to() {
        assert!(include_str!("../../../../rust-toolchain.toml").contains(&format!("channel = \"{TESTED}\"")));
        assert!(COMMAND.contains(TESTED));
    }

    #[test]
    fn only_stable_releases_on_the_same_llvm_are_a_last_resort() {
        let releases = ["1.95.1", "1.96.0", "1.96.0-nightly", "1.97.0", "1.100.0"];
        assert_eq!(releases.map(is_tolerated), [true, true, false, false, false]);
    }
}
