//! What a user's compiler, profiles and features do to the GPU build.

use std::env;

use crate::{builds::Build, project::Project};

const TESTED_RUSTC: &str = env!("TESTED_RUSTC");

/// A kernel for each feature, which shows whether the GPU build had it.
fn with_features(name: &'static str) -> Project {
    let features = "[features]\ndefault = ['usual']\nusual = []\nwide = []\nstd = []\nfiles = []";
    let code = r#"
        #[cfg(any(feature = "std", feature = "files"))] extern crate std;
        #[cfg(feature = "usual")] #[kernel] pub fn usual() {}
        #[cfg(feature = "wide")] #[kernel] pub fn wide() {}
        #[kernel] pub fn always() {}"#;
    Project::new(name, features, code)
}

fn features(build: &Build) -> Vec<&'static str> {
    ["usual", "wide"].into_iter().filter(|name| build.file("kernels.rs").contains(&format!("/{name}.ptx"))).collect()
}

fn warnings(build: &Build) -> Vec<&str> {
    build.stdout.lines().filter_map(|line| line.strip_prefix("cargo::warning=")).collect()
}

#[test]
fn the_gpu_build_has_the_features_that_the_host_turns_on_and_off() {
    let project = with_features("features");
    assert_eq!(features(&project.build(&[])), ["usual"]);
    let build = project.host(", default-features = false, features = ['wide', 'std']", "").build(&[]);
    assert_eq!((features(&build), warnings(&build)), (vec!["wide"], vec![]));
    assert!(build.stdout.contains(&format!("rerun-if-changed={}\n", project.path("Cargo.toml"))));
    project.host("", "[features]\nprecise = ['kernels/wide']");
    assert_eq!(features(&project.build(&[("CARGO_CFG_FEATURE", "precise")])), ["usual", "wide"]);
}

#[test]
fn a_feature_that_only_the_host_can_have_is_left_out_with_a_warning() {
    let build = with_features("host-only").host(", features = ['files']", "").build(&[]);
    assert_eq!(features(&build), ["usual"]);
    assert!(matches!(warnings(&build)[..], [line] if line.contains("files") && line.contains("build_args")));
}

#[test]
fn no_profile_changes_the_ptx() {
    let code = "#[inline(never)] fn triple(x: u32) -> u32 { debug_assert!(x > 1); x * 3 }
        #[kernel] pub fn total(x: &[u32], y: Output<u32>) { y.set(0, x.iter().map(|&x| triple(x)).sum()) }";
    let project = Project::new("profiles", "", code);
    let plain = project.build(&[]).file("ptx/total.ptx");
    assert!(plain.contains("triple"), "the names of symbols must be compared too");
    let table = |package| {
        format!(
            "[profile.release.package.{package}]\nopt-level = 0\ndebug = true\ndebug-assertions = true\n\
             overflow-checks = true\ncodegen-units = 1\nincremental = false\nstrip = true\n"
        )
    };
    project.host("", &table("profiles")).write(".cargo/config.toml", &table("warpsmith-device"));
    assert_eq!(project.build(&[]).file("ptx/total.ptx"), plain);
}

#[test]
fn a_package_that_claims_an_old_rust_gets_directives_that_cargo_accepts_from_it() {
    let build = Project::new("claims", "", "").build(&[("CARGO_PKG_RUST_VERSION", "1.56")]);
    assert!(
        build.stdout.contains("\ncargo:rerun-if-changed=") && !build.stdout.contains("cargo::"),
        "{}",
        build.stdout
    );
}

/// A project whose host is built by a Rust of the future. `rustup` is the script that stands for that program.
fn in_the_future(name: &'static str, rustup: &str) -> Build {
    let project = Project::new(name, "", "#[kernel] pub fn nothing() {}");
    let description = "release: 1.100.0\nhost: x86_64-unknown-linux-gnu\nLLVM version: 24.1.0";
    // It answers questions, and compiles nothing.
    let answers = format!(r#"-vV) echo '{description}' ;; *--print=*) '{TESTED_RUSTC}' "$@" ;; *) exit 1"#);
    project.write("bin/rustc", &format!("#!/bin/sh\ncase \"$*\" in {answers} ;; esac"));
    project.write("bin/rustup", &format!("#!/bin/sh\n{rustup}")).write("bin/micromamba", "#!/bin/sh\nexit 1");
    let path = format!("{}:{}", project.path("bin"), env::var("PATH").unwrap());
    project.build(&[("RUSTC", &project.path("bin/rustc")), ("PATH", &path), ("RUSTUP_AUTO_INSTALL", "1")])
}

#[test]
fn an_untested_compiler_has_rustup_fetch_the_tested_one_and_says_so_in_one_line() {
    let rustup = format!(
        r#"case "$*" in
            "toolchain install 1.95.0 "*) touch "$0.installed" ;;
            "toolchain list") [ -e "$0.installed" ] && echo "1.95.0 (default)" ;;
            "which --toolchain 1.95.0 rustc") echo '{TESTED_RUSTC}' ;;
        esac"#
    );
    let build = in_the_future("future", &rustup);
    assert!(build.file("ptx/nothing.ptx").contains(".entry nothing"));
    assert!(
        matches!(warnings(&build)[..], [line] if line.contains("1.95.0 from rustup") && line.contains("1.100.0")),
        "{}",
        build.stdout
    );
}

#[test]
fn where_no_tested_compiler_can_be_had_the_error_gives_the_command() {
    let build = in_the_future("stranded", "echo 'error: no network' >&2; exit 1");
    build.fails_with(&["1.100.0", "no network", "micromamba cannot fetch", "`rustup toolchain install 1.95.0"]);
}
