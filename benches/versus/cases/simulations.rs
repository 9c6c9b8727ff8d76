//! Heat and gravity against their textbook forms in CUDA C++.

use super::operands;
use crate::bench::{Bench, bind};
use crate::race::{Entry, GIGABYTES, Race, Unit};
use anyhow::Result;
use warpsmith::op::{DType, Problem, random};

const SOURCE: &str = include_str!("../peers/simulations.cu");
const PEER: &str = "textbook CUDA C++";

pub fn entries() -> Vec<Entry> {
    vec![
        Entry::new("heat/8192/1-step", PEER, GIGABYTES, |bench| heat(bench, 8192, 1)),
        Entry::new("heat/8192/100-steps", PEER, GIGABYTES, |bench| heat(bench, 8192, 100)),
        Entry::new("nbody/2^17", PEER, Unit::Rate("G pairs/s", 1e-9), |bench| nbody(bench, 1 << 17)),
    ]
}

/// Both rates count a read and a write of the plate for every step, so fused steps can exceed the memory's.
fn heat(bench: &Bench, side: usize, steps: usize) -> Result<Race> {
    let (library, ours) =
        (bench.compiled(SOURCE)?, bench.checked("heat", Problem::new(DType::F32, [side, side, steps]))?);
    let (memory, plates) = operands::<f32, 3>(bench, [side * side; 3])?;
    let (side, stream) = (side as i32, bench.raw_stream()?);
    let step = |from: usize, to: usize| -> Result<_> {
        let (mut texture, from, to) = (0, plates[from], plates[to]);
        let place = &raw mut texture;
        // SAFETY: these are the signatures in simulations.cu, and the plates are that large.
        unsafe {
            bind!(library, plate_texture(from => u64, side => i32, place => *mut u64))()?;
            Ok(bind!(library, heat(texture => u64, to => u64, side => i32, stream => usize)))
        }
    };
    // As ours does, the peer leaves its input alone and goes back and forth between two other plates.
    let (first, later) = (step(0, 1)?, [step(2, 1)?, step(1, 2)?]);
    let peer = move || first().and_then(|()| (1..steps).try_for_each(|step| later[step % 2]()));
    Ok(Race::of_case(bench, (ours.work().bytes * steps as f64, ours), memory, peer))
}

fn nbody(bench: &Bench, count: usize) -> Result<Race> {
    let (library, ours) = (bench.compiled(SOURCE)?, bench.checked("nbody", Problem::new(DType::F32, count))?);
    let mut numbers = random::<f32>(1, 4 * count);
    numbers.iter_mut().skip(3).step_by(4).for_each(|mass| *mass = mass.abs());
    let memory = [bench.stream.upload(&numbers)?, bench.stream.alloc(numbers.len())?];
    let (bodies, output) = (bench.address(&memory[0])?, bench.address(&memory[1])?);
    let (count, stream) = (count as i32, bench.raw_stream()?);
    // SAFETY: this is the signature in simulations.cu, and both buffers hold that many bodies.
    let peer = unsafe { bind!(library, nbody(bodies => u64, output => u64, count => i32, stream => usize)) };
    Ok(Race::of_case(bench, (f64::from(count).powi(2), ours), memory, peer))
}
