//! What a launch is given, and what it gives back.

use crate::Profile;
use crate::exec::MAX_STACK_BYTES;

/// The shape and arguments of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) cluster: Option<[u32; 3]>,
    pub(crate) dynamic_shared_bytes: u32,
    pub(crate) parameters: &'a [u8],
}

impl<'a> Launch<'a> {
    /// `parameters` holds every argument, laid out as [`KernelInfo::parameters`](crate::KernelInfo) says.
    pub fn new(grid: [u32; 3], block: [u32; 3], parameters: &'a [u8]) -> Self {
        Self { grid, block, cluster: None, dynamic_shared_bytes: 0, parameters }
    }

    /// Sets the size of the kernel's `.extern .shared` array.
    pub fn dynamic_shared_bytes(self, bytes: u32) -> Self {
        Self { dynamic_shared_bytes: bytes, ..self }
    }

    /// Sets the blocks in a cluster, for a kernel that does not fix them itself.
    pub fn cluster(self, blocks: [u32; 3]) -> Self {
        Self { cluster: Some(blocks), ..self }
    }
}

/// How a launch is simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub(crate) checks: bool,
    pub(crate) counting: bool,
    pub(crate) step_limit: u64,
    pub(crate) stack_limit: u32,
    pub(crate) sampled_blocks: Option<u64>,
    pub(crate) multiprocessors: u32,
    pub(crate) threads: Option<usize>,
}

impl Options {
    /// The default for [`step_limit`](Self::step_limit): a few seconds' work.
    pub const DEFAULT_STEP_LIMIT: u64 = 200_000_000;

    /// Checks on, counting off, every block, four multiprocessors and all of the host's cores.
    pub const fn new() -> Self {
        Self {
            checks: true,
            counting: false,
            step_limit: Self::DEFAULT_STEP_LIMIT,
            stack_limit: MAX_STACK_BYTES,
            sampled_blocks: None,
            multiprocessors: 4,
            threads: None,
        }
    }

    /// Whether to look for races, uninitialized reads and skipped barriers.
    /// Bounds, alignment, deadlock and the step limit are always checked.
    pub const fn checks(self, on: bool) -> Self {
        Self { checks: on, ..self }
    }

    /// Whether to return a [`Profile`].
    pub const fn counting(self, on: bool) -> Self {
        Self { counting: on, ..self }
    }

    /// The warp instructions that a block may run before it is reported as never ending.
    pub const fn step_limit(self, warp_instructions: u64) -> Self {
        Self { step_limit: warp_instructions, ..self }
    }

    /// The stack for each thread of a kernel that recurses or calls through a pointer. The default is the most that a
    /// GPU gives, 512 KiB.
    pub const fn stack_limit(self, bytes: u32) -> Self {
        Self { stack_limit: if bytes < MAX_STACK_BYTES { bytes } else { MAX_STACK_BYTES }, ..self }
    }

    /// Runs at most this many blocks, spread evenly over the grid, so the output is incomplete.
    /// A kernel whose blocks may wait for each other gets the first blocks instead, and any more that those wait for.
    pub const fn sample_blocks(self, blocks: u64) -> Self {
        Self { sampled_blocks: Some(blocks), ..self }
    }

    /// The number that `%nsmid` reads, which also bounds how many blocks can wait for each other at once.
    pub const fn multiprocessors(self, count: u32) -> Self {
        Self { multiprocessors: if count == 0 { 1 } else { count }, ..self }
    }

    /// The most host threads to spread blocks over. With one, atomics happen in the same order on every run.
    pub const fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

/// What a finished launch leaves, besides its writes to memory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What the kernel printed, in block order.
    pub printed: String,
    /// The counts, if [`Options::counting`] asked for them.
    pub profile: Option<Profile>,
}
