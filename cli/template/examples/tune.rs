//! Tries every block and grid that `describe_blend` lists, and explains the ranking. Only a GPU gives timings.

use warpsmith::tune::Tuner;
use warpsmith::{Device, Result};

fn main() -> Result<()> {
    let report = Tuner::new(&ops::describe_blend()).run(&Device::gpu_or_simulated()?)?;
    println!("{report}");
    Ok(())
}
