//! Sweeps of an op that is described as a user would, and of the built-in ones.

mod cache;
mod fill;
mod reasons;

use fill::Fill;
use std::time::{Duration, Instant};
use warpsmith::op::{DType, Op};
use warpsmith::tune::{Candidate, Limit, Report, Stage, Status, Tuner};
use warpsmith::{Config, Device, vector};

fn device() -> Device {
    Device::gpu_or_simulated().unwrap()
}

fn built_in(name: &str) -> Op {
    warpsmith::built_in().into_iter().find(|op| op.name() == name).unwrap()
}

#[track_caller]
fn candidate<'a>(report: &'a Report, config: &Config) -> &'a Candidate {
    report.candidates.iter().find(|candidate| candidate.config == *config).unwrap()
}

/// Gives a simulated sweep's candidates the times that `seconds` invents, as a GPU's sweep would have ranked them.
fn with_times(mut report: Report, seconds: impl Fn(&Config) -> f64) -> Report {
    report.candidates.sort_by(|a, b| seconds(&a.config).total_cmp(&seconds(&b.config)));
    let best = seconds(&report.candidates[0].config);
    for candidate in &mut report.candidates {
        let time = seconds(&candidate.config);
        let timing =
            serde_json::json!({"median": time, "fastest": time, "spread": 0, "samples": 15, "tied": time == best});
        candidate.timing = serde_json::from_value(timing).unwrap();
    }
    report
}

#[test]
fn a_candidate_that_writes_half_of_the_output_is_wrong_and_the_sweep_goes_on() {
    let device = device();
    // On a GPU, this is large enough to be compared there.
    let len = if device.is_simulated() { 4096 } else { 1 << 22 };
    let configs = [Config::new("whole", 128), Config::new("half", 128), Config::new("whole", 64)];
    let report = Tuner::new(&Fill::new(&device).op()).size(len).configs(configs.clone()).run(&device).unwrap();
    let [before, half, after] = configs.each_ref().map(|config| candidate(&report, config));
    assert_eq!([before.status, half.status, after.status], [Status::Correct, Status::Wrong, Status::Correct]);
    let reason = half.reason.as_ref().unwrap();
    assert!(reason.starts_with(&format!("element {} of", len / 2)) && reason.ends_with("never written"), "{reason}");
    assert_eq!((half.timing, after.timing.is_some()), (None, !device.is_simulated()));
}

#[test]
fn a_shape_that_cannot_run_is_listed_with_the_reason() {
    let (device, huge) = (device(), Config::new("whole", 2048));
    let configs = [huge.clone(), Config::new("whole", 64)];
    let report = Tuner::new(&Fill::new(&device).op()).size(4096).configs(configs).run(&device).unwrap();
    let huge = candidate(&report, &huge);
    assert_eq!((huge.status, report.candidates[0].status), (Status::Unsupported, Status::Correct));
    assert!(huge.reason.as_ref().unwrap().contains("2048 threads, and the device allows 1024"));
}

#[test]
fn a_trap_ends_the_sweep_with_the_results_so_far_and_a_second_sweep_can_skip_it() {
    // A fault would cost every other test the GPU. The command's tests trap there, in a child process.
    let configs = [Config::new("whole", 128), Config::new("traps", 128), Config::new("whole", 64)];
    let sweep = |skip: Option<Config>| {
        let device = Device::simulated().unwrap();
        Tuner::new(&Fill::new(&device).op()).size(256).configs(configs.clone()).skip(skip).run(&device).unwrap()
    };
    let statuses = |report: &Report| configs.each_ref().map(|config| candidate(report, config).status);
    let first = sweep(None);
    assert_eq!(statuses(&first), [Status::Correct, Status::Faulted, Status::Untried]);
    let second = sweep(Some(first.culprit().unwrap().config.clone()));
    assert_eq!(statuses(&second), [Status::Correct, Status::Skipped, Status::Correct]);
}

#[test]
fn tuning_an_op_that_works_in_place_leaves_the_users_data_to_be_changed_once() {
    let stream = crate::stream();
    let (x, mut y) = (stream.upload(&[1.0f32; 1000]).unwrap(), stream.upload(&[10.0f32; 1000]).unwrap());
    let report = Tuner::new(&built_in("axpy")).size(1000).run(stream.device()).unwrap();
    assert!(report.candidates.len() > 20 && report.candidates.iter().all(|c| c.status == Status::Correct));
    vector::axpy(&stream.with_winners(Vec::from_iter(report.to_keep()), []), 2.0, &x, &mut y).unwrap();
    assert_eq!(stream.download(&y).unwrap(), [12.0; 1000]);
}

