//! A broadcast bias, a variance over three axes and a table to search, with no `unsafe` and no launch shape. The kernels
//! are in `kernels/src/arrays.rs`.

#![forbid(unsafe_code)]

use half::bf16;
use kernels::arrays::{Point, gated_gelu, nearest_centre, variance};
use warpsmith::{Device, Program, Result, Stream};

static KERNELS: Program = warpsmith::include_kernels!();

fn activations(stream: &Stream) -> Result<Vec<f32>> {
    let array =
        |values: &[f32], shape| stream.array_from(&Vec::from_iter(values.iter().map(|&x| bf16::from_f32(x))), shape);
    let (x, bias, gate) = (array(&[-9.0, 0.0, 7.0, 2.0], &[2, 2])?, array(&[9.0, 6.0], &[2])?, array(&[0.5], &[])?);
    let mut y = stream.array(x.shape())?;
    KERNELS.run::<gated_gelu<bf16>>(stream, (&x, &bias, &gate, &mut y))?;
    Ok(y.to_vec(stream)?.into_iter().map(f32::from).collect())
}

fn variances(stream: &Stream) -> Result<Vec<f32>> {
    let pictures = stream.array_from(&[1.0, 2.0, 3.0, 10.0, 20.0, 30.0], &[1, 2, 1, 3])?;
    let mut of_channels = stream.array(&[2])?;
    KERNELS.run::<variance>(stream, (&pictures, [0, 2, 3], &mut of_channels))?;
    of_channels.to_vec(stream)
}

fn clusters(stream: &Stream) -> Result<Vec<u32>> {
    let points = stream.upload(&[0.9, -3.0, 0.2].map(|x| Point([x; 8])))?;
    let centres = stream.upload(&[-1.0, 0.0, 1.0].map(|x| Point([x; 8])))?;
    let mut nearest = stream.alloc(points.len())?;
    KERNELS.run::<nearest_centre>(stream, (&points, &centres, &mut nearest))?;
    stream.download(&nearest)
}

fn main() -> Result<()> {
    let stream = &Device::gpu_or_simulated()?.stream()?;
    println!("activations {:?}", activations(stream)?);
    println!("variances {:?}", variances(stream)?);
    println!("clusters {:?}", clusters(stream)?);
    Ok(())
}

#[test]
fn each_kernel_gives_what_is_worked_out_on_paper() {
    let stream = &Device::gpu_or_simulated().unwrap().stream().unwrap();
    assert_eq!(activations(stream).unwrap(), [0.0, 3.0, 8.0, 4.0]);
    assert_eq!(variances(stream).unwrap(), [1.0, 100.0]);
    assert_eq!(clusters(stream).unwrap(), [2, 0, 1]);
}

#[test]
fn each_kernel_matches_its_function_on_the_cpu_in_every_layout() {
    let stream = &Device::gpu_or_simulated().unwrap().stream().unwrap();
    let centres = [-0.5, 0.1, 0.4].map(|x| Point([x; 8]));
    KERNELS.describe::<gated_gelu<f32>, f32>((), 1e-6).assert_correct(stream);
    KERNELS.describe::<variance, f32>((), 1e-6).assert_correct(stream);
    KERNELS.describe::<nearest_centre, f32>((Vec::leak(centres.into()),), 0.0).assert_correct(stream);
}
