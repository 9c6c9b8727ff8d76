//! Gravity between all pairs of bodies.
//!
//! [`System`] runs a simulation in any units, and [`accelerations`] is the kernel at its heart.
//!
//! ```
//! use warpsmith::nbody::{Body, Gravity, System};
//!
//! # let stream = warpsmith::Device::simulated()?.stream()?;
//! let pair = [1.0, -1.0].map(|side| Body { position: [side, 0.0, 0.0], velocity: [0.0, side / 2.0, 0.0], mass: 1.0 });
//! let mut system = System::<f32>::new(&stream, &pair, Gravity::default().softening(0.0))?;
//! let before = system.energy(&stream)?.total();
//! system.advance(&stream, 20, 0.05)?;
//! assert!((system.energy(&stream)?.total() / before - 1.0).abs() < 1e-4);
//! # Ok::<(), warpsmith::Error>(())
//! ```

mod describe;
mod system;

pub(super) use describe::describe;
pub use system::{Body, Energy, Gravity, System};

use super::{Float, KERNELS};
use crate::error::require;
use crate::op::DType;
use crate::{Config, Dim3, Launch, Result, Stream, View, ViewMut};
use warpsmith_kernels::nbody::{self as kernels, RUN, Vector};

/// Queues the acceleration of each body, `[x, y, z, mass]`, toward all the others, as `[x, y, z, 0]`. G is one.
///
/// A pair pulls as if `softening` were a further side of its distance: `mass · d / (|d|² + softening²)^1.5`. It must be
/// large enough for `mass / softening³` to be a finite `T`. Every run gives the same bits with the same launch shape.
pub fn accelerations<'a, T: Float>(
    stream: &Stream,
    bodies: impl Into<View<'a, [T; 4]>>,
    softening: T,
    accelerations: impl Into<ViewMut<'a, [T; 4]>>,
) -> Result<()> {
    let (bodies, mut accelerations) = (bodies.into(), accelerations.into());
    let len = bodies.len();
    require!(
        len == accelerations.len(),
        "the accelerations of {len} bodies cannot go in an output of {}",
        accelerations.len()
    );
    let is_usable = softening > T::ZERO && (T::from(1.0) / (softening * softening * softening)).to_f64().is_finite();
    require!(is_usable, "the softening {softening:?} is too small for {}: a body would pull on itself", T::DTYPE);

    let multiprocessors = stream.device().properties().multiprocessors;
    stream.configured(("nbody", T::DTYPE, len.into()), default_config(T::DTYPE, len, multiprocessors), |config| {
        let Dim3 { x: width @ 1.., y: height, z: 1 } = config.block else { return Err(config.unsupported()) };
        let launch = |tile: usize| {
            let blocks = len.div_ceil(width as usize * config.items as usize);
            Launch::tiles(blocks, 1, config.block).shared(tile * size_of::<Vector<T>>())
        };
        let (kernel, tile) = match (&*config.variant, config.items) {
            ("global", 1) if height == 1 => (kernels::gravity_global::<T>(), 0),
            ("textbook", 1) if height == 1 => (kernels::gravity_textbook::<T>(), width as usize),
            ("tuned", items @ (1 | 2 | 4 | 8)) if width as usize <= RUN => {
                let tuned = [
                    kernels::gravity::<T, 1>(),
                    kernels::gravity::<T, 2>(),
                    kernels::gravity::<T, 4>(),
                    kernels::gravity::<T, 8>(),
                ];
                (tuned[items.ilog2() as usize], RUN * height as usize)
            }
            _ => return Err(config.unsupported()),
        };
        // SAFETY: one thread writes each acceleration, the tile is as the kernel needs, and it checks its bounds.
        unsafe {
            KERNELS.launch(stream, kernel, launch(tile), (bodies, softening * softening, accelerations.view_mut()))
        }
    })
}

/// The bodies for each thread that the tuned kernel has in this type.
fn items(dtype: DType) -> &'static [u32] {
    if dtype == DType::F32 { &[1, 2, 4, 8] } else { &[1, 2] }
}

/// The most bodies for each thread that leave no multiprocessor short of blocks.
fn default_config(dtype: DType, len: usize, multiprocessors: u32) -> Config {
    const WIDTH: u32 = 32;
    let fills = |&&items: &&u32| len >= (3 * multiprocessors * WIDTH * items / 2) as usize;
    Config::new("tuned", (WIDTH, 8)).with_items(items(dtype).iter().rfind(fills).copied().unwrap_or(1))
}
