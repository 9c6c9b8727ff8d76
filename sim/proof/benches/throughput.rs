//! The simulator's speed on one core. Each figure is the best of many launches, which a busy machine disturbs least.

use std::error::Error;
use std::time::{Duration, Instant};

use warpsmith_sim::{Device, Launch, Options, Program};

const SIDE: usize = 128;

fn main() -> Result<(), Box<dyn Error>> {
    let mut device = Device::new();
    let module = device.load(&Program::parse(&warpsmith_sim_proof::ptx("benchmark"))?)?;
    let (input, output) =
        (device.memory_mut().allocate(8 * SIDE * SIDE)?, device.memory_mut().allocate(4 * SIDE * SIDE)?);
    device.memory_mut().fill(input, &0.5f32.to_le_bytes(), 2 * SIDE * SIDE)?;
    let arguments = [input.to_le_bytes(), output.to_le_bytes()].concat();

    let (off, on) = (Options::new().threads(1).checks(false), Options::new().threads(1));
    for (name, kernel, grid, block) in [
        ("tiled matmul, 4 tiles", "tiled_matmul", [2, 2, 1], [16, 16, 1]),
        ("copy of 16,384 words", "copy", [64, 1, 1], [256, 1, 1]),
        ("copy of 32 words", "copy", [1, 1, 1], [32, 1, 1]),
    ] {
        let (kernel, launch) =
            (module.kernel(kernel).ok_or("the kernel is missing")?, Launch::new(grid, block, &arguments));
        let profile = device.launch(&kernel, &launch, &on.counting(true))?.profile.ok_or("counting gave no profile")?;
        for (mode, options) in [("checks off", off), ("checks on", on), ("checks and counting", on.counting(true))] {
            let mut best = Duration::MAX;
            for _ in 0..100 {
                let start = Instant::now();
                device.launch(&kernel, &launch, &options)?;
                best = best.min(start.elapsed());
            }
            let rate = profile.total.thread_instructions as f64 / best.as_secs_f64() / 1e6;
            println!("{name:<22} {mode:<20} {best:>10.1?} a launch {rate:>7.0} million thread-instructions a second");
        }
    }
    Ok(())
}
