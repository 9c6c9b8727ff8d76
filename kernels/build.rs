//! Tells the build script that compiles these kernels where they are and which features the host has turned on.

use std::env;

fn main() -> Result<(), env::VarError> {
    for name in ["CARGO_MANIFEST_DIR", "CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_CFG_FEATURE"] {
        println!("cargo::metadata={name}={}", env::var(name)?);
    }
    // A whole path, so that a copy of the project does not keep the original's folder.
    println!("cargo::rerun-if-changed={}/build.rs", env::var("CARGO_MANIFEST_DIR")?);
    Ok(())
}
