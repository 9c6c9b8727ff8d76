use warpsmith::{Device, Result};

fn main() -> Result<()> {
    let device = Device::gpu_or_simulated()?;
    let stream = device.stream()?;
    let (a, b) = (stream.upload(&[0.0, 10.0, 20.0])?, stream.upload(&[4.0, 10.0, 0.0])?);
    let mut mixed = stream.alloc(3)?;
    ops::KERNELS.run::<kernels::blend>(&stream, (&a, &b, 0.25, &mut mixed))?;
    println!("{:?}, from {}", stream.download(&mixed)?, device.properties().name);
    Ok(())
}
