//! A benchmark for each launch shape and tile of a kernel of your own: here, the examples' transpose.

use criterion::Criterion;
use warpsmith::op::{Variant, random};
use warpsmith::{Device, Program, Result};

static KERNELS: Program = warpsmith::include_kernels!();

fn main() -> Result<()> {
    let Ok(device) = Device::open(0) else {
        println!("There is no GPU, so nothing is measured.");
        return Ok(());
    };
    let (stream, mut criterion) = (device.stream()?, Criterion::default().configure_from_args());
    let (x, mut y) = (stream.array_from(&random(1, 1 << 24), &[4096, 4096])?, stream.array(&[4096, 4096])?);

    let op = KERNELS.describe_run::<kernels::tiles::transpose<32>>(&stream, (&x, &mut y), 0.0)?;
    let mut case = op.case(&stream, op.usual_problem(&device))?;
    for config in op.variants(&device, op.dtypes()[0]).iter().flat_map(Variant::configs) {
        let (name, stream) = (config.to_string(), stream.with_config(config));
        let mut time = |runs| stream.time(|| (0..runs).try_for_each(|_| case.run(&stream))).expect("it runs");
        criterion.bench_function(&name, |bencher| bencher.iter_custom(&mut time));
    }
    criterion.final_summary();
    Ok(())
}
