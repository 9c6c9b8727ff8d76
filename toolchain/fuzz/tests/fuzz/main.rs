//! Holds the simulator, and a GPU if there is one, to the unoptimised CPU's value of each generated expression.

mod rows;

use std::io::Write;

use warpsmith::{Arguments, Device, Launch, Program};
use warpsmith_fuzz_kernels::{Batch, Row, batches, each_batch};

static KERNELS: Program = warpsmith::include_kernels!();

const THREADS: u32 = 128;

macro_rules! tests {
    ($($batch:ident)*) => {
        mod gives_the_cpus_values {$(
            #[test]
            fn $batch() {
                super::compare(&super::batches::$batch::BATCH);
            }
        )*}
    };
}
each_batch!(tests);

fn compare(batch: &Batch) {
    let rows = rows::all();
    let mut expected = vec![0; batch.sources.len() * rows.len()];
    for (index, slot) in expected.iter_mut().enumerate() {
        (batch.evaluate)((index / rows.len()) as u32, &rows[index % rows.len()], slot);
    }
    let mut report = String::new();
    for device in [Device::simulated().unwrap()].into_iter().chain(gpu(batch)) {
        let name = &device.properties().name;
        match run(&device, batch, &rows) {
            Ok(got) => {
                differences(batch, &rows, &expected, &got).for_each(|text| report += &format!("\n{name}: {text}"))
            }
            Err(error) => report += &format!("\n{name}: {error}"),
        }
    }
    assert!(report.is_empty(), "{report}");
}

fn gpu(batch: &Batch) -> Option<Device> {
    let gpu = (Device::count().unwrap() > 0).then(|| Device::open(0).unwrap());
    let gpu = gpu.filter(|gpu| gpu.capability().major * 10 + gpu.capability().minor >= batch.capability);
    if gpu.is_none() {
        let line = format!("skipped: {} on a GPU, as none runs sm_{}\n", batch.kernel, batch.capability);
        // The harness would swallow `eprintln!`.
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    gpu
}

fn run(device: &Device, batch: &Batch, rows: &[Row]) -> warpsmith::Result<Vec<u128>> {
    let stream = device.stream()?;
    let (input, mut slots) = (stream.upload(rows)?, stream.zeros(batch.sources.len() * rows.len())?);
    let shape = Launch::new((rows.len() as u32 / THREADS, batch.sources.len() as u32), THREADS);
    let mut arguments = Arguments::new();
    arguments.slice(&input).pointer_mut(&mut slots);
    // SAFETY: there is a row and a slot for each thread.
    unsafe { KERNELS.function_named(device, batch.kernel)?.launch(&stream, shape, &arguments) }?;
    drop(arguments);
    stream.download(&slots)
}

/// For each expression that differs anywhere: its text, and the first row on which it does.
fn differences(batch: &Batch, rows: &[Row], expected: &[u128], got: &[u128]) -> impl Iterator<Item = String> {
    let results = expected.chunks(rows.len()).zip(got.chunks(rows.len()));
    batch.sources.iter().zip(results).enumerate().filter_map(move |(number, (source, (expected, got)))| {
        let wrong = Vec::from_iter((0..rows.len()).filter(|&row| expected[row] != got[row]));
        let &first = wrong.first()?;
        let mut text = format!("{}::e{number} differs on {} rows: {source}\n   ", batch.kernel, wrong.len());
        for (letter, operand) in ["a", "b", "c"].into_iter().zip(&rows[first]) {
            for (field, bytes) in operand.fields().filter(|(field, _)| source.contains(&format!("{letter}.{field}"))) {
                let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
                text += &format!(" {letter}.{field} = {bits:#x},");
            }
        }
        Some(text + &format!(" gives {:#x} and not {:#x}", got[first], expected[first]))
    })
}
