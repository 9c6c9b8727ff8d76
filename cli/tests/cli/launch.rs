//! `warpsmith launch`. A test that plants a fault names the simulator; the others run on a GPU where there is one.

use serde_json::Value;

use crate::sandbox::Sandbox;

const PTX: &str = include_str!("launch.ptx");

/// A sandbox with `k.ptx`, and with `in.npy`, which counts from 0 to 1023 in floats.
struct Folder(Sandbox);

fn command(line: &str) -> String {
    format!("launch {line}{}", if line.contains("--device") { "" } else { " --device auto" })
}

impl Folder {
    fn new() -> Self {
        let (sandbox, values) = (Sandbox::new(), (0..1024u16).map(f32::from).collect::<Vec<_>>());
        sandbox.npy("in.npy", "<f4", &[1024], &values).write("k.ptx", PTX);
        Self(sandbox)
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        String::from_utf8(self.0.read(name)).unwrap().split_whitespace().map(|number| number.parse().unwrap()).collect()
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        self.0.stdout(&command(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        self.0.json(&command(line))
    }

    /// Checks the status and the message, and that an existing `out.txt` is as it was and no file has appeared.
    #[track_caller]
    fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let before = self.0.write("out.txt", "7").names();
        let output = self.0.command(&command(line)).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        let says_it_all = words.iter().all(|word| message.contains(word));
        assert!(output.status.code() == Some(status) && says_it_all, "{line}\n{}\n{message}", output.status);
        assert_eq!((self.numbers("out.txt"), self.0.names(), output.stdout), (vec![7.0], before, Vec::new()));
    }
}

fn gather(threads: u32, stride: u32) -> String {
    format!("k.ptx gather --grid 1 --block {threads} in:in.npy out:f32:{threads}:out.txt u32:{stride} f32:-0.5")
}

fn exchange(stride: u32, partner: u32, waiters: u32) -> String {
    format!(
        "k.ptx exchange --grid 1 --block 64 --shared 8192 out:u32:64:out.txt u32:{stride} u32:{partner} u32:{waiters}"
    )
}

fn on_simulator(line: &str) -> String {
    format!("{line} --device sim")
}

#[test]
fn a_kernel_reads_its_input_and_scalars_and_its_output_starts_as_zeros() {
    let folder = Folder::new();
    folder.succeeds("k.ptx gather --grid 1,1,1 --block 3 in:in.npy out:f32:4:out.txt u32:8 f32:-0.5");
    assert_eq!(folder.numbers("out.txt"), [0.0, -1.0, -2.0, 0.0]);
}

#[test]
fn a_correct_use_of_dynamic_shared_memory_gets_no_report() {
    let folder = Folder::new();
    folder.succeeds(&exchange(4, 32, 64));
    assert_eq!(folder.numbers("out.txt"), (0..64).map(|thread| f64::from(thread ^ 32)).collect::<Vec<_>>());
}

#[test]
fn a_read_past_the_end_is_out_of_bounds() {
    let words = ["out-of-bounds", "`gather`", "block (0, 0, 0)", "thread (1, 0, 0)", "address 0x", "src/demo.rs:11"];
    Folder::new().fails(&on_simulator(&gather(2, 4096)), 1, &words);
}

#[test]
fn a_float_at_an_odd_address_is_misaligned() {
    Folder::new().fails(&on_simulator(&gather(2, 5)), 1, &["misaligned", "thread (1, 0, 0)", "src/demo.rs:11"]);
}

#[test]
fn an_exchange_with_no_barrier_is_a_race() {
    Folder::new().fails(&on_simulator(&exchange(4, 32, 0)), 1, &["race", "src/demo.rs:21", "src/demo.rs:23"]);
}

#[test]
fn threads_that_write_one_word_are_a_race_unless_checks_are_off() {
    let (folder, line) = (Folder::new(), on_simulator(&exchange(0, 0, 64)));
    folder.fails(&line, 1, &["race", "`exchange`", "src/demo.rs:21"]);
    folder.succeeds(&format!("{line} --no-checks"));
}

#[test]
fn a_read_of_shared_memory_that_nobody_wrote_is_uninitialized() {
    Folder::new().fails(&on_simulator(&exchange(4, 64, 64)), 1, &["uninitialized", "src/demo.rs:23"]);
}

#[test]
fn a_barrier_that_some_threads_skip_is_reported() {
    Folder::new().fails(&on_simulator(&exchange(4, 0, 16)), 1, &["barrier", "src/demo.rs:22"]);
}

#[test]
fn a_kernel_that_never_ends_is_stopped_at_the_stated_limit() {
    let line = on_simulator("k.ptx spin --grid 1 --block 1 --step-limit 777");
    Folder::new().fails(&line, 1, &["step limit", "777", "src/demo.rs:30"]);
}

#[test]
fn explain_counts_sectors_and_names_the_uncoalesced_line() {
    let folder = Folder::new();
    let report = folder.json(&format!("{} --explain", gather(32, 128)));
    assert_eq!([&report["counters"]["global_load_sectors"], &report["counters"]["global_store_sectors"]], [32, 4]);
    assert_eq!(report["counted_by"], "simulator");
    assert_eq!(
        (&report["waste"][0]["location"], &report["waste"][0]["wasted"]),
        (&"src/demo.rs:11".into(), &28.into())
    );
    assert_eq!(folder.numbers("out.txt")[31], -0.5 * 31.0 * 32.0);
}

#[test]
fn explain_counts_wavefronts_and_names_the_conflicted_lines() {
    let (folder, line) = (Folder::new(), format!("{} --explain", exchange(128, 1, 64)));
    let counters = &folder.json(&line)["counters"];
    assert_eq!([&counters["shared_load_wavefronts"], &counters["shared_store_wavefronts"]], [64, 64]);
    let text = folder.succeeds(&line);
    let names = |words: [&str; 3]| text.lines().any(|row| words.iter().all(|word| row.contains(word)));
    assert!(text.contains("simulator") && names(["src/demo.rs:21", "bank-conflicted", "62 of 64"]), "{text}");
}

#[test]
fn what_a_kernel_prints_goes_to_stdout_once_or_into_the_json() {
    let (folder, line) = (Folder::new(), "k.ptx greet --grid 1 --block 2");
    assert_eq!(folder.succeeds(line), "hi\nhi\n");
    assert_eq!(folder.json(&format!("{line} --explain"))["printed"], "hi\nhi\n");
}

#[test]
fn arguments_that_do_not_suit_the_parameters_are_bad_input() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("in:in.npy out:f32:1:out.txt u32:4", ["takes 4 arguments, not 3", ".u32, .f32"]),
        ("in:in.npy out:f32:1:out.txt u64:4 f32:1", ["argument 3", "4 bytes, not 8"]),
        ("in:in.npy out:f32:1:out.txt u32:4 u32:1", ["argument 4", "a float"]),
        ("f64:1 out:f32:1:out.txt u32:4 f32:1", ["argument 1", "an array"]),
        ("in:in.npy out:f32:1:out.txt u32:-4 f32:1", ["`-4`", "u32"]),
        ("in.npy", ["in.npy", "in:FILE"]),
        ("in:missing.npy out:f32:1:out.txt u32:4 f32:1", ["cannot read", "missing.npy"]),
        ("in:in.npy out:f32:1:no/out.txt u32:4 f32:1", ["cannot write", "no/out.txt"]),
        ("in:in.npy out:f32:99999999999999999:out.txt u32:4 f32:1", ["out.txt", "do not fit"]),
        ("out:f32:1:out.txt out:f32:1:./out.txt u32:4 f32:1", ["out.txt", "two outputs"]),
    ] {
        folder.fails(&format!("k.ptx gather --grid 1 --block 1 {arguments}"), 2, &words);
    }
}

