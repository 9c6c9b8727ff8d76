//! A whole build by cargo, from vendored sources and with no registry.

use std::{fs, path::Path, process::Command};

use crate::project::{HEADER, Project, manifest, repository};

const KERNELS: &str = r#"
    #[kernel] pub fn grow(x: f32, y: Output<f32>) { y.set(0, cuda_std::GpuFloat::exp(x)) }
    #[cfg(feature = "wide")] #[kernel] pub fn wide() {}"#;

/// Gives all that the program printed.
#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {printed}");
    printed
}

/// A library from git with its kernels in a second crate, as Warpsmith has its own.
fn library() -> Project {
    let library = Project::empty("library");
    let kernels = "kernels = { package = 'library-kernels', path = 'kernels' }";
    let folder = "std::env::var(\"DEP_LIBRARY_CARGO_MANIFEST_DIR\").unwrap()";
    let package = |keys| format!("[package]\nedition = '2024'\n{keys}\n[dependencies]\n");
    library
        .write(
            "Cargo.toml",
            &format!(
                "{}{kernels}\n[build-dependencies]\nwarpsmith-build = '0.1'\n[workspace]",
                package("name = 'library'")
            ),
        )
        .write("build.rs", &build_script(folder))
        .write("src/lib.rs", "")
        .write(
            "kernels/Cargo.toml",
            &(package("name = 'library-kernels'\nlinks = 'library'") + "cuda_std = '0.2'\n[features]\nwide = []"),
        )
        .write("kernels/build.rs", &fs::read_to_string(repository().join("kernels/build.rs")).unwrap())
        .write(
            "kernels/src/lib.rs",
            "#![no_std]\nuse cuda_std as _;\n#[cfg(feature = \"wide\")] #[cuda_std::kernel] pub unsafe fn wide() {}",
        );
    for arguments in ["init", "add .", "-c user.name=- -c user.email=- -c commit.gpgsign=false commit --message=-"] {
        succeeds(Command::new("git").args(arguments.split(' ')).current_dir(&library.folder));
    }
    library
}

fn build_script(folder: &str) -> String {
    format!("fn main() {{ warpsmith_build::compile(warpsmith_build::CudaBuilder::new({folder})) }}")
}

#[test]
#[ignore = "builds a whole new project, which takes a minute"]
fn a_vendored_package_that_holds_its_own_kernels_builds_offline_and_once() {
    let [build, backend, helper] =
        ["build", "backend", "find-cuda"].map(|name| repository().join("toolchain").join(name));
    let library = library();
    let (project, url) = (Project::empty("vendored"), format!("file://{}", library.path("")));
    let tables = format!(
        "[target.'cfg(not(target_os = \"cuda\"))'.dependencies]\nlibrary.git = {url:?}\nlibrary-kernels.git = {url:?}
        [build-dependencies]\nwarpsmith-build.path = {build:?}\n[features]\nwide = ['library-kernels/wide']\n[workspace]
        [patch.crates-io]\nwarpsmith-build.path = {build:?}
        rustc_codegen_nvvm.path = {backend:?}\nfind_cuda_helper.path = {helper:?}"
    );
    project.write("Cargo.toml", &(manifest("name = 'single'") + &tables)).write("build.rs", &build_script("\".\""));
    project.write("src/lib.rs", &format!("{HEADER}{KERNELS}"));
    let cargo = |arguments: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).current_dir(&project.folder).env("CARGO_TARGET_DIR", "target");
        cargo
    };
    let vendored = cargo("vendor").output().unwrap();
    assert!(vendored.status.success(), "{}", String::from_utf8_lossy(&vendored.stderr));
    project.write(".cargo/config.toml", &String::from_utf8(vendored.stdout).unwrap());
    fs::remove_dir_all(&library.folder).unwrap();

    project.write("bin/micromamba", "#!/bin/sh\nexit 1");
    let path = format!("{}:{}", project.path("bin"), std::env::var("PATH").unwrap());
    let offline = |arguments| {
        let variables = [("CARGO_HOME", project.path(".home")), ("PATH", path.clone())];
        succeeds(cargo(arguments).envs(variables).env_remove("WARPSMITH_BUILD_CACHE"))
    };
    let has = |module: &str| Path::new(&project.path("target/warpsmith/ptx")).join(module).exists();
    let printed = offline("check --offline");
    assert!(has("single/grow.ptx") && !has("single/wide.ptx") && !has("library_kernels/wide.ptx"));
    assert!(printed.contains("gets `expf` from Rust's libm") != has_libdevice(), "{printed}");
    assert!(!offline("check --offline").contains("Compiling"), "nothing has changed");
    offline("check --offline --features wide");
    assert!(has("single/wide.ptx") && has("library_kernels/wide.ptx"));
}

fn has_libdevice() -> bool {
    rustc_codegen_nvvm::install::find_libdevice().is_some()
}
