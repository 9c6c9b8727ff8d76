//! Outputs that own their indices, so that a kernel is called with no `unsafe` and no launch shape.
//!
//! ```
//! use warpsmith_device::prelude::*;
//!
//! #[kernel]
//! pub fn rms_norm<T: Real<Wide = f32>>(x: Rows<T>, weight: &[T], epsilon: f32, y: RowsMut<T>) {
//!     for (row, out) in x.zip(y) {
//!         let scale = (row.map(|v| v * v).mean() + epsilon).rsqrt();
//!         out.store(row.zip(weight).map(|(v, w)| v * scale * w));
//!     }
//! }
//! ```
//!
//! The host calls `KERNELS.run::<rms_norm<bf16>>(&stream, (&x, &weight, 1e-5, &mut y))`.
//!
//! | Output | Each part belongs to | Its inputs |
//! |---|---|---|
//! | [`Elements`], [`Packs`] | A thread | Slices, [`Input`] |
//! | [`Tiles`] | A block, which may share a [`tile!`](crate::tile!) | The same |
//! | [`RowsMut`], [`PerRow`] | A team: from one thread to a cluster of blocks | [`Rows`] |
//! | [`Cells`] | A thread | [`Neighbours`] |
//! | [`Atomics`] | Every thread | Any |
//!
//! Whatever its arguments and its launch, such a kernel stays in bounds, has no race, and reads no shared memory that it
//! has not filled. So the build refuses one that reaches `shared!` or a raw barrier. It may use the collectives of
//! [`warp`](crate::warp), and [`block::reduce`](crate::block::reduce) and [`block::scan`](crate::block::scan), which
//! panic unless the whole block makes the call.

mod atomics;
mod elements;
mod input;
mod lanes;
mod rows;
mod stencil;
mod tiles;

pub use atomics::{Atomics, Ordered};
pub use elements::{Elements, Pack, Packs};
pub use input::Input;
pub use lanes::Stored;
pub use rows::{PerRow, Row, RowMut, Rows, RowsMut};
pub use stencil::{Cell, Cells, Edge, Neighbours};
pub use tiles::{Filled, SharedTile, Tile, Tiles, Values};
#[doc(hidden)]
pub use {input::Strides, rows::Lines, stencil::march};
