//! Compiles the test kernels. The tests also run this program themselves, with `CASE` set, to see builds fail.

use std::env;

use rustc_codegen_nvvm::install::{Choice, find_libdevice, find_micromamba};
use warpsmith_build::CudaBuilder;

fn main() {
    match env::var("CASE") {
        Ok(folder) if folder.starts_with('/') => {
            warpsmith_build::compile(CudaBuilder::new(folder).override_libm(env::var("KEEP_LIBM").is_err()));
        }
        Ok(case) => warpsmith_build::compile(one_case(&case, &env::var("OPTIONS").unwrap_or_default())),
        Err(_) => warpsmith_build::compile(test_kernels()),
    }
}

fn test_kernels() -> CudaBuilder {
    println!("cargo::rustc-env=BUILD_SCRIPT={}", env::current_exe().expect("a program has a path").display());
    let rustc = Choice::installed().map(|choice| choice.rust.program("rustc")).unwrap_or_default();
    println!("cargo::rustc-env=TESTED_RUSTC={}", rustc.display());
    println!("cargo::rustc-check-cfg=cfg(libdevice)");
    let builder = CudaBuilder::new("../test-kernels");
    if find_libdevice().or_else(find_micromamba).is_none() {
        return builder.build_args(&["--no-default-features"]);
    }
    println!("cargo::rustc-cfg=libdevice");
    builder
}

fn one_case(feature: &str, options: &str) -> CudaBuilder {
    let builder = CudaBuilder::new("../test-cases").build_args(&["--features", feature]);
    match options {
        "loose" => builder.ftz(true).fast_sqrt(true).fast_div(true).fma_contraction(false).generate_line_info(false),
        "ampere-unoptimised" => builder.arch(warpsmith_build::cuda_builder::NvvmArch::Compute80).nvvm_opts(false),
        "copy" => builder.copy_to(env::var("OUT_DIR").expect("the test sets it") + "/copy.ptx"),
        "optix" => builder.optix(true),
        _ => builder,
    }
}
