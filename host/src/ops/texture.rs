//! Heat plates, pictures and volumes.
//!
//! ```
//! use warpsmith::texture::{self, Diffusion};
//!
//! # let stream = warpsmith::Device::simulated()?.stream()?;
//! let plate = stream.upload(&[0.0f32, 8.0, 0.0])?;
//! let mut later = stream.alloc(3)?;
//! texture::heat(&stream, plate.matrix(1, 3)?, later.matrix_mut(1, 3)?, Diffusion::new(1))?;
//! assert_eq!(stream.download(&later)?, [2.0, 4.0, 2.0]);
//! # Ok::<(), warpsmith::Error>(())
//! ```

pub(super) mod color;
pub(super) mod heat;
mod mipmap;
pub(super) mod planes;
pub(super) mod resample;
pub(super) mod sample;
pub(super) mod volume;

pub use color::{Palette, colorize};
pub use heat::{Diffusion, heat};
pub use mipmap::mipmap;
pub use planes::to_planes;
pub use resample::{Interpolation, Resampling, Sample, resize, rotate, rotated_shape, warp};
pub use sample::{Sampled, Weights, sample};
pub use volume::{Viewpoint, Volume};

use crate::op::Variant;
use crate::{Config, Launch, Result};

/// A variant whose kernel gives each cell or pixel a thread, in blocks of any two-dimensional shape.
fn thread_for_each(name: &'static str, block: (u32, u32)) -> Variant {
    Variant::new(Config::new(name, block)).with_blocks(super::matrix::blocks_2d(), &[1])
}

/// The launch of such a variant.
fn covering(config: &Config, columns: usize, rows: usize) -> Result<Launch> {
    match config {
        Config { block, items: 1, .. } if block.z == 1 => Ok(Launch::covering(columns, rows, *block)),
        _ => Err(config.unsupported()),
    }
}

/// The sine and cosine of an angle. They are exact for quarter turns, which then move pixels without blending them.
fn sin_cos(degrees: f64) -> [f64; 2] {
    let (sin, cos) = (degrees % 360.0).to_radians().sin_cos();
    if degrees % 90.0 == 0.0 { [sin.round(), cos.round()] } else { [sin, cos] }
}

/// The whole pixels that hold a length, forgiving the rounding in it.
fn pixels_for(length: f64) -> usize {
    ((length - 1e-6).ceil() as usize).max(1)
}
