//! What the build script tells the processes that stand in for cargo and rustc.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use cuda_builder::{CudaBuilder, NvvmArch};
use rustc_codegen_nvvm::Options;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    outer::Outer,
};

pub const VARIABLE: &str = "WARPSMITH_JOB";

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub options: Options,
    /// Whether debug assertions and overflow checks are left out.
    pub release: bool,
    /// Whether calls of the `libm` crate go to libdevice.
    pub override_libm: bool,
    pub outer: Outer,
    /// Whether one module with every kernel is wanted too.
    pub whole_crate: bool,
    pub out_dir: PathBuf,
    /// For the nested build. Every profile, and every build script of the workspace, shares it.
    pub work_folder: PathBuf,
    /// For downloads and compiled modules, which any number of workspaces may share.
    pub cache_folder: PathBuf,
    /// The user's own wrapper round rustc, such as sccache.
    pub wrapper: Option<PathBuf>,
    /// `PATH` without the stand-ins.
    pub path: OsString,
}

impl Job {
    pub fn new(builder: &CudaBuilder) -> Result<Self> {
        refuse_unsupported(builder)?;
        let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or(Error::NotABuildScript)?);
        let work_folder = target_folder(&out_dir).join("warpsmith");
        let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        Ok(Self {
            options: Options {
                capability: if builder.arch == NvvmArch::Compute80 { 80 } else { 75 },
                optimise: builder.nvvm_opts,
                flush_to_zero: builder.ftz,
                fast_sqrt: builder.fast_sqrt,
                fast_div: builder.fast_div,
                contract: builder.fma_contraction,
                line_info: builder.generate_line_info,
            },
            release: builder.release,
            override_libm: builder.override_libm,
            outer: Outer::of_this_build_script().unwrap_or_default(),
            whole_crate: builder.ptx_file_copy_path.is_some(),
            cache_folder: setting("WARPSMITH_BUILD_CACHE").unwrap_or_else(|| work_folder.clone()),
            wrapper: setting("RUSTC_WRAPPER"),
            path: env::var_os("PATH").unwrap_or_default(),
            out_dir,
            work_folder,
        })
    }

    pub fn inherited() -> Option<Self> {
        serde_json::from_str(&env::var(VARIABLE).ok()?).ok()
    }

    pub fn stand_ins(&self) -> PathBuf {
        self.out_dir.join("stand-ins")
    }
}

fn refuse_unsupported(builder: &CudaBuilder) -> Result<()> {
    let refusals = [
        (builder.nvptx_32, "nvptx_32", "CUDA has dropped 32-bit code"),
        (builder.optix, "optix", "this back end builds compute kernels only"),
        (builder.emit.is_some(), "emit_llvm_ir or emit_llvm_bitcode", "read the PTX in target/warpsmith/ptx instead"),
    ];
    match refusals.into_iter().find(|(asked, ..)| *asked) {
        Some((_, option, reason)) => Err(Error::Unsupported { option, reason }),
        None => Ok(()),
    }
}

/// The `target` of `target/PROFILE/build/.../out`.
fn target_folder(out_dir: &Path) -> &Path {
    let build = out_dir.ancestors().skip(2).take(2).find(|folder| folder.ends_with("build"));
    build.and_then(|build| build.parent()?.parent()).unwrap_or(out_dir)
}
