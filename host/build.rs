//! Compiles the built-in kernels to PTX. The families are those that this crate's features turn on in theirs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "any-family")]
    compile_kernels();
}

#[cfg(feature = "any-family")]
fn compile_kernels() {
    use std::{env, fs, path::Path};

    // For a check of the host's code alone, as in `.ci/features`.
    println!("cargo::rerun-if-env-changed=WARPSMITH_SKIP_KERNELS");
    if env::var_os("WARPSMITH_SKIP_KERNELS").is_some() {
        let table = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("kernels.rs");
        return fs::write(table, "&[]").expect("the build's own folder can be written");
    }
    // With libdevice, the speed of the built-in kernels could depend on the machine that builds them.
    // SAFETY: there is no other thread.
    unsafe { env::set_var("WARPSMITH_LIBDEVICE", "") };
    let kernels = env::var("DEP_WARPSMITH_KERNELS_CARGO_MANIFEST_DIR").expect("the kernels say where they are");
    // CI must see the kernels that only users launch, too.
    let features: &[&str] = if env::var_os("WARPSMITH_CLIPPY").is_some() { &[] } else { &["--features=planned-only"] };
    warpsmith_build::compile(warpsmith_build::CudaBuilder::new(kernels).build_args(features));
}
