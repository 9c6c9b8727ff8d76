//! Compiles the Rust test kernels into one PTX file, and turns on the tests that need a GPU's answers if it has them.

fn main() {
    println!("cargo::rerun-if-changed=answers");
    println!("cargo::rustc-check-cfg=cfg(recorded)");
    if std::path::Path::new("answers/instructions.tsv").exists() {
        println!("cargo::rustc-cfg=recorded");
    }

    let ptx = std::path::Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets it")).join("rust.ptx");
    warpsmith_build::compile(warpsmith_build::CudaBuilder::new("kernels").copy_to(ptx));
}
