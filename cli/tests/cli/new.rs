use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use crate::sandbox::Sandbox;

const TUTORIAL: &str = include_str!("../../../docs/writing-kernels.md");

fn manifest(sandbox: &Sandbox, folder: &str) -> String {
    String::from_utf8(sandbox.read(&format!("{folder}/Cargo.toml"))).unwrap()
}

#[test]
fn a_project_points_at_the_checkout_that_built_the_program() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("new deep/Fast.Sum")["package"], "fast-sum");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().canonicalize().unwrap();
    let patch = format!("rustc_codegen_nvvm = {{ path = \"{}/toolchain/backend\" }}", root.display());
    assert!(manifest(&sandbox, "deep/Fast.Sum").contains(&patch));
    assert_eq!(sandbox.read("deep/Fast.Sum/Cargo.lock"), fs::read(root.join("Cargo.lock")).unwrap());
}

#[test]
fn a_git_url_and_its_revision_go_in_every_dependency_and_patch() {
    let sandbox = Sandbox::new();
    sandbox.stdout("new app --from ssh://git@example.org/warpsmith.git#v1");
    let source = r#"git = "ssh://git@example.org/warpsmith.git", rev = "v1""#;
    assert_eq!(["app", "app/kernels"].map(|folder| manifest(&sandbox, folder).matches(source).count()), [4, 1]);
}

#[test]
fn nothing_is_overwritten_and_a_refusal_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "mine");
    sandbox.refuses("new .", "not an empty folder");
    sandbox.refuses("new notes.txt", "already exists");
    sandbox.refuses("new app --from .", "not a checkout of Warpsmith");
    assert_eq!((sandbox.names(), sandbox.read("notes.txt")), (vec!["notes.txt".into()], b"mine".into()));
}

/// Runs cargo in `project`, and gives whether it succeeded and all that it printed.
fn cargo(project: &Path, arguments: &str) -> (bool, String) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("new project");
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(arguments.split(' ')).current_dir(project).env("CARGO_TARGET_DIR", target).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[track_caller]
pub fn succeeds(project: &Path, arguments: &str) -> String {
    let (succeeded, printed) = cargo(project, arguments);
    assert!(succeeded && !printed.contains("warning"), "cargo {arguments}: {printed}");
    printed
}

/// What cargo prints when it fails on `file` with its last `old` made `new`. The file is then put back.
#[track_caller]
fn fails_after_edit(project: &Path, file: &str, [old, new]: [&str; 2], arguments: &str) -> String {
    let text = fs::read_to_string(project.join(file)).unwrap();
    let (before, after) = text.rsplit_once(old).unwrap();
    fs::write(project.join(file), [before, new, after].concat()).unwrap();
    let (succeeded, printed) = cargo(project, arguments);
    assert!(!succeeded, "cargo {arguments}: {printed}");
    fs::write(project.join(file), text).unwrap();
    printed
}

/// Adds each of the tutorial's blocks of Rust to the file that its first line names.
fn follow_tutorial(project: &Path) {
    for block in TUTORIAL.split("```rust\n").skip(1) {
        let (heading, code) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
        let file = project.join(heading.strip_prefix("// ").expect("each block starts with a file's name"));
        write!(OpenOptions::new().append(true).open(file).unwrap(), "\n{code}").unwrap();
    }
}

#[test]
#[ignore = "builds a whole new project, which takes minutes"]
fn a_new_project_in_a_path_with_spaces_runs_and_follows_the_tutorial() {
    let sandbox = Sandbox::new();
    sandbox.command("new").arg("my kernels").assert().success();
    let project = &sandbox.path("my kernels");
    assert!(succeeds(project, "run").contains("[1.0, 10.0, 15.0]"));
    assert!(succeeds(project, "run --example tune").contains("blend"));
    assert!(!succeeds(project, "tree").contains("warpsmith-kernels"), "the built-in kernels are not needed");

    follow_tutorial(project);
    let tests = TUTORIAL.matches("#[test]").count() + 1;
    assert!(succeeds(project, "test").contains(&format!("{tests} passed; 0 failed")));

    let kernels = "kernels/src/lib.rs";
    let race = fails_after_edit(project, kernels, ["block::sync();", ""], "test --test kernels");
    assert!(race.contains("race") && race.contains("kernels/src/lib.rs:"), "{race}");
    let mistyped = fails_after_edit(project, kernels, ["ours.get(bin)", "0.5"], "build");
    assert!(mistyped.contains("mismatched types") && mistyped.contains("--> kernels/src/lib.rs:"), "{mistyped}");
    let unpatched = fails_after_edit(project, "Cargo.toml", ["[patch.crates-io]", "[package.metadata]"], "build");
    assert!(unpatched.contains("warpsmith-needs-its-two-patch-crates-io-lines"), "{unpatched}");
}

