//! Every built-in op is right, or says that it cannot run, in any type, size, storage and launch shape.
//!
//! The cases are the same on every run. To fuzz, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use crate::{refusal, stream};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner, contextualize_config};
use std::cell::Cell;
use warpsmith::op::{Op, Problem, Size, Storage};
use warpsmith::{Config, Device, Error, Stream};

const CASES: u32 = 24;

/// Sizes up to `largest`. Half of the extents are even in their logarithm, so that thin shapes are common.
fn sizes(largest: Size) -> impl Strategy<Value = Size> {
    let extent = |&most: &usize| {
        prop_oneof![1..=most, (0.0..=1.0).prop_map(move |power: f64| (most as f64).powf(power) as usize)]
    };
    let extents: Vec<_> = largest.as_slice().iter().map(extent).collect();
    extents.prop_map(|extents| extents.iter().map(usize::to_string).collect::<Vec<_>>().join("x").parse().unwrap())
}

/// Attention has only two head sizes.
fn allowed(op: &Op, size: Size) -> Size {
    match *size.as_slice() {
        [heads, queries, keys, any] if op.family() == "attention" => [heads, queries, keys, 64 << (any % 2)].into(),
        _ => size,
    }
}

/// A problem with one of the op's own launch shapes, whose block and grid are sometimes replaced.
fn runs<'a>(op: &'a Op, device: &'a Device) -> impl Strategy<Value = (Problem, Config)> + 'a {
    let largest = op.usual_problem(&Device::simulated().unwrap()).size;
    let problems = (select(op.dtypes().to_vec()), sizes(largest), select(op.storages().to_vec()))
        .prop_map(|(dtype, size, storage)| Problem::new(dtype, allowed(op, size)).with_storage(storage));
    let blocks = prop::option::weighted(0.3, prop_oneof![(1..=1024u32, Just(1)), (1..=48u32, 1..=20u32)]);
    let grids = prop::option::weighted(0.3, 1..=7u32);
    (problems, any::<[Index; 2]>(), blocks, grids).prop_map(|(problem, [variant, shape], block, grid)| {
        let listed = shape.get(&variant.get(&op.variants(device, problem.dtype)).configs()).clone();
        let config = block.into_iter().fold(listed, Config::with_block);
        (problem, grid.into_iter().fold(config, Config::with_grid))
    })
}

fn holds(op: &Op, stream: &Stream) -> Result<(), String> {
    let fixed =
        ProptestConfig { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let passed = Cell::new(0);
    let outcome = TestRunner::new(contextualize_config(fixed)).run(&runs(op, stream.device()), |(problem, config)| {
        match op.case(stream, problem)?.check(&stream.with_config(config)) {
            Err(Error::Unsupported(_)) => {}
            verdict => {
                prop_assert_eq!(verdict?.mismatch, None);
                passed.set(passed.get() + 1);
            }
        }
        Ok(())
    });
    outcome.map_err(|failure| format!("{}: {failure}", op.name()))?;
    if passed.get() < CASES / 4 {
        Err(format!("{}: only {} runs were possible", op.name(), passed.get()))
    } else {
        Ok(())
    }
}

#[test]
fn every_op_is_right_at_random_sizes_and_launch_shapes() {
    let failures: Vec<_> = warpsmith::built_in().iter().filter_map(|op| holds(op, &stream()).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_storage_that_an_op_does_not_list_is_refused() {
    let (stream, ops) = (stream(), warpsmith::built_in());
    let resize = ops.iter().find(|op| op.name() == "resize").unwrap();
    let problem = Problem::new(resize.dtypes()[0], [4, 4]).with_storage(Storage::ColumnMajor);
    let message = refusal(resize.case(&stream, problem).map(drop));
    assert_eq!(message, "resize has no case for u8 4x4, column-major; its storages are [Packed, Offset]");
}
