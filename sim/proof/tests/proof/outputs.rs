//! Correct kernels give the GPU's output and its counters, with no fault reported.

use warpsmith_sim::{Options, ParseError, Program};
use warpsmith_sim_proof::{Answers, Case, Random, instructions, programs, ptx, tensor, textures, traffic};

use crate::check_all;

fn check_outputs(suite: &str, cases: &[Case], parse: fn(&str) -> Result<Program, ParseError>, options: Options) {
    let answers = Answers::read(suite);
    check_all(cases, parse, |case, program| match case.simulate(program, options) {
        Ok((output, _)) => case.comparison.difference(&output, answers.of(&case.name)),
        Err(fault) => Some(fault.to_string()),
    });
}

#[test]
fn every_instruction_gives_the_gpus_results() {
    check_outputs("instructions", &instructions::cases(), Program::parse, Options::new());
}

#[test]
fn every_instruction_gives_the_gpus_results_on_a_host_without_avx2() {
    check_outputs("instructions", &instructions::cases(), Program::parse_without_simd, Options::new());
}

#[test]
fn kernels_in_cuda_and_rust_give_the_gpus_results() {
    check_outputs("programs", &programs::cases(), Program::parse, Options::new());
}

#[test]
fn results_do_not_depend_on_checks_counting_or_host_threads() {
    let options = Options::new().checks(false).counting(true).threads(3);
    check_outputs("programs", &programs::cases(), Program::parse, options);
    check_outputs("tensor", &tensor::cases(), Program::parse, options);
}

#[test]
fn textures_give_the_gpus_results() {
    check_outputs("textures", &textures::cases(), Program::parse, Options::new());
}

#[test]
fn tensor_cores_and_asynchronous_copies_give_the_gpus_results() {
    check_outputs("tensor", &tensor::cases(), Program::parse, Options::new());
}

#[test]
fn printf_prints_what_the_gpu_prints() {
    let answers = Answers::read("printed");
    let cases: Vec<_> = programs::cases().into_iter().filter(|case| case.kernel == "printing").collect();
    check_all(&cases, Program::parse, |case, program| {
        let printed = format!("{:?}", case.simulate(program, Options::new()).unwrap().1.printed);
        (printed != answers.of("printing")).then_some(printed)
    });
}

#[test]
fn sectors_and_wavefronts_are_those_that_nsight_compute_counts() {
    let answers = Answers::read("traffic");
    check_all(&traffic::cases(), Program::parse, |case, program| {
        let total = case.simulate(program, Options::new().counting(true)).unwrap().1.profile.unwrap().total;
        let counts = [total.global_loads, total.global_stores, total.shared_loads, total.shared_stores];
        let (ours, theirs) = (counts.map(|traffic| traffic.transactions.to_string()).join(" "), answers.of(&case.name));
        (ours != theirs).then(|| format!("{ours}, and on the GPU {theirs}"))
    });
}

#[test]
fn a_grid_barrier_waits_for_blocks_that_have_not_started() {
    let input = Random(8).bytes(4 * 20 * 64);
    let reversed: Vec<u8> = input.chunks(4).rev().flatten().copied().collect();
    let case =
        |module| Case { grid: [20, 1, 1], ..Case::new(&ptx(module), "grid_barrier", 64, input.clone(), input.len()) };
    for threads in [1, 3] {
        check_all(&["groups", "groups-debug"].map(case), Program::parse, |case, program| {
            let (output, _) = case.simulate(program, Options::new().threads(threads)).unwrap();
            (output != reversed).then(|| "it is not the input reversed".into())
        });
    }
}

#[test]
fn correct_kernels_get_no_report_and_the_same_results_without_avx2_or_checks() {
    let cases = [instructions::cases(), programs::cases(), tensor::cases()].concat();
    let general = std::cell::RefCell::new(None);
    check_all(&cases, Program::parse, |case, program| {
        let mut general = general.borrow_mut();
        general.take_if(|(ptx, _)| !std::sync::Arc::ptr_eq(ptx, &case.ptx));
        let (_, general) =
            general.get_or_insert_with(|| (case.ptx.clone(), Program::parse_without_simd(&case.ptx).unwrap()));
        match (case.simulate(program, Options::new()), case.simulate(general, Options::new().checks(false))) {
            (Ok((fast, _)), Ok((slow, _))) => (fast != slow).then(|| "the two forms differ".into()),
            (Err(fault), _) | (_, Err(fault)) => Some(fault.to_string()),
        }
    });
}