#[test]
fn a_shape_that_the_device_cannot_run_is_bad_input() {
    let folder = Folder::new();
    for (shape, word) in [
        ("--grid 0 --block 1", "--grid"),
        ("--grid 1 --block 1,1,1,1", "--block"),
        ("--grid 1 --block 33,32", "1056 threads"),
        ("--grid 1,65536 --block 1", "65536"),
        ("--grid 1 --block 1 --shared 1000000", "shared memory"),
    ] {
        folder.fails(&format!("k.ptx greet {shape}"), 2, &[word]);
    }
    folder.fails("k.ptx exact --grid 1 --block 32", 2, &["cuLaunchKernel"]);
}

#[test]
fn a_module_that_does_not_load_is_bad_input_with_its_line() {
    let folder = Folder::new();
    folder.fails("k.ptx gahter --grid 1 --block 1", 2, &["k.ptx", "`gahter`", "gather, exchange"]);
    for (content, word) in [
        (PTX.replace("mul.f32 %f0,", "mul.f32 %f0,,").into_bytes(), "line 26"),
        (PTX[..PTX.find("%tid.x").unwrap()].into(), "line 20"),
        (PTX.replace(".version 7.0", ".version 99.0").into_bytes(), "99.0"),
        (b"\x7fELF\x02\x01\0\0\xff".into(), "binary"),
        (Vec::new(), "bad.ptx"),
    ] {
        folder.0.write("bad.ptx", content);
        folder.fails("bad.ptx greet --grid 1 --block 1", 2, &["bad.ptx", word]);
    }
}
