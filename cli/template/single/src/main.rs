use warpsmith::{Device, Program, Result};

/// The code that runs on the GPU.
mod kernels {
    use warpsmith_device::prelude::*;

    #[kernel]
    pub fn blend(a: &[f32], b: &[f32], weight: f32, mixed: Elements<f32>) {
        for (i, mixed) in mixed {
            *mixed = a[i] + weight * (b[i] - a[i]);
        }
    }
}

static KERNELS: Program = warpsmith::include_kernels!();

fn main() -> Result<()> {
    let stream = Device::gpu_or_simulated()?.stream()?;
    let a = stream.upload(&[0.0, 10.0, 20.0])?;
    let (b, mut mixed) = (stream.upload(&[4.0, 10.0, 0.0])?, stream.alloc(3)?);
    KERNELS.run::<kernels::blend>(&stream, (&a, &b, 0.25, &mut mixed))?;
    println!("{:?}", stream.download(&mixed)?);
    Ok(())
}
