use warpsmith::{Device, Program, Result};

/// The code that runs on the GPU.
mod kernels {
    use warpsmith_device::map;

    map! { pub fn blend(a: f32, b: f32; weight: f32) -> f32 { a + weight * (b - a) } }
}

static KERNELS: Program = warpsmith::include_kernels!();

fn main() -> Result<()> {
    let stream = Device::gpu_or_simulated()?.stream()?;
    let a = stream.upload(&[0.0, 10.0, 20.0])?;
    let b = stream.upload(&[4.0, 10.0, 0.0])?;
    let mut mixed = stream.alloc(3)?;
    KERNELS.run::<kernels::blend>(&stream, (&a, &b, 0.25, &mut mixed))?;
    println!("{:?}", stream.download(&mixed)?);
    Ok(())
}