#[test]
fn a_single_crate_is_a_program_of_under_25_lines_with_no_cfg() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stdout("new app --single").contains("src/main.rs"));
    let program = String::from_utf8(sandbox.read("app/src/main.rs")).unwrap();
    assert!(program.lines().count() < 25 && !program.contains("cfg") && !sandbox.path("app/kernels").exists());
}

#[test]
#[ignore = "builds a whole new project, which takes minutes"]
fn a_new_project_of_a_single_crate_runs_and_points_into_its_own_file() {
    let sandbox = Sandbox::new();
    sandbox.command("new --single").arg("one crate").assert().success();
    let (project, main) = (&sandbox.path("one crate"), "src/main.rs");
    assert!(succeeds(project, "run").contains("[1.0, 10.0, 15.0]"));
    assert!(!succeeds(project, "build").contains("Compiling"), "nothing has changed");
    for command in ["test", "fmt --check", "clippy --all-targets"] {
        succeeds(project, command);
    }

    let (text, mix) = (fs::read_to_string(project.join(main)).unwrap(), "(b[i] - a[i])");
    let place = format!("src/main.rs:{}", text.split_once(mix).unwrap().0.lines().count());
    let mistyped = fails_after_edit(project, main, [mix, "(b[i] - true)"], "build");
    assert!(mistyped.contains(&format!("--> {place}:")), "{mistyped}");
    let panicked = fails_after_edit(project, main, [mix, "[0.0][weight as usize + 1]"], "run");
    assert!(panicked.contains(&place), "{panicked}");
    let outside = fails_after_edit(project, main, [mix, "super::outside()"], "build");
    assert!(outside.contains("the GPU build has only `mod kernels`"), "{outside}");
    let missing = fails_after_edit(project, main, ["mod kernels", "mod gpu"], "build");
    assert!(missing.contains("has no `mod kernels`"), "{missing}");

    // The kernels get a file of their own, a renamed dependency and a feature. The host gets a crate that needs `std`.
    let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    let more = "[dependencies]\nserde_json = '1'\nmaths = { package = 'libm', version = '0.2', optional = true }";
    let features = "\n[features]\ndefault = ['serde_json/std']\nwhole = ['dep:maths']\n";
    fs::write(project.join("Cargo.toml"), manifest.replace("[dependencies]", more) + features).unwrap();
    let text = text.replace("mod kernels {", "mod kernels { mod helper;").replace(mix, "helper::step(b[i] - a[i])");
    fs::write(project.join(main), text).unwrap();
    fs::create_dir(project.join("src/kernels")).unwrap();
    for (step, result) in [("maths::floorf(x / 3.0)", "[0.25, 10.0, 18.25]"), ("maths::fabsf(x)", "[1.0, 10.0, 25.0]")]
    {
        fs::write(project.join("src/kernels/helper.rs"), format!("pub fn step(x: f32) -> f32 {{ {step} }}")).unwrap();
        assert!(succeeds(project, "run --features whole").contains(result));
    }
}

#[test]
fn a_python_projects_module_can_be_imported_whatever_the_folders_name() {
    let sandbox = Sandbox::new();
    for (folder, module) in [("Fast.Sum", "fast_sum"), ("lambda", "my_lambda"), ("numpy", "my_numpy"), ("_x_", "my_x")]
    {
        sandbox.stdout(&format!("new {folder} --python"));
        let test = String::from_utf8(sandbox.read(&format!("{folder}/tests/test_kernels.py"))).unwrap();
        assert!(
            test.contains(&format!("import {module}\n"))
                && manifest(&sandbox, folder).contains(&format!("\"{module}\""))
        );
    }
}
