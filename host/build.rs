//! Compiles the built-in kernels to PTX.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "ops")]
    warpsmith_build::compile(warpsmith_build::CudaBuilder::new(
        std::env::var("DEP_WARPSMITH_KERNELS_CARGO_MANIFEST_DIR").expect("the kernels say where they are"),
    ));
}
