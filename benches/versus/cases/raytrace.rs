//! The textbook picture against the textbook's CUDA C++.

use crate::bench::{Bench, bind};
use crate::race::{Entry, Race, Unit};
use anyhow::{Result, ensure};
use warpsmith::op::random;
use warpsmith::raytrace::{self, Sphere};

const SIDE: usize = 4096;
const SPHERES: usize = 1024;

pub fn entries() -> Vec<Entry> {
    vec![Entry::new("render/1024-spheres/4096", "textbook CUDA C++", Unit::Time("ms", 1e3), render)]
}

fn render(bench: &Bench) -> Result<Race> {
    let (library, stream) = (bench.compiled(include_str!("../peers/render.cu"))?, bench.stream.clone());
    let place = |&[x, y, z, radius, red, green, blue]: &[f32; 7]| {
        let half = SIDE as f32 / 2.0;
        [x * half, y * half, z * half, 70.0 + 50.0 * radius, red.abs(), green.abs(), blue.abs()]
    };
    let rows: Vec<_> = random(1, 7 * SPHERES).as_chunks().0.iter().map(place).collect();
    let sphere = |&[x, y, z, radius, ref color @ ..]: &[f32; 7]| Sphere::new([x, y, z], radius, *color);
    let spheres = stream.upload(&rows.iter().map(sphere).collect::<Vec<_>>())?;
    let (mut ours, theirs) = (stream.zeros::<u32>(SIDE * SIDE)?, stream.zeros::<u32>(SIDE * SIDE)?);

    let (address, queue) = (bench.address(&theirs)?, bench.raw_stream()?);
    // SAFETY: these are the signatures in render.cu, a row is its `Sphere`, and the picture has that many pixels.
    let peer = unsafe {
        bind!(library, load_scene(rows.as_ptr() => *const [f32; 7]))()?;
        bind!(library, render(address => u64, SIDE as i32 => i32, queue => usize))
    };
    peer()?;
    raytrace::render(&stream, &spheres, ours.matrix_mut(SIDE, SIDE)?)?;
    require_alike(&stream.download(ours.view().cast()?)?, &stream.download(theirs.view().cast()?)?)?;

    let peer = move || {
        let _kept = &theirs;
        peer()
    };
    Ok(Race::new(1.0, move || Ok(raytrace::render(&stream, &spheres, ours.matrix_mut(SIDE, SIDE)?)?), peer))
}

/// The two round in different orders, which may tip a level, and hand a rare pixel on an outline to another sphere.
fn require_alike(ours: &[u8], theirs: &[u8]) -> Result<()> {
    let unlike = ours.iter().zip(theirs).filter(|(ours, theirs)| ours.abs_diff(**theirs) > 1).count();
    ensure!(unlike <= ours.len() / 1_000_000, "our picture differs from the peer's in {unlike} bytes");
    Ok(())
}
