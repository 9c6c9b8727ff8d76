//! Building, refitting and querying a mesh of 2²⁰ triangles: `cargo bench --bench meshes [-- VERTICES]`.
//!
//! The mesh is 64 bumpy rings. A file of raw `f32`s may give their vertices, to compare with another library's.

use anyhow::Result;
use std::f32::consts::TAU;
use std::time::Instant;
use warpsmith::array::Array;
use warpsmith::op::random;
use warpsmith::raytrace::{Hit, Scene};
use warpsmith::{Device, Stream};

const RINGS: u32 = 64;
/// A ring's vertices around it, and around its tube.
const SIDES: [u32; 2] = [128, 64];
const QUERIES: usize = 2048 * 2048;
const RUNS: usize = 7;

fn main() -> Result<()> {
    if Device::count()? == 0 {
        println!("skipped: timings need a GPU");
        return Ok(());
    }
    let stream = &Device::open(0)?.stream()?;
    let vertices = match std::env::args().skip(1).find(|it| it != "--bench") {
        Some(path) => bytemuck::pod_collect_to_vec(&std::fs::read(path)?),
        None => vertices(),
    };
    let (vertices, triangles) = (rows(stream, &vertices, 3)?, rows(stream, &triangles(), 3)?);
    let mut scene = Scene::of_mesh(stream, &vertices, &triangles)?;
    println!("{}, median of {RUNS} by the wall clock", stream.device().properties().name);
    println!("build {:.2} ms", 1e3 * seconds(stream, || Scene::of_mesh(stream, &vertices, &triangles).map(drop))?);
    println!("refit {:.2} ms", 1e3 * seconds(stream, || scene.refit(stream, &vertices))?);

    let through = |i: usize| [i % 2048, i / 2048].map(|it| 0.7 * ((it as f32 + 0.5) / 2048.0 - 0.5));
    let camera = Vec::from_iter((0..QUERIES).map(through).flat_map(|[x, y]| [0.0, 0.0, 4.0, x, y, -1.0]));
    let (points, mut normal) = (random::<f32>(2, 3 * QUERIES), warpsmith::random::Philox::new(3, 0));
    let mut direction = || [normal.normals::<f32>(), normal.normals()].concat().into_iter().take(3);
    let scattered = Vec::from_iter(points.chunks(3).flat_map(|point| point.iter().copied().chain(direction())));
    let (mut hits, rate) = (stream.array::<Hit>(&[QUERIES])?, |seconds: f64| QUERIES as f64 / seconds / 1e6);
    for (name, rays) in [("camera", rows(stream, &camera, 6)?), ("random", rows(stream, &scattered, 6)?)] {
        let time = seconds(stream, || scene.nearest_hits(stream, &rays, f32::INFINITY, &mut hits))?;
        let found = hits.to_vec(stream)?.iter().filter(|hit| hit.distance.is_finite()).count();
        println!("{name} rays {:.0} M/s, of which {:.1}% hit", rate(time), 100.0 * found as f64 / QUERIES as f64);
    }
    let (points, mut found) = (rows(stream, &points, 3)?, stream.array(&[QUERIES])?);
    let time = seconds(stream, || scene.nearest_points(stream, &points, f32::INFINITY, &mut found))?;
    println!("nearest points {:.0} M/s", rate(time));
    Ok(())
}

fn rows<T: bytemuck::Pod>(stream: &Stream, values: &[T], columns: usize) -> warpsmith::Result<Array<T>> {
    stream.array_from(values, &[values.len() / columns, columns])
}

/// Rings of radii from 0.1 to 0.4, turned at random, with their centres in the cube from −1 to 1.
fn vertices() -> Vec<f32> {
    let mut vertices = Vec::new();
    for &[size, ref center @ .., a, b, c] in random::<f32>(1, 7 * RINGS as usize).as_chunks::<7>().0 {
        for index in 0..SIDES[0] * SIDES[1] {
            let [u, v] = [(index / SIDES[1]) as f32 * TAU / SIDES[0] as f32, index as f32 * TAU / SIDES[1] as f32];
            let tube = 0.3 + 0.05 * (9.0 * u).sin() * (5.0 * v).sin();
            let mut point = [(1.0 + tube * v.cos()) * u.cos(), (1.0 + tube * v.cos()) * u.sin(), tube * v.sin()];
            for (sin, cos) in [a, b, c].map(|turn| (TAU * turn).sin_cos()) {
                point = [point[2], cos * point[0] - sin * point[1], sin * point[0] + cos * point[1]];
            }
            vertices.extend((0..3).map(|axis| center[axis] + (0.25 + 0.15 * size) * point[axis]));
        }
    }
    vertices
}

fn triangles() -> Vec<u32> {
    let [around, across] = SIDES;
    let quad = |index: u32| {
        let corner = |[i, j]: [u32; 2]| {
            index / (around * across) * around * across + (index / across + i) % around * across + (index + j) % across
        };
        [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]].map(corner)
    };
    (0..RINGS * around * across).flat_map(quad).collect()
}

fn seconds(stream: &Stream, mut run: impl FnMut() -> warpsmith::Result<()>) -> Result<f64> {
    let mut time = || {
        let start = Instant::now();
        run().and_then(|()| stream.synchronize()).map(|()| start.elapsed())
    };
    let mut times = (0..RUNS).map(|_| time()).collect::<Result<Vec<_>, _>>()?;
    times.sort();
    Ok(times[RUNS / 2].as_secs_f64())
}
