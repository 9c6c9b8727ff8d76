//! `cargo bench`: a criterion group for every built-in op, with a benchmark for each of its block and grid shapes.

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use std::time::Duration;
use warpsmith::op::{Case, Op};
use warpsmith::{Config, Device, Error, Result, Stream};

/// Above this many operations for each byte, a rate of operations says more than one of bytes.
const COMPUTE_BOUND: f64 = 10.0;

fn main() -> Result<()> {
    if Device::count()? == 0 {
        eprintln!("There is no NVIDIA GPU here, so nothing is measured: the simulator has no timings.");
        return Ok(());
    }
    let stream = Device::open(0)?.stream()?;
    // A GPU's times are steady, and there are hundreds of shapes. The command line can ask for longer.
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(250))
        .sample_size(10)
        .nresamples(5000)
        .configure_from_args();
    for op in warpsmith::built_in() {
        match bench_op(&mut criterion, &op, &stream) {
            Err(Error::Unsupported(reason)) => eprintln!("{} is skipped: {reason}", op.name()),
            outcome => outcome?,
        }
    }
    criterion.final_summary();
    Ok(())
}

fn bench_op(criterion: &mut Criterion, op: &Op, stream: &Stream) -> Result<()> {
    let problem = op.usual_problem(stream.device());
    let mut case = op.case(stream, problem)?;
    let (work, name) = (case.work(), format!("{}/{}/{}/{}", op.family(), op.name(), problem.dtype, problem.size));
    let mut group = criterion.benchmark_group(&name);
    group.sampling_mode(SamplingMode::Flat).throughput(if work.flops > COMPUTE_BOUND * work.bytes {
        Throughput::Elements(work.flops as u64)
    } else {
        Throughput::BytesDecimal(work.bytes as u64)
    });
    for config in op.variants(stream.device(), problem.dtype).iter().flat_map(|variant| variant.configs()) {
        let stream = stream.with_config(config.clone());
        // Criterion cannot skip a benchmark once it has begun.
        match case.run(&stream) {
            Err(Error::Unsupported(reason)) => eprintln!("{name}: `{config}` is skipped: {reason}"),
            outcome => outcome.map(|()| bench_shape(&mut group, &mut case, &stream, &config))?,
        }
    }
    group.finish();
    Ok(())
}

fn bench_shape(group: &mut BenchmarkGroup<'_, WallTime>, case: &mut Case, stream: &Stream, config: &Config) {
    let Config { variant, block, items, grid, .. } = config;
    let grid = grid.map(|blocks| format!("-grid-{blocks}")).unwrap_or_default();
    let shape = format!("block-{block}-items-{items}{grid}").replace('×', "x");
    let mut checked = false;
    group.bench_function(BenchmarkId::new(&**variant, shape), |bencher| {
        if !std::mem::replace(&mut checked, true) {
            assert_eq!(case.check(stream).expect("the check runs").mismatch, None, "`{config}` is wrong");
        }
        bencher
            .iter_custom(|runs| stream.time(|| (0..runs).try_for_each(|_| case.run(stream))).expect("it ran before"));
    });
}
