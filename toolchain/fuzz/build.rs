//! Compiles the generated expressions for the GPU.

fn main() {
    // The CPU rounds a product before it adds, so the GPU must too.
    let builder = warpsmith_build::CudaBuilder::new("kernels").fma_contraction(false).generate_line_info(false);
    warpsmith_build::compile(builder);
    println!("cargo::rerun-if-env-changed=WARPSMITH_FUZZ_SEED");
    println!("cargo::rerun-if-env-changed=WARPSMITH_FUZZ_EXPRESSIONS");
}
