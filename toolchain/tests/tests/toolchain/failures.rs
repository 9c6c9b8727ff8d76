use std::{env, process::Command, thread};

use warpsmith::{Device, Error, Launch};
use warpsmith_test_kernels::failures::*;

use crate::Bench;

/// A fault ends CUDA for the whole process, so the test that calls this runs again in a process of its own.
pub fn alone(body: impl FnOnce()) {
    if env::var_os("ALONE").is_none() {
        let (program, test) = (env::current_exe().unwrap(), thread::current().name().unwrap().to_owned());
        let output = Command::new(program).args(["--exact", &test]).env("ALONE", "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    body();
}

fn expect_fault(launch: impl FnOnce(&Bench) -> warpsmith::Result<()>, line: u32, parts: &[&str]) {
    alone(|| {
        let Err(Error::Fault(fault)) = launch(&Bench::new()) else { panic!("the kernel did not fault") };
        let (message, place) =
            (fault.to_string(), format!("toolchain/test-kernels/src/failures.rs:{}", FIRST_LINE + line));
        for part in parts.iter().chain([&place.as_str()]) {
            assert!(message.contains(part), "`{part}` is not in: {message}");
        }
    });
}

#[test]
fn a_failed_bounds_check_names_its_file_line_block_and_thread() {
    let launch = |bench: &Bench| {
        bench.launch(read_past_the_end(), Launch::new(3, 10), (&bench.zeros::<u32>(29), &mut bench.zeros(30)))
    };
    expect_fault(launch, 5, &["index out of bounds", "block (2, 0, 0)", "thread (9, 0, 0)"]);
}

#[test]
fn a_panic_keeps_a_literal_message() {
    let launch = |bench: &Bench| bench.launch(panic_in_one_thread(), Launch::new(4, 64), (100u32,));
    expect_fault(launch, 10, &["the culprit is here", "block (1, 0, 0)", "thread (36, 0, 0)"]);
}

#[test]
fn a_panic_in_thousands_of_threads_at_once_is_reported() {
    let launch = |bench: &Bench| {
        bench.launch(read_past_the_end(), Launch::new(64, 256), (&bench.zeros::<u32>(1), &mut bench.zeros(1)))
    };
    expect_fault(launch, 5, &["index out of bounds"]);
}

#[test]
fn cuda_stds_assert_eq_shows_both_values() {
    let launch = |bench: &Bench| bench.launch(compare(), Launch::new(1, 1), (3u32, 4u32));
    expect_fault(launch, 15, &["left : 3", "right: 4"]);
}

#[test]
fn printed_text_is_not_taken_for_a_format() {
    let bench = Bench(Device::simulated().unwrap().stream().unwrap());
    let printed = bench.0.capture_output(|| bench.launch(print_percent(), Launch::new(1, 1), (50u32,)));
    assert_eq!(printed.unwrap(), "50%s and %d done\n");
}
