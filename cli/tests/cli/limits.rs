//! Inputs that are packed, or too large for the memory that there is.

use std::io::Write;
use std::os::unix::process::CommandExt;

use assert_cmd::assert::OutputAssertExt;

use crate::sandbox::{Sandbox, npy};

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

#[test]
fn what_expands_past_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("text.gz", gzipped(&b"1\n".repeat(1 << 19)).repeat(513));
    sandbox.write("array.gz", gzipped(&npy::<u8>("|u1", false, &[3 << 30], &[])));
    sandbox.refuses("run sum text.gz", "512 MiB out of gzip");
    sandbox.refuses("run sum array.gz", "it expands to 3.00 GiB");
}

#[test]
fn a_packed_array_is_checked_to_its_end() {
    let (sandbox, array) = (Sandbox::new(), npy("|u1", false, &[1 << 16], &[1u8; 1 << 16]));
    let mut damaged = gzipped(&array);
    *damaged.iter_mut().nth_back(7).unwrap() ^= 1;
    sandbox.write("good.gz", gzipped(&array)).write("damaged.gz", damaged).write("two.gz", gzipped(&array.repeat(2)));
    assert_eq!(sandbox.stdout("run sum good.gz"), "65536\n");
    sandbox.refuses("run sum damaged.gz", "checksum");
    sandbox.refuses("run sum two.gz", "several arrays");
}

/// The command, with so many bytes for its data.
fn capped(sandbox: &Sandbox, arguments: &str, bytes: u64) -> assert_cmd::assert::Assert {
    let (mut command, limit) = (sandbox.command(arguments), libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
    let cap = move || {
        // SAFETY: the limit is readable.
        unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) };
        Ok(())
    };
    // SAFETY: it makes one call, which is async-signal-safe.
    unsafe { command.pre_exec(cap) }.assert()
}

#[test]
fn want_of_memory_is_an_error_that_names_the_need() {
    let sandbox = Sandbox::new();
    sandbox.npy("a.npy", "|u1", &[4096, 4096], &vec![1u8; 1 << 24]).write("out.npy", "mine");
    for mebibytes in [12, 100, 200, 330, 460] {
        let outcome = capped(&sandbox, "run transpose a.npy --dtype f64 -o out.npy", mebibytes << 20).failure();
        let message = String::from_utf8_lossy(&outcome.get_output().stderr);
        assert!(outcome.get_output().status.code() == Some(2) && message.contains("memory"), "{message}");
    }
    assert_eq!((sandbox.read("out.npy"), sandbox.names().len()), (b"mine".into(), 2));
}

#[test]
fn a_column_of_digits_takes_a_few_times_its_size() {
    const BYTES: u64 = 1 << 22;
    let sandbox = Sandbox::new();
    sandbox.write("digits.txt", b"7\n".repeat(BYTES as usize / 2));
    // Besides the table, there are the program itself, its threads' stacks, and a piece on its way to the device.
    let besides = (24 + 2 * std::thread::available_parallelism().unwrap().get() as u64) << 20;
    capped(&sandbox, "run sum digits.txt", 6 * BYTES + besides).stdout(format!("{}\n", 7 * BYTES / 2));
}
