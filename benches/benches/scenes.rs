//! The time and memory that large scenes take: `cargo bench --bench scenes`.

use anyhow::{Result, ensure};
use std::time::{Duration, Instant};
use warpsmith::op::random;
use warpsmith::raytrace::{self, Camera, Scene, Shot, Sphere};
use warpsmith::{Config, Device, Stream};

const WIDTH: usize = 1920;
const HEIGHT: usize = 1080;
const RUNS: usize = 3;
/// Testing every one of more spheres than this takes too long.
const MOST_COMPARED: usize = 1_000_000;

fn main() -> Result<()> {
    if Device::count()? == 0 {
        println!("skipped: timings need a GPU");
        return Ok(());
    }
    let device = Device::open(0)?;
    println!("{}, {WIDTH}×{HEIGHT}, two lamps with shadows, median of {RUNS}", device.properties().name);
    println!("{:>10} {:>7} {:>9} {:>9} {:>9} {:>11}", "spheres", "filled", "build ms", "MiB", "frame ms", "slide ms");
    for count in [1_000_000, 10_000_000] {
        for filled in [0.3, 0.01, 0.001] {
            measure(&device.stream()?, count, filled)?;
        }
    }
    Ok(())
}

/// Spheres at random in a cube, whose volumes add up to the share `filled` of its own.
fn cloud(count: usize, filled: f32) -> Vec<Sphere> {
    let radius = (6.0 * filled / (std::f32::consts::PI * count as f32)).cbrt();
    let sphere = |&center: &[f32; 3]| Sphere::new(center, radius, center.map(|x| 0.6 + 0.35 * x));
    random(1, 3 * count).as_chunks().0.iter().map(sphere).collect()
}

fn measure(stream: &Stream, count: usize, filled: f32) -> Result<()> {
    let (spheres, mut picture) = (stream.upload(&cloud(count, filled))?, stream.alloc(WIDTH * HEIGHT)?);
    // A small scene loads the kernels, so that their code is not counted as the large one's memory.
    drop(Scene::build(stream, spheres.slice(..2)?)?);
    let free = stream.device().free_memory()?;
    let scene = Scene::build(stream, &spheres)?;
    let mebibytes = (free - stream.device().free_memory()?) >> 20;
    let build = median_ms(|| {
        // The wall clock counts the allocations too.
        let start = Instant::now();
        let _scene = Scene::build(stream, &spheres)?;
        stream.synchronize().map(|()| start.elapsed())
    })?;

    // The cube fills the picture.
    let frame = Shot::new(Camera::perspective([2.2, 1.4, 3.0], [0.0; 3], 20.0));
    let slide = frame.clone().samples(32).occlusion(2, 0.3);
    let mut time =
        |shot| median_ms(|| stream.time(|| raytrace::trace(stream, &scene, shot, picture.matrix_mut(HEIGHT, WIDTH)?)));
    let (frame_ms, slide_ms) = (time(&frame)?, time(&slide)?);
    if count <= MOST_COMPARED {
        require_textbook_picture(stream, &scene, &frame)?;
    }
    println!("{count:>10} {filled:>7} {build:>9.2} {mebibytes:>9} {frame_ms:>9.2} {slide_ms:>11.0}");
    Ok(())
}

/// Testing every sphere is too slow for the whole picture, so this compares a small one.
fn require_textbook_picture(stream: &Stream, scene: &Scene, shot: &Shot) -> Result<()> {
    let draw = |stream: &Stream| {
        let mut picture = stream.alloc(160 * 90)?;
        raytrace::trace(stream, scene, shot, picture.matrix_mut(90, 160)?)?;
        stream.download(&picture)
    };
    let textbook = stream.with_config(Config::new("textbook", (8, 4)));
    ensure!(draw(stream)? == draw(&textbook)?, "the tree's picture differs from that of testing every sphere");
    Ok(())
}

fn median_ms(mut run: impl FnMut() -> warpsmith::Result<Duration>) -> Result<f64> {
    let mut times = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>, _>>()?;
    times.sort();
    Ok(times[RUNS / 2].as_secs_f64() * 1e3)
}
