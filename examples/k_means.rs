//! Finds the centres of four clouds of points. The kernels are in `kernels/src/k_means.rs`.

#![forbid(unsafe_code)]

use kernels::k_means::{centroid, label};
use warpsmith::array::{self, Direction, Segments, Side};
use warpsmith::{Device, Program, Result, random};

static KERNELS: Program = warpsmith::include_kernels!();

const CLOUDS: [[f32; 2]; 4] = [[-5.0, -4.0], [6.0, -3.0], [-2.0, 7.0], [9.0, 8.0]];

fn centres(each: usize) -> Result<Vec<[f32; 2]>> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let mut noise = stream.array::<f32>(&[each, 4, 2])?;
    random::normal(stream, 1, &mut noise)?;
    let coordinates = array::add(stream, &noise, &stream.array_from(CLOUDS.as_flattened(), &[4, 2])?)?;
    let points = coordinates.view().flat()?.cast::<[f32; 2]>()?;

    let mut centres = stream.upload(&[[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]])?;
    let (mut labels, numbers) = (stream.array(&[points.len()])?, stream.upload(&[0u32, 1, 2, 3, 4])?);
    // Sorting brings each centre's points together, so their sums need no atomics and are the same on every run.
    let step = stream.capture(|stream| {
        KERNELS.run::<label>(stream, (points, &centres, &mut labels))?;
        let (labels, grouped) = array::sort_by_key(stream, &labels, points, Direction::Ascending)?;
        let offsets = array::searchsorted(stream, &labels, &numbers, Side::Left)?;
        KERNELS.run::<centroid>(stream, (&grouped, Segments::offsets(&offsets), &mut centres))
    })?;
    (0..6).try_for_each(|_| stream.replay(&step))?;
    stream.download(&centres)
}

fn main() -> Result<()> {
    centres(10_000).map(|centres| println!("{centres:.2?}"))
}

#[test]
fn it_finds_the_middle_of_each_cloud() {
    let found = centres(400).unwrap();
    assert!(found.as_flattened().iter().zip(CLOUDS.as_flattened()).all(|(a, b)| (a - b).abs() < 0.2), "{found:?}");
}
