//! Compiles `mod kernels` for the GPU.

fn main() {
    warpsmith_build::compile(warpsmith_build::CudaBuilder::new("src"));
}
