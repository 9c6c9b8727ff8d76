//! A selection, a reduction by key and a scan. The functions are in `kernels/src/algorithms.rs`.

#![forbid(unsafe_code)]

use kernels::algorithms::{checksum, odd, smooth};
use warpsmith::{Device, Program, Result, array};

static KERNELS: Program = warpsmith::include_kernels!();

fn results() -> Result<(Vec<u32>, Vec<u32>, Vec<f32>)> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    let (keys, values) = (stream.upload(&[4u32, 4, 9, 9, 9, 2])?, stream.upload(&[1, 2, 3, 4, 5, 6])?);

    let mut kept = array::Counted::new(stream, values.len())?;
    KERNELS.run::<odd>(stream, (&values, &mut kept.values, &mut kept.count))?;

    let (runs, mut sums) = (array::runs(stream, &keys)?, stream.array(&[3])?);
    KERNELS.run::<checksum>(stream, (&values, &runs, &mut sums))?;

    let (signal, mut smoothed) = (stream.upload(&[8.0, 8.0, 0.0, 0.0])?, stream.array(&[4])?);
    KERNELS.run::<smooth>(stream, (&signal, 0.5, 0, &mut smoothed))?;
    Ok((kept.to_vec(stream)?, sums.to_vec(stream)?, smoothed.to_vec(stream)?))
}

fn main() -> Result<()> {
    results().map(|results| println!("{results:?}"))
}

#[test]
fn each_gives_what_a_loop_would() {
    assert_eq!(results().unwrap(), (vec![1, 3, 5], vec![3, 12, 6], vec![4.0, 6.0, 3.0, 1.5]));
}
