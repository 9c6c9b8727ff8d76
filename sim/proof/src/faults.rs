//! Planted faults, and correct kernels that resemble them, for compute-sanitizer to judge.

use crate::{Case, Random, ptx};

/// Each of compute-sanitizer's tools, with the kernels of `cuda/faults.cu` that it is asked about.
const KERNELS: [(&str, &str); 4] = [
    (
        "memcheck",
        "read_past_the_end read_before_the_start write_one_byte_past_the_end write_the_last_byte atomic_past_the_end \
         write_through_null shared_past_the_end heap_past_the_end use_after_free misaligned_word misaligned_vector \
         misaligned_shared failed_assertion",
    ),
    (
        "racecheck",
        "missing_barrier missing_warp_barrier warp_barrier_across_warps warp_barrier_within_a_warp \
         half_warp_barrier_within_a_half half_warp_barrier_across_halves neighbouring_bytes \
         overwrite_before_all_have_read writes_of_different_values writes_of_one_value atomic_updates",
    ),
    (
        "initcheck",
        "uninitialized_sum uninitialized_copy uninitialized_branch uninitialized_atomic initialized_by_another_thread",
    ),
    (
        "synccheck",
        "barrier_in_half_a_warp barrier_in_one_warp return_before_a_barrier shuffle_outside_its_mask \
         warp_barrier_outside_its_mask shuffle_in_half_a_warp",
    ),
];

/// The verdict on a kernel with no fault. Any other is the word that the simulator's message starts with.
pub const CLEAN: &str = "clean";

/// Each case, with its tool.
pub fn cases() -> Vec<(&'static str, Case)> {
    let ptx = ptx("faults");
    let case = |kernel| Case { zeroes_output: false, ..Case::new(&ptx, kernel, 64, Random(6).bytes(256), 256) };
    KERNELS.iter().flat_map(|(tool, kernels)| kernels.split(' ').map(|kernel| (*tool, case(kernel)))).collect()
}
