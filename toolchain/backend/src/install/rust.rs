//! The Rust toolchain: whether it can build kernels, and where its LLVM and its source are.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{conda, rustup};
use crate::{Error, Result};

const HOST: &str = "x86_64-unknown-linux-gnu";
const SOURCE: &str = "lib/rustlib/src/rust/library";
/// The back end names LLVM's intrinsics and options, which change from one major version to the next.
const LLVM_MAJOR: &str = "22";
const OLDEST_MINOR: u32 = 95;

/// A Rust toolchain that can build kernels.
#[derive(Debug)]
pub struct Rust {
    version: String,
    sysroot: PathBuf,
}

impl Rust {
    /// The toolchain of `RUSTC`, or else of the `rustc` on the path.
    pub fn find() -> Result<Self> {
        Self::at(&hosts_rustc())
    }

    pub(super) fn at(rustc: &Path) -> Result<Self> {
        let version = check(&ask(rustc, "-vV")?).map_err(Error::Toolchain)?;
        Ok(Self { version, sysroot: ask(rustc, "--print=sysroot")?.trim().into() })
    }

    /// The release that compiles the host, whether or not it can build kernels.
    pub(super) fn hosts_release() -> String {
        field(&ask(&hosts_rustc(), "-vV").unwrap_or_default(), "release: ").to_owned()
    }

    /// One of the toolchain's programs, such as `cargo`.
    #[doc(hidden)]
    pub fn program(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name)
    }

    /// Such as `1.95.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The shared library of rustc's own LLVM.
    pub fn llvm_library(&self) -> Result<PathBuf> {
        let folder = self.sysroot.join("lib");
        let files = fs::read_dir(&folder).map_err(Error::io("read", &folder))?.flatten();
        let prefix = format!("libLLVM.so.{LLVM_MAJOR}");
        let library = files.into_iter().find(|file| file.file_name().to_string_lossy().starts_with(&prefix));
        library.map(|file| file.path()).ok_or_else(|| Error::Toolchain(format!("{} has no {prefix}", folder.display())))
    }

    /// The standard library's source, if the toolchain has the `rust-src` component.
    pub fn installed_source(&self) -> Option<PathBuf> {
        Some(self.sysroot.join(SOURCE)).filter(|folder| folder.join("Cargo.lock").is_file())
    }

    /// The standard library's source: the toolchain's, else from rustup, else from conda-forge into `cache_folder`.
    pub fn source(&self, cache_folder: &Path) -> Result<PathBuf> {
        let package = format!("rust-src={}", self.version);
        // Once conda-forge has had to supply it, asking rustup on every build would only waste time.
        let is_missing = self.installed_source().is_none() && !conda::has(&package, cache_folder);
        let refusal = is_missing.then(|| rustup::add_source(&self.sysroot).err()).flatten();
        let missing = |cause| Error::NotInstalled {
            what: "rust-src, from which `core` is compiled for the GPU,",
            cause: format!("{}, and {cause}", refusal.as_deref().unwrap_or("rustup did not add it")),
            remedy: "Run `rustup toolchain install 1.95.0 --component rust-src`, or install micromamba so that the \
                     build can fetch it",
        };
        self.installed_source().map_or_else(|| conda::fetch(&package, SOURCE, cache_folder).map_err(missing), Ok)
    }
}

fn hosts_rustc() -> PathBuf {
    env::var_os("RUSTC").unwrap_or("rustc".into()).into()
}

fn field<'a>(description: &'a str, name: &str) -> &'a str {
    description.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("unknown")
}

fn ask(rustc: &Path, question: &str) -> Result<String> {
    match Command::new(rustc).arg(question).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            Err(Error::Toolchain(format!("rustc fails ({})", String::from_utf8_lossy(&output.stderr).trim())))
        }
        Err(cause) => Err(Error::Toolchain(format!("rustc does not start ({cause})"))),
    }
}

/// The release named in the output of `rustc -vV`, or why it will not do.
fn check(description: &str) -> std::result::Result<String, String> {
    let [release, host, llvm] = ["release: ", "host: ", "LLVM version: "].map(|name| field(description, name));
    let minor = release.split('.').nth(1).and_then(|minor| minor.parse().ok());
    if host != HOST {
        Err(format!("it runs on {host}"))
    } else if minor < Some(OLDEST_MINOR) {
        Err(format!("Rust {release} is too old"))
    } else if llvm.split('.').next() != Some(LLVM_MAJOR) {
        Err(format!("Rust {release} has LLVM {llvm}, and the back end needs LLVM {LLVM_MAJOR}"))
    } else {
        Ok(release.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(release: &str, host: &str, llvm: &str) -> std::result::Result<String, String> {
        check(&format!("rustc {release}\nhost: {host}\nrelease: {release}\nLLVM version: {llvm}\n"))
    }

    #[test]
    fn supported_toolchains_are_accepted() {
        assert_eq!(verdict("1.95.0", HOST, "22.1.2").unwrap(), "1.95.0");
        assert_eq!(verdict("1.96.1", HOST, "22.1.6").unwrap(), "1.96.1");
    }

    #[test]
    fn a_toolchain_that_cannot_work_is_told_why() {
        assert_eq!(verdict("1.94.0", HOST, "21.1.8").unwrap_err(), "Rust 1.94.0 is too old");
        assert!(verdict("1.99.0", HOST, "23.1.0").unwrap_err().contains("has LLVM 23.1.0"));
        assert_eq!(verdict("1.95.0", "aarch64-apple-darwin", "22.1.2").unwrap_err(), "it runs on aarch64-apple-darwin");
    }
}
