//! Tiles that carry their shape, type and layout, so that a kernel on the tensor cores reads as its algorithm.
//!
//! Every shape counts in squares of 16×16: a `SharedTile<bf16, 8, 4>` has 128 rows of 64 elements. A product of shapes
//! that do not fit does not compile.
//!
//! | Step | `sm_90a` | `sm_80` and later |
//! |---|---|---|
//! | Divide the block | [`Crew`]: one thread loads, and warpgroups work | Every warp does both |
//! | Load a [`SharedTile`] | A [`Filler`], from a [`TileMap`] | A [`Landing`], from a [`GlobalMatrix`] |
//! | Wait for it | A [`Reader`] | [`Landing::wait`] |
//! | Multiply into [`Sums`] | [`Sums::start`], which runs in the background | [`Sums::add_product`] |
//!
//! [`Sums`] have maps and row reductions, and [`narrow`](Sums::narrow) into the next product's left factor. All the lanes
//! of a warp make each call together, and for a product in the background all the warps of a warpgroup.
//!
//! ```
//! # use warpsmith_device::{prelude::*, tensor::typed::*};
//! /// `c = max(a · b, 0)`, for 64 columns and any multiple of 64 along K. A block has 64 rows.
//! ///
//! /// # Safety
//! /// Launch it with `Crew::threads(1)` threads and two rings' bytes. `c` must hold all the rows.
//! #[kernel(arch = "sm_90a", max_threads = Crew::threads(1), min_blocks = 1)]
//! pub unsafe fn product(
//!     #[grid_constant] a: &TileMap<bf16, 4, 2>,
//!     #[grid_constant] b: &TileMap<bf16, 4, 2>,
//!     c: *mut bf16,
//!     rows: u32,
//!     steps: u32,
//! ) {
//!     let (mut crew, c) = unsafe { (Crew::new(1), GlobalMatrix::<_, 4>::new(c, rows, 64)) };
//!     let ((mut to_a, mut from_a), (mut to_b, mut from_b)) = (crew.ring::<_, 4, 4>(4), crew.ring::<_, 4, 4>(4));
//!     let top = 64 * warpsmith_device::cuda_std::thread::block_idx_x();
//!     let load = || (0..steps).for_each(|k| (to_a.load(a, [top, 64 * k]), to_b.load(b, [64 * k, 0])).1);
//!     crew.split(load, |warp| {
//!         let mut sums = Sums::ZERO;
//!         for _ in 0..steps {
//!             sums.start_adding(from_a.wait().tile(), from_b.wait().tile()).finish();
//!         }
//!         sums.map(|sum, _| sum.max(0.0)).store(c, top + 16 * warp);
//!     });
//! }
//! ```

mod crew;
mod global;
mod multiply;
mod ring;
mod shared;
mod strips;
mod sums;

pub use crew::Crew;
pub use global::{GlobalMatrix, Landing};
pub use multiply::{LeftFactor, Running};
pub use ring::{Filler, Full, Reader, TileMap};
pub use shared::SharedTile;
pub(crate) use strips::{PRODUCERS, Source, Strips};
pub use sums::{ByRow, Fragments, Sums};

use super::format::Multiplicand;
use crate::real::{Real, bf16, f16};

/// The elements of a typed tile: `bf16` or `f16`.
pub trait Half: Multiplicand<Sum = f32> + Real<Wide = f32> {}
impl Half for bf16 {}
impl Half for f16 {}

/// The rows and the columns of a square.
const SIDE: u32 = 16;
