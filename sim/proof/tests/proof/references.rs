//! Results that can be worked out without a GPU.

use std::collections::HashMap;

use warpsmith_sim::{Options, Program};
use warpsmith_sim_proof::{programs, traffic};

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// What a program wrote, and what it printed.
type Outcome = (Vec<u32>, String);

/// The input that all the programs share, and each one's output and printed text, by name.
fn run_programs() -> (Vec<u32>, HashMap<String, Outcome>) {
    let (cases, mut results) = (programs::cases(), HashMap::new());
    for module in cases.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.ptx, &b.ptx)) {
        let program = Program::parse(&module[0].ptx).unwrap();
        for case in module {
            let (output, outcome) = case.simulate(&program, Options::new()).unwrap();
            results.insert(case.name.clone(), (words(&output), outcome.printed));
        }
    }
    (words(&cases[0].input), results)
}

fn running_sums(values: &[u32]) -> Vec<u32> {
    let add = |sum: &mut u32, &value: &u32| {
        *sum = sum.wrapping_add(value);
        Some(*sum)
    };
    values.iter().scan(0, add).collect()
}

/// `real` of `cuda/common.cuh`.
fn real(word: u32) -> f32 {
    ((word >> 8) as f32).mul_add(0.5f32.powi(21), -4.0)
}

#[test]
fn a_kernel_built_with_and_without_optimization_gives_the_same_results() {
    let (_, results) = run_programs();
    let pairs: Vec<_> = results.keys().filter(|name| name.contains("-debug/")).collect();
    assert!(pairs.len() > 25);
    for name in pairs {
        assert_eq!(results[name], results[&name.replace("-debug", "")], "{name}");
    }
}

#[test]
fn cooperating_threads_give_what_one_cpu_thread_would() {
    let (input, results) = run_programs();
    let (output, sums) = (|name: &str| &results[name].0[..], running_sums(&input));
    assert_eq!(output("warps/spin_locks"), [0, sums[6 * 64 - 1].wrapping_mul(3)]);
    assert_eq!(Vec::from_iter(output("warps/chained_blocks").iter().copied().step_by(2)), sums[..60]);
    assert_eq!(
        output("warps/lane_relay")[0],
        input[..40].iter().rfold(0, |value: u32, &word| value.wrapping_mul(3).wrapping_add(word))
    );
    let of_blocks = input[..50 * 64].chunks(64).map(|block| running_sums(block)[63]);
    assert_eq!(output("warps/last_block_sums")[1], of_blocks.fold(0, |all, sum| all ^ sum));
    let counts = (0..64).map(|bin| input[..4000].iter().filter(|&&word| word % 64 == bin).count() as u32);
    assert_eq!(output("warps/histogram")[..64], Vec::from_iter(counts));
    let entry = |at: usize| {
        (0..48).fold(0.0, |sum, k| real(input[at / 48 * 48 + k]).mul_add(real(input[48 * (48 + k) + at % 48]), sum))
    };
    assert_eq!(output("warps/tiled_matmul"), Vec::from_iter((0..48 * 48).map(|at| entry(at).to_bits())));

    let mut sorted = input[..128].to_vec();
    sorted.sort_unstable();
    assert_eq!((&output("cub/cub_sorts")[..128], &output("cub/cub_scan")[1..150]), (&sorted[..], &sums[..149]));
    assert_eq!(output("groups/wide_tiles")[5], sums[63].wrapping_add(5));
    assert_eq!(
        output("rust/block_scan")[..64],
        running_sums(&Vec::from_iter(input.iter().copied().step_by(8).take(64)))
    );
}

#[test]
fn libdevice_agrees_with_the_hosts_maths_library() {
    let (input, results) = run_programs();
    for (thread, doubles) in results["maths/double_functions"].0.chunks(24).enumerate() {
        let (x, y) = (f64::from(real(input[thread])), f64::from(real(input[thread + 32]).abs()));
        let expected =
            [x.sin(), (x * 1e18).cos(), x.tan(), x.exp(), y.ln(), y.powf(x), x.atan2(y), (x / 4.0).acos(), x.tanh()];
        for (halves, expected) in doubles.chunks(2).zip(expected) {
            let actual = f64::from_bits(u64::from(halves[1]) << 32 | u64::from(halves[0]));
            // CUDA documents at most 2 units in the last place for these, and the host adds up to one.
            assert!((actual - expected).abs() <= 3.0 * f64::EPSILON * expected.abs(), "{actual} is not {expected}");
        }
    }
}

#[test]
fn printf_formats_as_c_does() {
    let printed = run_programs().1.remove("control/printing").unwrap().1;
    for part in [
        "-7    42|42   |-0042 +3 ",
        " 0XFF 10 ok %\n-1099511627776 18446744073709551615 1000000000000000 -5 007 a|       b|c       |de\n1.500000 2.67 ",
        " 1.234568e+04 1.0E-300 100000 1e+06 1.234e-05 3.\ninf -0.000000 1E-10 0x1.3333333333333p-2 100.0%\n",
    ] {
        assert!(printed.contains(part), "no {part:?} in {printed:?}");
    }
}

#[test]
fn strides_and_offsets_cost_what_the_programming_guide_says() {
    let cases = traffic::cases();
    let program = Program::parse(&cases[0].ptx).unwrap();
    for (name, sectors, wavefronts) in [
        ("4 bytes, stride 0", 1, 1),
        ("4 bytes, stride 1", 4, 1),
        ("4 bytes, offset 1", 5, 1),
        ("4 bytes, stride 2", 8, 2),
        ("4 bytes, stride 32", 32, 32),
        ("4 bytes, stride 33", 32, 1),
        ("1 bytes, stride 1", 1, 1),
        ("8 bytes, stride 1", 8, 2),
        ("16 bytes, stride 1", 16, 4),
    ] {
        let case = cases.iter().find(|case| case.name == name).unwrap();
        let total = case.simulate(&program, Options::new().counting(true)).unwrap().1.profile.unwrap().total;
        let counts = [total.global_stores, total.shared_loads, total.shared_stores].map(|traffic| traffic.transactions);
        assert_eq!(counts, [sectors, wavefronts, wavefronts], "{name}");
    }
}
