//! The two ends of a pipeline of typed stages. Needs `sm_90`.

use super::{Half, SharedTile};
use crate::tensor::{Pipeline, Stage, TensorMap};
use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;

/// An array of 2 to 5 `AXES` in global memory, from which the copy engine loads tiles of so many squares' `ROWS`.
///
/// A kernel takes it as `#[grid_constant] map: &TileMap<…>`, and the host passes an array. Its last axis must have no
/// gaps, and its address and its other strides be multiples of 16 bytes.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct TileMap<T, const ROWS: usize, const AXES: usize>(TensorMap, PhantomData<T>);

// SAFETY: it is a `TensorMap`.
unsafe impl<T: Half, const ROWS: usize, const AXES: usize> Pod for TileMap<T, ROWS, AXES> {}
// SAFETY: as above.
unsafe impl<T: Half, const ROWS: usize, const AXES: usize> Zeroable for TileMap<T, ROWS, AXES> {}

/// The producer's end of a ring whose stages each hold a `C`.
#[derive(Debug)]
pub struct Filler<C> {
    pub(super) pipeline: Pipeline,
    pub(super) contents: C,
}

/// A working warp's end of a ring. Every one of them must take every stage.
#[derive(Debug)]
pub struct Reader<C> {
    pub(super) pipeline: Pipeline,
    pub(super) contents: C,
}

/// A stage that holds its tile until it is dropped.
#[derive(Debug)]
pub struct Full<C> {
    pipeline: Pipeline,
    stage: Stage,
    contents: PhantomData<C>,
}

impl<T: Half, const ROWS: usize, const COLUMNS: usize> Filler<SharedTile<'static, T, ROWS, COLUMNS>> {
    /// Waits for a free stage, and starts filling it with the tile whose first element has the indices `corner`. What lies
    /// outside the array becomes zeros.
    #[inline(always)]
    pub fn load<const AXES: usize>(&mut self, map: &TileMap<T, ROWS, AXES>, mut corner: [u32; AXES]) {
        corner.reverse();
        let (stage, left) = (self.pipeline.acquire(), corner[0]);
        for (column, slab) in SharedTile::<T, ROWS, COLUMNS>::at(stage.address).slabs() {
            corner[0] = left + column;
            // SAFETY: the stage is acquired, and the map's boxes are its slabs.
            unsafe { map.0.load_box(corner, slab, stage.filled) };
        }
    }
}

impl<C> Reader<C> {
    /// Waits until the next stage is full.
    #[inline(always)]
    pub fn wait(&mut self) -> Full<C> {
        let stage = self.pipeline.wait();
        Full { pipeline: self.pipeline.clone(), stage, contents: PhantomData }
    }
}

impl<T: Half, const ROWS: usize, const COLUMNS: usize> Full<SharedTile<'static, T, ROWS, COLUMNS>> {
    /// What it holds.
    #[inline(always)]
    pub fn tile(&self) -> SharedTile<'_, T, ROWS, COLUMNS> {
        SharedTile::at(self.stage.address)
    }

    /// Drops it, and saves a fence. Only for a warp that has read the tile by nothing but products in the background.
    #[inline(always)]
    pub fn release_after_products(self) {
        self.pipeline.release_after_wgmma(self.stage);
        core::mem::forget(self);
    }
}

impl<C> Drop for Full<C> {
    #[inline(always)]
    fn drop(&mut self) {
        self.pipeline.release(self.stage);
    }
}
