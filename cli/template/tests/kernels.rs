//! These run the real PTX on the simulator, so they need no GPU.

use warpsmith::{Device, Result};

#[test]
fn blend_is_right_at_awkward_sizes() -> Result<()> {
    ops::describe_blend().assert_correct(&Device::simulated()?.stream()?);
    Ok(())
}
