//! The limits that differ between generations of GPU, from the CUDA programming guide's table of them.

const KIB: u32 = 1024;

/// What a compute capability fixes.
#[derive(Clone, Copy)]
pub(super) struct Generation {
    pub(super) threads_per_multiprocessor: u32,
    pub(super) blocks_per_multiprocessor: u32,
    pub(super) shared_per_multiprocessor: u32,
    /// Shared memory that the system takes from each block.
    pub(super) reserved_shared: u32,
    /// Shared memory is handed out in multiples of this.
    pub(super) shared_granule: u32,
    /// How many times slower f64 is than f32.
    pub(super) f64_ratio: u32,
}

pub(super) const WARP: u32 = 32;
pub(super) const MAX_THREADS_PER_BLOCK: u32 = 1024;
pub(super) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(super) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub(super) const REGISTERS_PER_MULTIPROCESSOR: u32 = 64 * KIB;
/// Shared memory for a block whose kernel has not opted in to more.
pub(super) const DEFAULT_SHARED_PER_BLOCK: u32 = 48 * KIB;
pub(super) const CONSTANT_MEMORY: u32 = 64 * KIB;
pub(super) const MAX_PITCH: u32 = i32::MAX as u32;
pub(super) const TEXTURE_ALIGNMENT: u32 = 512;
pub(super) const TEXTURE_PITCH_ALIGNMENT: u32 = 32;
pub(super) const MAX_TEXTURE_1D: u32 = 131_072;
pub(super) const MAX_TEXTURE_2D: [u32; 2] = [131_072, 65_536];
pub(super) const MAX_TEXTURE_3D: u32 = 16_384;
pub(super) const MAX_TEXTURE_LINEAR: u32 = 1 << 28;
pub(super) const MAX_TEXTURE_PITCHED: [u32; 2] = [131_072, 65_000];
pub(super) const MAX_TEXTURE_PITCH: u32 = 2_097_120;

impl Generation {
    /// A capability that NVIDIA never shipped gets the limits of the nearest one below it, and Turing's at least.
    pub(super) fn of(capability: (u32, u32)) -> Self {
        let (threads, blocks, shared_kib, f64_ratio) = match capability {
            (..=7, _) => (1024, 16, 64, 32),
            (8, ..=5) => (2048, 32, 164, 2),
            (8, 6) => (1536, 16, 100, 64),
            (8, 7 | 8) => (1536, 16, 164, 64),
            (8, _) => (1536, 24, 100, 64),
            (9 | 10, _) => (2048, 32, 228, 2),
            (11, _) => (1536, 24, 228, 64),
            (12.., _) => (1536, 24, 100, 64),
        };
        let since_ampere = capability.0 >= 8;
        Self {
            threads_per_multiprocessor: threads,
            blocks_per_multiprocessor: blocks,
            shared_per_multiprocessor: shared_kib * KIB,
            reserved_shared: if since_ampere { KIB } else { 0 },
            shared_granule: if since_ampere { 128 } else { 256 },
            f64_ratio,
        }
    }

    /// Shared memory for a block whose kernel has opted in to all there is.
    pub(super) fn max_shared_per_block(self) -> u32 {
        self.shared_per_multiprocessor - self.reserved_shared
    }
}