#[test]
fn the_footprint_of_a_run_of_several_launches_is_that_of_the_one_that_does_the_work() {
    let tree = Config::new("textbook", 256).with_grid(24);
    let report = Tuner::new(&built_in("sum")).size(1 << 14).configs([tree.clone()]).run(&device()).unwrap();
    let footprint = candidate(&report, &tree).footprint.as_ref().unwrap();
    assert_eq!((footprint.launches, footprint.grid.count()), (2, 24));
}

#[test]
#[ignore = "it needs a GPU"]
fn loading_a_kernel_is_outside_its_time_on_a_gpu() {
    let device = crate::gpu();
    let (mut stages, op) = (Vec::new(), built_in("mul"));
    // With no budget to speak of, the first sample is the only one.
    let tuner = Tuner::new(&op).size(1000).budget(Duration::ZERO);
    let report = tuner.run_with_progress(&device, |step| stages.extend(step.config.map(|_| step.stage))).unwrap();
    assert_eq!(stages[..3], [Stage::Running, Stage::Checking, Stage::Timing]);
    let (timing, empty) = (report.winner().unwrap().timing.unwrap(), report.ceilings.unwrap().empty_launch_seconds);
    assert!(timing.samples == 1 && timing.median < 10.0 * empty, "{timing:?} against {empty}");
}

#[test]
#[ignore = "it needs a GPU"]
fn an_endless_kernel_is_the_culprit_and_is_not_waited_for_on_a_gpu() {
    let device = crate::gpu();
    crate::alone(|| {
        let (op, mut launched) = (Fill::new(&device).op(), Instant::now());
        let tuner = Tuner::new(&op).size(32).configs([Config::new("dawdles", 32)]).timeout(Duration::from_millis(50));
        let report = tuner.run_with_progress(&device, |_| launched = Instant::now()).unwrap();
        assert_eq!(report.culprit().unwrap().status, Status::TimedOut);
        assert!(launched.elapsed() < fill::DAWDLE, "the sweep waited {:?}", launched.elapsed());
    });
}

#[test]
fn a_spent_budget_still_tries_the_default_and_says_what_it_left() {
    let report = Tuner::new(&built_in("add")).size(1000).budget(Duration::ZERO).run(&device()).unwrap();
    assert!(report.candidates[0].is_default && report.candidates[0].status == Status::Correct);
    let untried = report.with_status(Status::Untried).count();
    assert_eq!(untried, report.candidates.len() - 1);
    assert!(report.warnings().iter().any(|warning| warning.contains(&format!("with {untried} of"))));
}

#[test]
fn occupancy_names_what_limits_it() {
    let (device, op) = (Device::simulated().unwrap(), built_in("add"));
    let configs =
        [Config::new("textbook", 32), Config::new("textbook", 256), Config::new("textbook", 256).with_grid(2)];
    let report = Tuner::new(&op).size(16384).configs(configs.clone()).run(&device).unwrap();
    let figures = configs.each_ref().map(|config| candidate(&report, config).footprint.as_ref().unwrap());
    // Four multiprocessors, each of 64 warps or 32 blocks.
    assert_eq!(
        figures.map(|footprint| (footprint.occupancy, footprint.limit, footprint.waves)),
        [(0.5, Limit::Blocks, 4.0), (1.0, Limit::Warps, 2.0), (0.0625, Limit::Grid, 0.0625)]
    );
}

#[test]
fn every_built_in_op_names_a_default_that_is_right_and_counted() {
    for op in warpsmith::built_in() {
        let report = Tuner::new(&op).budget(Duration::ZERO).run(&Device::simulated().unwrap()).unwrap();
        let first = &report.candidates[0];
        assert!(first.is_default && first.counts.is_some() && first.footprint.is_some(), "{report}");
    }
}

#[test]
fn an_empty_problem_and_a_missing_type_are_refused() {
    let op = built_in("add");
    assert!(crate::refusal(Tuner::new(&op).size(0).run(&device())).contains("nothing to tune"));
    assert!(crate::refusal(Tuner::new(&op).dtype(DType::U16).run(&device())).contains("no u16 form"));
}

#[test]
#[should_panic(expected = "every run of fill was skipped for u32 as `even`")]
fn a_variant_that_never_ran_is_not_called_correct() {
    let device = device();
    Fill::new(&device).op().with_awkward_sizes([1, 33]).assert_correct(&device.stream().unwrap());
}
