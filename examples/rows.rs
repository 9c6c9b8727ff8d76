//! RMSNorm, LayerNorm and softmax, for rows of any length. The kernels are in `kernels/src/rows.rs`.

#![forbid(unsafe_code)]

use kernels::rows::{layer_norm, rms_norm, softmax};
use warpsmith::{Device, Program, Result, Stream};

static KERNELS: Program = warpsmith::include_kernels!();

fn normalised(stream: &Stream) -> Result<[Vec<f32>; 3]> {
    let x = stream.array_from(&[-2.0, 2.0, 7.0, 1.0], &[2, 2])?;
    let (weight, bias) = (stream.upload(&[5.0, 10.0])?, stream.upload(&[0.5, 0.0])?);
    let mut y = [stream.array(&[2, 2])?, stream.array(&[2, 2])?, stream.array(&[2, 2])?];
    KERNELS.run::<rms_norm<f32>>(stream, (&x, &weight, 0.0, &mut y[0]))?;
    KERNELS.run::<layer_norm<f32>>(stream, (&x, &weight, &bias, 0.0, &mut y[1]))?;
    KERNELS.run::<softmax<f32>>(stream, (&x, &mut y[2]))?;
    Ok([y[0].to_vec(stream)?, y[1].to_vec(stream)?, y[2].to_vec(stream)?])
}

fn main() -> Result<()> {
    let [rms, layer, soft] = normalised(&Device::gpu_or_simulated()?.stream()?)?;
    println!("rms-norm {rms:?}\nlayer-norm {layer:?}\nsoftmax {soft:?}");
    Ok(())
}

#[test]
fn each_kernel_gives_what_is_worked_out_on_paper() -> Result<()> {
    let results = normalised(&Device::gpu_or_simulated()?.stream()?)?.concat();
    let on_paper = [[-5.0, 10.0, 7.0, 2.0], [-4.5, 10.0, 5.5, -10.0], [0.01799, 0.98201, 0.99753, 0.00247]].concat();
    assert!(results.iter().zip(on_paper).all(|(result, right)| (result - right).abs() < 1e-5), "{results:?}");
    Ok(())
}
