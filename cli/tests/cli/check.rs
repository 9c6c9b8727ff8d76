//! `check`, `devices` and `scripts/gpu-check`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::sandbox::Sandbox;

#[test]
fn check_runs_every_variant_of_the_chosen_op_as_the_chosen_generation() {
    let report = Sandbox::new().json("check vector --op mul --arch sm_75");
    assert_eq!(
        (&report["passed"], &report["simulated"], &report["arch"]),
        (&true.into(), &true.into(), &"sm_75".into())
    );
    let variants = report["variants"].as_array().unwrap();
    assert_eq!(variants.iter().map(|variant| &variant["variant"]).collect::<Vec<_>>(), ["tuned", "tiles", "textbook"]);
    assert!(variants.iter().all(|variant| variant["op"] == "mul" && variant["passed"].as_u64() > Some(0)));
}

#[test]
fn check_lists_what_it_knows_when_given_something_else() {
    let sandbox = Sandbox::new();
    sandbox.refuses("check vectors", "matrix, ");
    sandbox.refuses("check axpy", "use --op");
    sandbox.refuses("check vector --op sum", "add, axpy, mul");
    sandbox.refuses("check --arch sm_60", "sm_75 or a later one");
}

#[test]
fn the_simulator_is_listed_with_its_limits_and_no_speeds() {
    let sandbox = Sandbox::new();
    let device = &sandbox.json("devices")[0];
    assert_eq!((&device["simulated"], &device["max_threads_per_block"]), (&true.into(), &1024.into()));
    assert!(device.get("peak_bytes_per_second").is_none());
    assert!(sandbox.stdout("devices").contains("1024 × 1024 × 64"));
}

#[test]
fn auto_says_so_exactly_when_it_takes_the_simulator() {
    let output = Sandbox::new().command("devices --device auto --json").output().unwrap();
    let devices: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let said_so = String::from_utf8_lossy(&output.stderr).contains("the simulator is used");
    assert_eq!(devices[0]["simulated"], said_so);
}

#[test]
fn gpu_check_counts_a_failure_and_prints_what_it_has_when_it_is_stopped() {
    let sandbox = Sandbox::new();
    let run = |thorough: &str| {
        let program = format!(
            "#!/bin/sh\ncase \"$*\" in *devices) echo Compute capability 7.5;; *thorough) echo halfway; {thorough};; esac"
        );
        let path = sandbox.write("program", program).path("program");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/gpu-check");
        let output = Command::new(script).arg(path).env("PATH", "/usr/bin:/bin").output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    let failed = run("exit 1");
    assert!(failed.contains("halfway\nended") && failed.contains("skipped sm_80") && !failed.contains(" 0 failed"));
    assert!(run("kill $PPID; exec sleep 60").contains("halfway\nstopped unfinished"));
}
