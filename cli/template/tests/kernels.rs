//! These run the real PTX on the simulator, so they need no GPU.

use ops::KERNELS;
use warpsmith::{Device, Result};

#[test]
fn blend_goes_part_of_the_way() -> Result<()> {
    let stream = Device::simulated()?.stream()?;
    let (a, b) = (stream.upload(&[2.0; 1001])?, stream.upload(&[6.0; 1001])?);
    let mut mixed = stream.alloc(1001)?;
    KERNELS.run::<kernels::blend>(&stream, (&a, &b, 0.25, &mut mixed))?;
    assert_eq!(stream.download(&mixed)?, [3.0; 1001]);
    Ok(())
}
