//! A lidar scan of a room. The kernel is in `kernels/src/lidar.rs`.

#![forbid(unsafe_code)]

use warpsmith::raytrace::Scene;
use warpsmith::{Device, Program, Result};

static KERNELS: Program = warpsmith::include_kernels!();

const STEPS: usize = 360;

/// A level beam's echoes, and then those of one that points down.
fn scan() -> Result<Vec<[f32; 2]>> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let corners = Vec::from_iter((0..8).flat_map(|i| [8 * (i & 1), 6 * (i >> 1 & 1), 3 * (i >> 2)].map(|x| x as f32)));
    let walls = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];
    let triangles = walls.map(|[a, b, c, d]| [a, b, c, a, c, d]);
    let triangles = stream.array_from(triangles.as_flattened(), &[12, 3])?;
    let room = Scene::of_mesh(stream, &stream.array_from(&corners, &[8, 3])?, &triangles)?;
    let (elevations, mut echoes) = (stream.upload(&[0.0, -30f32.to_radians()])?, stream.alloc(2 * STEPS)?);
    KERNELS.run::<kernels::lidar::scan>(stream, (&room, [3.0, 2.0, 1.0], &elevations, STEPS, &mut echoes))?;
    stream.download(&echoes)
}

fn main() -> Result<()> {
    scan()
        .map(|echoes| echoes.iter().step_by(STEPS / 4).for_each(|[range, light]| println!("{range:.2} m, {light:.3}")))
}

#[test]
fn it_finds_the_four_walls_and_the_floor() {
    let ranges = scan().unwrap().into_iter().step_by(STEPS / 4).map(|[range, _]| (range * 1e3).round() / 1e3);
    assert_eq!(Vec::from_iter(ranges), [5.0, 4.0, 3.0, 2.0, 2.0, 2.0, 2.0, 2.0]);
}
