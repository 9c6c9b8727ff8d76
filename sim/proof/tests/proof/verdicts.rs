//! Planted faults are found, and correct kernels that resemble them are not reported.

use warpsmith_sim::{FaultKind, Options, Program};
use warpsmith_sim_proof::faults::{self, CLEAN};
use warpsmith_sim_proof::{Answers, Case, ptx};

use crate::check_all;

/// The fault that each kernel was written to have. Those not named are correct.
const PLANTED: [(&str, &str); 6] = [
    (
        "out-of-bounds",
        "read_past_the_end read_before_the_start write_one_byte_past_the_end atomic_past_the_end \
         write_through_null shared_past_the_end heap_past_the_end use_after_free",
    ),
    ("misaligned", "misaligned_word misaligned_vector misaligned_shared"),
    (
        "race",
        "missing_barrier missing_warp_barrier warp_barrier_across_warps half_warp_barrier_across_halves \
         overwrite_before_all_have_read writes_of_different_values",
    ),
    ("uninitialized", "uninitialized_sum uninitialized_copy uninitialized_branch uninitialized_atomic"),
    (
        "barrier",
        "barrier_in_half_a_warp barrier_in_one_warp shuffle_outside_its_mask warp_barrier_outside_its_mask \
         shuffle_in_half_a_warp",
    ),
    ("assertion", "failed_assertion"),
];

fn check_verdicts<'a>(expected: impl Fn(&str) -> &'a str) {
    check_all(&Vec::from_iter(faults::cases().into_iter().map(|(_, case)| case)), Program::parse, |case, program| {
        let ours = case.simulate(program, Options::new()).map_or_else(|fault| fault.kind.to_string(), |_| CLEAN.into());
        (ours != expected(&case.name)).then(|| format!("{ours}, and not {}", expected(&case.name)))
    });
}

#[test]
fn each_planted_fault_is_found_and_the_correct_kernels_get_no_report() {
    check_verdicts(|name| {
        PLANTED
            .iter()
            .find(|(_, kernels)| kernels.split(' ').any(|kernel| kernel == name))
            .map_or(CLEAN, |planted| planted.0)
    });
}

#[test]
fn planted_faults_get_compute_sanitizers_verdicts_and_three_that_it_misses_are_found() {
    let answers = Answers::read("faults");
    // CUDA's programming guide forbids all three, but Hopper happens to get through them and synccheck says nothing.
    let missed = ["barrier_in_one_warp", "shuffle_outside_its_mask", "shuffle_in_half_a_warp"];
    assert_eq!(missed.map(|name| answers.of(name)), [CLEAN; 3]);
    check_verdicts(|name| if missed.contains(&name) { "barrier" } else { answers.of(name) });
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
