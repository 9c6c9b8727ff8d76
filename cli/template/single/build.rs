use warpsmith_build::CudaBuilder;

fn main() {
    warpsmith_build::compile(CudaBuilder::new("src"));
}
