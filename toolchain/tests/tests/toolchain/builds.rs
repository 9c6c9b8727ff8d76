//! Builds of `toolchain/test-cases`, as a build script makes them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

pub struct Build {
    out_dir: PathBuf,
    succeeded: bool,
    pub stdout: String,
    stderr: String,
}

fn build(case: &str, options: &str) -> Build {
    run_script(&format!("{case}-{options}"), &[("CASE", case), ("OPTIONS", options)])
}

pub fn run_script(name: &str, variables: &[(&str, &str)]) -> Build {
    // Beside the real OUT_DIR, so that the build reuses the compiled `core`.
    let out_dir = Path::new(env!("OUT_DIR")).with_file_name(name);
    let output = Command::new(env!("BUILD_SCRIPT"))
        .env("WARPSMITH_LIBDEVICE", "")
        .envs(variables.iter().copied())
        .env("OUT_DIR", &out_dir)
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Build { out_dir, succeeded: output.status.success(), stdout, stderr }
}

impl Build {
    pub fn file(&self, name: &str) -> String {
        assert!(self.succeeded, "{}", self.stderr);
        fs::read_to_string(self.out_dir.join(name)).unwrap()
    }

    pub fn fails_with(&self, parts: &[&str]) {
        assert!(!self.succeeded && !self.stderr.contains("panicked at /"), "{}", self.stderr);
        parts.iter().for_each(|part| assert!(self.stderr.contains(part), "`{part}` is not in: {}", self.stderr));
    }
}

#[test]
fn arithmetic_is_exact_and_fused_by_default_and_needs_no_libdevice() {
    let build = build("arithmetic", "");
    assert!(["sqrt.rn.f32", "div.rn.f32"].iter().all(|op| build.file("ptx/root_and_ratio.ptx").contains(op)));
    assert!(build.file("ptx/multiply_add.ptx").contains("fma.rn.f32"));
    assert!(build.stdout.contains("device/src/lib.rs\n"), "a change to a dependency must rebuild the kernels");
}

#[test]
fn cuda_builders_arithmetic_options_are_honoured() {
    let build = build("arithmetic", "loose");
    let (roots, products) = (build.file("ptx/root_and_ratio.ptx"), build.file("ptx/multiply_add.ptx"));
    assert!(roots.contains("sqrt.approx.ftz.f32") && roots.contains("div.full.ftz.f32"), "{roots}");
    assert!(
        products.contains("mul.rn.ftz.f32") && !products.contains("fma") && !products.contains(".loc"),
        "{products}"
    );
}

#[test]
fn cuda_builders_arch_raises_every_kernels_target() {
    assert!(build("arithmetic", "ampere-unoptimised").file("ptx/multiply_add.ptx").contains(".target sm_80"));
}

#[test]
fn copy_to_writes_one_module_with_every_kernel() {
    assert_eq!(build("arithmetic", "copy").file("copy.ptx").matches(".entry").count(), 2);
}

#[test]
fn an_option_that_cannot_be_honoured_is_refused_by_name() {
    build("arithmetic", "optix").fails_with(&["`optix` is not supported"]);
}

#[test]
fn a_type_error_reads_like_any_other() {
    build("type-error", "").fails_with(&["error[E0308]: mismatched types", "--> toolchain/test-cases/src/lib.rs:"]);
}

#[test]
fn an_undefined_symbol_fails_the_build_and_not_the_load() {
    build("undefined-symbol", "").fails_with(&["kernel `calls_c`", "`rand` is declared but defined nowhere"]);
}

#[test]
fn a_kernel_that_needs_a_missing_libdevice_is_told_how_to_get_it() {
    build("bessel", "").fails_with(&["kernel `ripple` calls `__nv_j0f`", "CUDA_PATH", "micromamba"]);
}

#[test]
fn an_over_aligned_parameter_is_pointed_to_grid_constant() {
    build("over-aligned", "").fails_with(&["aligned above 16 bytes", "#[grid_constant]"]);
}

#[test]
fn a_map_or_a_reduction_that_reaches_shared_memory_or_a_barrier_is_refused() {
    let build = build("teamwork", "");
    let share = ["directly", "through_a_helper", "through_a_pointer", "dynamically", "as_in_rust_cuda"];
    for name in share.into_iter().chain(["through_a_static", "in_a_term"]) {
        build.fails_with(&[&format!("teamwork::{name}` reaches shared memory")]);
    }
    for name in ["at_a_barrier", "in_a_vote", "in_a_fold"] {
        build.fails_with(&[&format!("teamwork::{name}` reaches a barrier"), "write a `#[kernel]`"]);
    }
    assert!(!build.stderr.contains("innocently"), "{}", build.stderr);
}

#[test]
fn a_safe_kernel_that_reaches_raw_shared_memory_or_a_raw_barrier_is_refused() {
    let build = build("raw-teamwork", "");
    for name in ["through_a_helper", "dynamically"] {
        build.fails_with(&[&format!("raw_teamwork::{name}` reaches shared memory"), "`tile!`"]);
    }
    for name in ["at_a_barrier", "as_in_rust_cuda"] {
        build.fails_with(&[&format!("raw_teamwork::{name}` reaches a raw barrier")]);
    }
    assert!(!build.stderr.contains("innocently"), "{}", build.stderr);
}

#[test]
fn a_cluster_before_hopper_is_told_which_arch_it_needs() {
    build("cluster-too-early", "").fails_with(&["kernel `clustered`", "arch = \"sm_90\""]);
}

#[test]
fn a_request_to_unroll_outside_a_loop_is_refused() {
    build("unroll-outside-a-loop", "").fails_with(&["kernel `no_loop`", "must be inside a loop"]);
}

#[test]
fn a_kernel_that_prints_is_warned_of_the_cost() {
    let build = build("prints", "");
    assert!(build.succeeded && build.stdout.contains("cargo::warning=kernel `chatty`: it prints"), "{}", build.stderr);
}

#[test]
fn more_memory_than_a_gpu_allows_fails_the_build_and_not_the_load() {
    build("too-much-constant", "").fails_with(&["kernel `look_up`", "80000 bytes of constant memory", "65536"]);
    build("too-much-shared", "").fails_with(&["kernel `hoard`", "52000 bytes of static shared memory", "dynamic"]);
    build("too-many-parameters", "").fails_with(&["kernel `burdened`", "4816 bytes of parameters", "as a slice"]);
}
