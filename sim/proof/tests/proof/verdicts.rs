//! Planted faults get compute-sanitizer's verdicts.

use warpsmith_sim::{FaultKind, Options, Program};
use warpsmith_sim_proof::faults::{self, CLEAN};
use warpsmith_sim_proof::{Answers, Case, ptx};

use crate::check_all;

/// Where the simulator differs on purpose: the kernel, its verdict, and compute-sanitizer's.
const STRICTER: [(&str, &str, &str); 0] = [];

#[test]
#[ignore = "no GPU's answers have been recorded"]
fn planted_faults_get_compute_sanitizers_verdicts() {
    let (answers, cases) = (Answers::read("faults"), Vec::from_iter(faults::cases().into_iter().map(|(_, case)| case)));
    check_all(&cases, Program::parse, |case, program| {
        let ours = case.simulate(program, Options::new()).map_or_else(|fault| fault.kind.to_string(), |_| CLEAN.into());
        let verdicts = (case.name.as_str(), ours.as_str(), answers.of(&case.name));
        let is_listed = STRICTER.iter().any(|listed| listed.0 == case.name);
        let agrees = if is_listed { STRICTER.contains(&verdicts) } else { verdicts.1 == verdicts.2 };
        (!agrees).then(|| format!("{ours}, and under compute-sanitizer {}", verdicts.2))
    });
}

#[test]
fn a_fault_names_its_kernel_block_thread_address_and_both_source_lines() {
    let (_, case) = faults::cases().into_iter().find(|(_, case)| case.name == "atomic_past_the_end").unwrap();
    let fault = case.simulate(&Program::parse(&case.ptx).unwrap(), Options::new()).unwrap_err();
    let (message, location) = (fault.to_string(), fault.location.unwrap());
    assert_eq!(location.user_line().unwrap().to_string(), "cuda/faults.cu:12");
    let address = format!("address {:#x}", fault.address.unwrap());
    for part in [
        "out-of-bounds",
        "`atomic_past_the_end`",
        "block (0, 0, 0)",
        "thread (0, 0, 0)",
        &address,
        "atomic_functions.hpp:",
        "faults.cu:12",
    ] {
        assert!(message.contains(part), "no `{part}` in: {message}");
    }
}

#[test]
fn reading_an_asynchronous_copy_before_its_wait_is_a_fault() {
    let ptx = ptx("pipelines");
    let cases = ["async_copies_read_early", "bulk_ring_read_early"]
        .map(|kernel| Case::new(&ptx, kernel, 64, vec![0; 4096], 256));
    check_all(&cases, Program::parse, |case, program| {
        let kind = case.simulate(program, Options::new()).err().map(|fault| fault.kind);
        // The consumer of the ring gets to its first stage before the copy has even been started.
        let expected = if case.name.starts_with("bulk") { FaultKind::Uninitialized } else { FaultKind::Race };
        (kind != Some(expected)).then(|| format!("{kind:?}"))
    });
}
