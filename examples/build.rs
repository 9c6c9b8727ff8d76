//! Compiles the examples' kernels to PTX.

fn main() {
    warpsmith_build::compile(warpsmith_build::CudaBuilder::new("kernels"));
}
