use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use assert_cmd::assert::OutputAssertExt;

use crate::new::succeeds;
use crate::sandbox::Sandbox;

const MANUAL: &str = include_str!("../../../docs/command-line.md");
const PACKAGE: &str = "[package]\nname = \"app\"\nversion = \"1.0.0\"\n";
const COMMENTED: &str = "\
# The heading
[package]
name    = 'app'   # aligned
version = '1.0.0'

[dependencies]  # few
libc = '0.2'

[profile.dev]
debug = 1

[package.metadata.notes]
list = [
  1,  # one
]
# later = true
";

fn package(manifest: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", manifest).write("src/lib.rs", "");
    sandbox
}

fn workspace(members: &str, names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", format!("[workspace]\nresolver = \"2\"\nmembers = {members}\n"));
    for name in names {
        sandbox.write(&format!("{name}/Cargo.toml"), PACKAGE.replace("app", name));
        sandbox.write(&format!("{name}/src/lib.rs"), "");
    }
    sandbox
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

/// Everything under `folder`; a folder's own entry is empty.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let inside = |path: PathBuf| {
        let mut found = if path.is_dir() { files(&path) } else { BTreeMap::new() };
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
        found
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| inside(entry.unwrap().path())).collect()
}

/// The packages of the workspace that `folder` belongs to.
fn members(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let printed = succeeds(&sandbox.path(folder), "metadata --quiet --no-deps --format-version=1");
    let metadata: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let mut names: Vec<String> = packages.iter().map(|package| package["name"].as_str().unwrap().into()).collect();
    names.sort();
    names
}

fn assert_has_warpsmith(manifest: &str) {
    let manifest: toml::Table = manifest.parse().unwrap();
    let build = manifest.get("build_dependencies").unwrap_or_else(|| &manifest["build-dependencies"]);
    assert!(build["warpsmith-build"]["path"].is_str() && manifest["dependencies"]["warpsmith"]["path"].is_str());
    assert!(["find_cuda_helper", "rustc_codegen_nvvm"].iter().all(|it| manifest["patch"]["crates-io"][it].is_table()));
}

#[test]
fn a_manifest_keeps_every_line_and_a_second_run_changes_nothing() {
    for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let before = mark.to_owned() + &COMMENTED.replace('\n', ending);
        let sandbox = package(&before);
        assert_eq!(sandbox.json("init")["package"], "app");
        let after = text(&sandbox, "Cargo.toml");
        assert_has_warpsmith(&after);
        let is_ours =
            |line: &&str| ["kernels =", "# Add `features", "warpsmith ="].iter().any(|it| line.starts_with(it));
        assert!(
            after.split_inclusive('\n').filter(|line| !is_ours(line)).collect::<String>().starts_with(&before),
            "{after}"
        );
        assert_eq!(after.matches(ending).count(), after.lines().count());
        assert_eq!(members(&sandbox, ""), ["app", "app-kernels"]);

        let joined = files(&sandbox.path(""));
        assert!(sandbox.stdout("init").contains("nothing was changed"));
        assert_eq!(files(&sandbox.path("")), joined);
    }
}

#[test]
fn tables_may_be_inline_or_dotted_or_spelt_the_old_way() {
    for tables in [
        "dependencies = { libc = '0.2' }\npatch = { crates-io = {} }\nprofile = { dev = { debug = 1 } }\n",
        "dependencies.libc = '0.2'\nprofile.dev.package.libc.debug = 1\n",
        "[dependencies.libc]\nversion = '0.2'\n[build_dependencies]\ncc = '1'\n[workspace]\n",
    ] {
        let sandbox = package(&format!("{tables}{PACKAGE}"));
        sandbox.stdout("init");
        assert_has_warpsmith(&text(&sandbox, "Cargo.toml"));
    }
}

#[test]
fn packages_in_the_folder_stay_out_of_the_workspace_that_it_gets() {
    let sandbox = package(PACKAGE);
    sandbox.write("tools/deep/Cargo.toml", PACKAGE.replace("app", "tool")).write("tools/deep/src/lib.rs", "");
    sandbox.stdout("init");
    assert_eq!(members(&sandbox, "tools/deep"), ["tool"]);
}

