//! What every thread of a launch can see, and nothing changes.

use std::collections::HashMap;
use std::ops::Range;

use super::{Row, Trouble};
use crate::checks::Timeline;
use crate::compile::Code;
use crate::memory::{Bytes, Heap};
use crate::module::LoadedKernel;
use crate::{Device, Fault, FaultKind, Launch, Location, Memory, Options, Texture};

const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_CLUSTER_BLOCKS: u64 = 16;

/// The parts of a device that kernels use.
#[derive(Debug, Default)]
pub struct Resources {
    pub memory: Memory,
    pub heap: Heap,
    pub timeline: Timeline,
    pub textures: HashMap<u64, Texture>,
    /// The address of the barrier that cooperative groups keep for the whole grid, once a kernel has needed it.
    pub grid_workspace: u64,
}

pub struct Grid<'a> {
    pub code: &'a Code,
    pub kernel: &'a LoadedKernel,
    pub device: &'a Resources,
    pub options: Options,
    /// In blocks.
    pub shape: [u32; 3],
    pub block_shape: [u32; 3],
    pub cluster_shape: [u32; 3],
    pub is_cluster_launch: bool,
    /// In one block.
    pub threads: usize,
    /// `%tid` of each warp, by axis.
    pub thread_indices: Vec<[Row<u32>; 3]>,
    pub parameters: Bytes,
    pub dynamic_shared: Range<u32>,
    /// The end of the addresses that shared memory uses.
    pub shared_end: usize,
}

fn volume(shape: [u32; 3]) -> u64 {
    shape.into_iter().fold(1, |product, extent| product.saturating_mul(extent.into()))
}

/// The coordinates of a linear index, with x varying fastest.
fn unflatten(index: u64, shape: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = shape.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

fn thread_indices([width, height, _]: [u32; 3], threads: usize) -> Vec<[Row<u32>; 3]> {
    let mut warps = vec![[[0; 32]; 3]; threads.div_ceil(32)];
    let (mut x, mut y, mut z) = (0, 0, 0);
    for thread in 0..threads {
        let [xs, ys, zs] = &mut warps[thread / 32];
        (xs[thread % 32], ys[thread % 32], zs[thread % 32]) = (x, y, z);
        (x, y, z) = match (x + 1 < width, y + 1 < height) {
            (true, _) => (x + 1, y, z),
            (false, true) => (0, y + 1, z),
            (false, false) => (0, 0, z + 1),
        };
    }
    warps
}

fn validate(kernel: &LoadedKernel, launch: &Launch, cluster: [u32; 3]) -> Result<(), String> {
    let (info, &Launch { grid, block, .. }) = (&kernel.info, launch);
    let fits = |shape: [u32; 3], most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&shape[axis]));
    let shared = info.static_shared_bytes + launch.dynamic_shared_bytes as usize;
    Err(if !fits(grid, MAX_GRID) {
        format!("the grid {grid:?} must be from [1, 1, 1] to {MAX_GRID:?}")
    } else if !fits(block, MAX_BLOCK) || volume(block) > info.max_threads.into() {
        format!("the block {block:?} must be within {MAX_BLOCK:?} and have 1 to {} threads", info.max_threads)
    } else if let Some(required) = info.required_block.filter(|&required| required != block) {
        format!("the block must be {required:?}, not {block:?}")
    } else if !(1..=MAX_CLUSTER_BLOCKS).contains(&volume(cluster)) || (0..3).any(|axis| grid[axis] % cluster[axis] != 0)
    {
        format!("the cluster {cluster:?} must have 1 to {MAX_CLUSTER_BLOCKS} blocks and divide the grid {grid:?}")
    } else if launch.cluster.is_some_and(|given| given != cluster) {
        format!("the cluster must be {cluster:?}")
    } else if shared > Device::MAX_SHARED_BYTES {
        format!("a block has at most {} bytes of shared memory, not {shared}", Device::MAX_SHARED_BYTES)
    } else if launch.parameters.len() < info.parameter_bytes {
        format!("its parameters take {} bytes, but {} were given", info.parameter_bytes, launch.parameters.len())
    } else {
        return Ok(());
    })
}

impl<'a> Grid<'a> {
    pub fn new(
        kernel: &'a LoadedKernel,
        device: &'a Resources,
        launch: &Launch,
        options: Options,
    ) -> Result<Self, Box<Fault>> {
        let cluster = kernel.info.required_cluster.or(launch.cluster);
        let cluster_shape = cluster.unwrap_or([1; 3]);
        validate(kernel, launch, cluster_shape).map_err(|detail| Fault::invalid_launch(&kernel.info.name, detail))?;
        let mut parameters = Bytes::default();
        parameters.reserve(kernel.info.parameter_bytes);
        parameters.as_mut_slice().copy_from_slice(&launch.parameters[..kernel.info.parameter_bytes]);
        let threads = volume(launch.block) as usize;
        let dynamic_shared = kernel.shared.dynamic_start..kernel.shared.dynamic_start + launch.dynamic_shared_bytes;
        let uses_shared = !dynamic_shared.is_empty() || !kernel.shared.variables.is_empty();
        Ok(Self {
            code: kernel.program.code(),
            kernel,
            device,
            options,
            shape: launch.grid,
            block_shape: launch.block,
            cluster_shape,
            is_cluster_launch: cluster.is_some(),
            threads,
            thread_indices: thread_indices(launch.block, threads),
            parameters,
            shared_end: if uses_shared { dynamic_shared.end.next_multiple_of(4) as usize } else { 0 },
            dynamic_shared,
        })
    }

    /// In one block.
    pub fn warps(&self) -> usize {
        self.thread_indices.len()
    }

    pub fn blocks(&self) -> u64 {
        volume(self.shape)
    }

    pub fn blocks_in_cluster(&self) -> usize {
        volume(self.cluster_shape) as usize
    }

    /// The grid's shape, in clusters.
    pub fn clusters(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.shape[axis] / self.cluster_shape[axis])
    }

    pub fn block_index(&self, cluster: u64, rank: usize) -> [u32; 3] {
        let (cluster, within) = (unflatten(cluster, self.clusters()), unflatten(rank as u64, self.cluster_shape));
        [0, 1, 2].map(|axis| cluster[axis] * self.cluster_shape[axis] + within[axis])
    }

    /// A thread's coordinates, as messages give them.
    pub fn describe_thread(&self, thread: usize) -> String {
        let [x, y, z] = unflatten(thread as u64, self.block_shape);
        format!("thread ({x}, {y}, {z})")
    }

    pub fn fault(&self, trouble: Trouble, cluster: u64) -> Box<Fault> {
        let Trouble { kind, detail, rank, thread, address, sites } = trouble;
        let location = sites.into_iter().map(|site| self.code.locate(site)).reduce(|inner, caller| Location {
            source: [inner.source, caller.source].concat(),
            ptx_line: inner.ptx_line,
        });
        let (block, thread) = (self.block_index(cluster, rank), unflatten(thread as u64, self.block_shape));
        let kernel = self.kernel.info.name.clone();
        Box::new(Fault { kind, detail, kernel, block, thread, address, location, printed: String::new() })
    }
}

impl Fault {
    pub(crate) fn invalid_launch(kernel: &str, detail: String) -> Box<Self> {
        Box::new(Self {
            kind: FaultKind::InvalidLaunch,
            detail,
            kernel: kernel.into(),
            block: [0; 3],
            thread: [0; 3],
            address: None,
            location: None,
            printed: String::new(),
        })
    }
}
