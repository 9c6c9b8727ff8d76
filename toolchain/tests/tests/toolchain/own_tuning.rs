//! Checking and tuning a kernel on the user's own arguments.

use warpsmith::op::{Op, random};
use warpsmith::tune::{Report, Status, Tuner};
use warpsmith::{Config, Launch, Result};
use warpsmith_test_kernels::patterns::gated;
use warpsmith_test_kernels::safe::{add_packs, halve_by_hand, masked, multiply};

use crate::{Bench, KERNELS};

fn tuned(bench: &Bench, op: &Op) -> Result<Report> {
    Tuner::new(op).budget(std::time::Duration::from_secs(60)).run(bench.0.device())
}

fn variants(report: &Report, status: Status) -> Vec<&str> {
    Vec::from_iter(report.with_status(status).map(|it| &*it.config.variant).collect::<std::collections::BTreeSet<_>>())
}

#[test]
fn every_instance_and_block_is_tried_and_the_arguments_stay_as_they_were() -> Result<()> {
    let bench = Bench::new();
    let (x, mut y) = (bench.upload(&random(1, 3001)), bench.upload(&[7; 3003]));
    let op = KERNELS.describe_run::<add_packs<3>>(&bench.0, (&x, y.slice_mut(1..3002)?), 0.0)?;
    let report = tuned(&bench, &op)?;
    assert_eq!(variants(&report, Status::Correct), ["N=1", "N=3", "N=4"]);
    assert_eq!(report.with_status(Status::Correct).count(), report.candidates.len());
    assert!(report.table().contains("N=3*") && report.html().contains("add_packs_3 u32 3001"), "{}", report.table());
    assert_eq!(bench.read(&y), [7; 3003]);
    assert!(Tuner::new(&op).size(5).run(bench.0.device()).unwrap_err().to_string().contains("size 3001"));
    Ok(())
}

#[test]
fn an_instance_that_gives_another_result_is_wrong() -> Result<()> {
    let bench = Bench::new();
    let report = tuned(&bench, &KERNELS.describe_run::<multiply<3>>(&bench.0, (&mut bench.upload(&[1; 99]),), 0.0)?)?;
    assert_eq!([Status::Correct, Status::Wrong].map(|it| variants(&report, it)), [["FACTOR=3"], ["FACTOR=2"]]);
    Ok(())
}

#[test]
fn a_config_names_the_instance_that_runs() -> Result<()> {
    let bench = Bench::new();
    let (x, mut y, stream) = (bench.zeros(8), bench.zeros(8), bench.0.with_config(Config::new("N=4", 64)));
    let launches = stream.trace(|stream| KERNELS.run::<add_packs<1>>(stream, (&x, &mut y)))?;
    assert_eq!((launches[0].function.name(), launches[0].block.x), ("add_packs_4", 64));
    Ok(())
}

#[test]
fn rows_and_maps_are_described_alike() -> Result<()> {
    let stream = &Bench::new().0;
    let (x, shifts) = (stream.array_from(&random(1, 9 * 700), &[700, 9])?, stream.upload(&random(2, 701))?);
    let (mut y, mut sums) = (stream.array(&[9, 700])?, stream.array(&[9])?);
    KERNELS
        .describe_run::<masked<i64>>(stream, (x.view().transposed().step(0, -1)?, &shifts, &mut y, &mut sums), 0.0)?
        .assert_correct(stream);
    let (x, mut y) = (stream.array_from(&random(1, 35 * 33), &[35, 33])?, stream.array(&[33, 35])?);
    let (turned, row) = (x.view().transposed(), x.view().index(1, 2)?);
    KERNELS.describe_run::<gated<f32>>(stream, (turned, row, turned.step(0, -1)?, &mut y), 0.0)?.assert_correct(stream);
    Ok(())
}

#[test]
fn an_unsafe_launch_is_tuned_over_its_blocks_and_its_constant() -> Result<()> {
    let bench = Bench::new();
    let (x, mut y) = (bench.upload(&random(1, 1000)), bench.zeros(1000));
    let shape = |block, constants: &[usize]| Launch::covering(1000usize.div_ceil(constants[0]), 1, block);
    // SAFETY: each thread writes its own elements.
    let op = unsafe { KERNELS.describe_launch(&bench.0, (halve_by_hand::<2>(), (&x, &mut y)), [64, 96], shape, 0.0) }?;
    let report = tuned(&bench, &op)?;
    assert_eq!(variants(&report, Status::Correct), ["ITEMS=1", "ITEMS=2", "ITEMS=4"]);
    assert_eq!((report.with_status(Status::Correct).count(), bench.read(&y)), (6, vec![0.0; 1000]));
    Ok(())
}