#[test]
fn a_build_script_keeps_its_work_and_what_it_watches() {
    let sandbox = package(&format!("{PACKAGE}build = 'tools/make.rs'"));
    sandbox.write("tools/make.rs", "fn main() {\n    mine();\n}\n").write("table.csv", "").stdout("init --kernels gpu");
    let script = text(&sandbox, "tools/make.rs");
    assert!(
        script.starts_with("fn main() {\n    warpsmith_build::compile(warpsmith_build::CudaBuilder::new(\"gpu\"));")
    );
    assert!(script.contains("\"table.csv\"") && script.ends_with("\n    mine();\n}\n"), "{script}");
    assert!(!sandbox.path("build.rs").exists());
}

#[test]
fn members_get_their_own_kernels_and_the_root_gets_the_patches_once() {
    let sandbox = workspace(r#"["a", "b"]"#, &["a", "b"]);
    for member in ["a", "b"] {
        sandbox.command("init").current_dir(sandbox.path(member)).assert().success();
        assert!(!text(&sandbox, &format!("{member}/Cargo.toml")).contains("patch"));
    }
    assert_eq!(text(&sandbox, "Cargo.toml").matches("rustc_codegen_nvvm =").count(), 1);
    assert_eq!(members(&sandbox, ""), ["a", "a-kernels", "b", "b-kernels"]);
}

#[test]
fn a_virtual_workspace_uses_its_only_member_or_gets_a_new_one() {
    assert_eq!(workspace(r#"["a"]"#, &["a"]).json("init")["package"], "a");
    let sandbox = workspace("[ # all\n\t\"a\", # first\n\t\"b\", # last\n]", &["a", "b"]);
    assert_eq!(sandbox.json("init")["package"], "gpu");
    assert!(text(&sandbox, "Cargo.toml").contains("[ # all\n\t\"gpu\",\n\t\"a\", # first\n\t\"b\", # last\n]"));
    assert_eq!(members(&sandbox, ""), ["a", "b", "gpu", "gpu-kernels"]);
    assert_eq!(sandbox.json("init")["written"], serde_json::json!([]));
}

#[test]
fn what_cannot_be_finished_changes_nothing() {
    let refused = |sandbox: &Sandbox, cause| {
        let before = files(&sandbox.path(""));
        sandbox.refuses("init", cause);
        assert_eq!(files(&sandbox.path("")), before, "{cause}");
    };
    refused(&Sandbox::new(), "warpsmith new");
    refused(&package("[package\n"), "Cargo.toml:1");
    refused(package(PACKAGE).write("kernels/add.cu", ""), "--kernels");
    refused(package(PACKAGE).write("build.rs", "include!(\"other.rs\");"), "cannot find `fn main`");
    refused(&package(&format!("{PACKAGE}build = false")), "build = false");
    refused(&package(&format!("{PACKAGE}[patch.crates-io]\nfind_cuda_helper.path = 'old'")), "from another place");
    // These two fail after files have been written.
    let rival = package(&format!("{PACKAGE}[workspace]\nmembers = ['rival']"));
    refused(
        rival.write("rival/Cargo.toml", PACKAGE.replace("app", "app-kernels")).write("rival/src/lib.rs", ""),
        "two packages named",
    );
    let locked = package(PACKAGE);
    fs::set_permissions(locked.path("Cargo.toml"), fs::Permissions::from_mode(0o444)).unwrap();
    refused(locked.write("build.rs", "fn main() {}"), "read-only");
}

#[test]
#[ignore = "builds a whole new project, which takes minutes"]
fn a_joined_package_of_2015_runs_the_manuals_example() {
    let sandbox = package(&format!("{PACKAGE}edition = '2015'\nrust-version = '1.60'\n"));
    sandbox.write("build.rs", "fn main() { println!(\"cargo:rustc-env=MINE=kept\") }");
    sandbox.write("src/lib.rs", "const _: &str = env!(\"MINE\");");
    // With the same versions, this shares what the test of `new` has compiled.
    sandbox.write("Cargo.lock", include_str!("../../../Cargo.lock")).stdout("init");
    let (_, example) = MANUAL.split_once("```rust\n").unwrap();
    sandbox.write("src/main.rs", format!("extern crate warpsmith;\n{}", example.split_once("```").unwrap().0));
    assert!(succeeds(&sandbox.path(""), "run").contains("[1.0, 10.0]"));
}
