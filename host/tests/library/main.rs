//! The library as its users call it: on the first GPU if there is one, and otherwise on the simulator.

mod arrays;
mod attention;
mod fused;
mod huge;
mod matmul;
mod matrix;
mod meshes;
mod misuse;
mod nbody;
mod plans;
mod properties;
mod random;
mod raytrace;
mod raytrace_lit;
mod reduction;
mod runtime;
mod scans;
mod select;
mod sort;
mod sparse;
mod tensor_cores;
mod texture;
mod trial;
mod tune;
mod vector;

use warpsmith::{Device, Stream};

fn stream() -> Stream {
    Device::gpu_or_simulated().and_then(|device| device.stream()).unwrap()
}

/// The default launches, and blocks so small that short inputs take many.
fn both_shapes() -> [Stream; 2] {
    [stream(), stream().with_config(warpsmith::Config::new("tuned", 32))]
}

/// The message of the fault that `work` causes on a simulated device.
fn fault<T>(work: impl FnOnce(&Stream) -> warpsmith::Result<T>) -> String {
    let stream = Device::simulated().and_then(|device| device.stream()).unwrap();
    work(&stream).and_then(|_| stream.synchronize()).unwrap_err().to_string()
}

/// Checks every variant of a built-in op against its reference.
fn check(name: &str) {
    warpsmith::built_in().iter().find(|op| op.name() == name).expect("no such op").assert_correct(&stream());
}

/// The message of an error that blames the caller's arguments.
#[track_caller]
fn refusal<T: std::fmt::Debug>(result: warpsmith::Result<T>) -> String {
    match result {
        Err(warpsmith::Error::Invalid(message)) => message,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

/// For a test that is ignored unless `scripts/gpu-check` runs it.
fn gpu() -> Device {
    Device::open(0).expect("this test needs a GPU")
}

/// Says why a test did not run. The harness would swallow `eprintln!`.
fn skip(reason: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {reason}\n").as_bytes()).unwrap();
}

/// Runs the calling test's `body` in a process of its own.
///
/// Freeing memory or loading a module waits for every kernel of the process, and holds up its other threads meanwhile.
fn alone(body: impl FnOnce()) {
    const ALONE: &str = "WARPSMITH_TEST_IS_ALONE";
    if std::env::var_os(ALONE).is_some() {
        return body();
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again
        .args(["--include-ignored", "--exact", std::thread::current().name().unwrap()])
        .env(ALONE, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "{printed}");
}
