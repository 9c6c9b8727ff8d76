//! The shapes of grids and blocks.

use std::fmt;

/// The most blocks along x, on every GPU that the kernels serve.
const MAX_GRID_X: usize = i32::MAX as usize;
/// The most blocks along y and along z.
const MAX_GRID_Y: usize = 65_535;

/// Sizes along x, y and z. Make one from `256`, `(16, 16)` or `(8, 8, 4)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The axis along which a warp's threads are neighbours.
    pub x: u32,
    /// The second axis.
    pub y: u32,
    /// The third axis.
    pub z: u32,
}

impl Dim3 {
    /// The product of the three sizes.
    pub fn count(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(self.z.into())
    }

    pub(super) fn fits(self, limit: Self) -> bool {
        self.x <= limit.x && self.y <= limit.y && self.z <= limit.z
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { x, y: 1, z: 1 } => write!(f, "{x}"),
            Self { x, y, z: 1 } => write!(f, "{x}×{y}"),
            Self { x, y, z } => write!(f, "{x}×{y}×{z}"),
        }
    }
}

/// The shape of a launch: CUDA C's `<<<grid, block, shared>>>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub(super) extent: Extent,
    pub(super) shared: usize,
    pub(super) cluster: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    Given { grid: Dim3, block: Dim3 },
    Threads(usize),
}

impl Launch {
    /// Exactly this grid of these blocks.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { extent: Extent::Given { grid: grid.into(), block: block.into() }, shared: 0, cluster: 1 }
    }

    /// A thread for each of `len` elements, in the blocks that give the kernel its best occupancy.
    pub fn over(len: usize) -> Self {
        Self { extent: Extent::Threads(len), shared: 0, cluster: 1 }
    }

    /// A thread for each of `columns × rows` elements, in blocks of this shape.
    ///
    /// The grid stops at CUDA's limits, so the kernel should loop over `grid::rows` and `grid::indices`.
    pub fn covering(columns: usize, rows: usize, block: impl Into<Dim3>) -> Self {
        let block = block.into();
        let blocks = |len: usize, size: u32| len.div_ceil(size.max(1) as usize);
        Self::tiles(blocks(columns, block.x), blocks(rows, block.y), block)
    }

    /// A block for each of `across × down` tiles.
    ///
    /// The grid stops at CUDA's limits, so the kernel should loop over `grid::block_rows` and `grid::blocks`.
    pub fn tiles(across: usize, down: usize, block: impl Into<Dim3>) -> Self {
        Self::new((across.clamp(1, MAX_GRID_X) as u32, down.clamp(1, MAX_GRID_Y) as u32), block)
    }

    /// Adds dynamic shared memory, in bytes for each block.
    pub fn shared(self, bytes: usize) -> Self {
        Self { shared: bytes, ..self }
    }

    /// Groups so many blocks along x into each cluster, for a kernel that has no `cluster` option. Needs `sm_90`.
    pub fn cluster(self, blocks: u32) -> Self {
        Self { cluster: blocks, ..self }
    }
}
