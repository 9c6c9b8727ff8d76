//! Compiles the Rust test kernels into one PTX file.

fn main() {
    let ptx = std::path::Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("rust.ptx");
    warpsmith_build::compile(warpsmith_build::CudaBuilder::new("kernels").copy_to(ptx));
}
