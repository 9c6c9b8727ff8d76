use serde_json::Value;

use crate::sandbox::Sandbox;

fn checks(variables: &[(&str, &str)]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    serde_json::from_slice(&sandbox.command("doctor --json").envs(variables.iter().copied()).output().unwrap().stdout)
        .unwrap()
}

fn named<'a>(checks: &'a [Value], name: &str) -> &'a Value {
    checks.iter().find(|check| check["name"] == name).unwrap_or_else(|| panic!("no check is called {name}"))
}

#[test]
fn the_toolchain_that_built_the_tests_passes() {
    let checks = checks(&[]);
    assert!(["Rust", "rust-src"].iter().all(|name| named(&checks, name)["status"] == "ok"), "{checks:?}");
    assert_eq!(checks[0]["name"], "driver");
}

#[test]
fn each_missing_tool_comes_with_its_fix() {
    let nothing = ["PATH", "RUSTC", "MAMBA_EXE", "WARPSMITH_LIBDEVICE", "WARPSMITH_PTXAS"].map(|name| (name, ""));
    let checks = checks(&nothing);
    for (name, fix) in
        [("Rust", "rustup"), ("rust-src", "rustup"), ("libdevice", "CUDA_PATH"), ("ptxas", "conda-forge")]
    {
        let check = named(&checks, name);
        assert!(check["status"] == "missing" && check["fix"].as_str().unwrap().contains(fix), "{check}");
    }
}
