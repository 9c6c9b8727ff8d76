//! What most kernels need: `use warpsmith_device::prelude::*;`.

pub use crate::float::Float;
pub use crate::random::Philox;
pub use crate::real::{Real, bf16, e4m3, f16};
pub use crate::safe::{Atomics, Cells, Edge, Elements, Input, Neighbours, Packs, PerRow, Row, Rows, RowsMut, Tiles};
pub use crate::{
    Number, Parameter, block, epilogue, fast, grid, kernel, map, reduce, scan, select, tile, unroll, warp,
};
