//! What a device is, and its limits.

use super::{Dim3, raw};
use cust::device::DeviceAttribute as Attribute;
use cust::error::CudaResult;
use std::fmt;

/// A compute capability, such as 9.0. Later generations compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability {
    /// The generation.
    pub major: u32,
    /// The revision within it.
    pub minor: u32,
}

impl Capability {
    /// Turing, the oldest generation that the kernels serve.
    pub const SM_75: Self = Self { major: 7, minor: 5 };
    /// Ampere.
    pub const SM_80: Self = Self { major: 8, minor: 0 };
    /// Hopper.
    pub const SM_90: Self = Self { major: 9, minor: 0 };
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.major, self.minor)
    }
}

/// A device's name, sizes and limits. Amounts of memory are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name.
    pub name: String,
    /// The compute capability.
    pub capability: Capability,
    /// The newest CUDA that the driver supports, as 1000 × major + 10 × minor.
    pub driver_version: u32,
    /// Global memory.
    pub memory: usize,
    /// The L2 cache.
    pub l2_cache: usize,
    /// Constant memory for each module.
    pub constant_memory: usize,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The multiprocessors' peak clock, in kHz.
    pub clock_khz: u32,
    /// The memory's peak clock, in kHz.
    pub memory_clock_khz: u32,
    /// The width of the memory bus, in bits.
    pub memory_bus_bits: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The largest block, along each axis.
    pub max_block: Dim3,
    /// The largest grid, along each axis.
    pub max_grid: Dim3,
    /// The most shared memory for one block, static and dynamic together.
    pub max_shared_per_block: usize,
    /// The most threads that a multiprocessor holds at once.
    pub threads_per_multiprocessor: u32,
    /// The most blocks that a multiprocessor holds at once.
    pub blocks_per_multiprocessor: u32,
    /// The 32-bit registers of a multiprocessor.
    pub registers_per_multiprocessor: u32,
    /// The shared memory of a multiprocessor.
    pub shared_per_multiprocessor: usize,
    /// The widest 1D texture, in texels.
    pub max_texture_1d: [usize; 1],
    /// The largest 2D texture, in texels.
    pub max_texture_2d: [usize; 2],
    /// The largest 3D texture, in texels.
    pub max_texture_3d: [usize; 3],
    /// What the bytes in a 2D texture's row must be a multiple of.
    pub texture_pitch_alignment: usize,
    /// How many times slower `f64` arithmetic is than `f32`.
    pub f64_slowdown: u32,
}

impl Properties {
    /// Reads them from the device, whose context must be current.
    pub(super) fn read(device: cust::device::Device) -> CudaResult<Self> {
        let count = |attribute: Attribute| device.get_attribute(attribute).map(i32::unsigned_abs);
        let size = |attribute| count(attribute).map(|value| value as usize);
        let axes = |[x, y, z]: [Attribute; 3]| Ok(Dim3 { x: count(x)?, y: count(y)?, z: count(z)? });
        Ok(Self {
            name: device.name()?,
            capability: Capability {
                major: count(Attribute::ComputeCapabilityMajor)?,
                minor: count(Attribute::ComputeCapabilityMinor)?,
            },
            driver_version: raw::driver_version()?,
            memory: device.total_memory()?,
            l2_cache: size(Attribute::L2CacheSize)?,
            constant_memory: size(Attribute::TotalConstantMemory)?,
            multiprocessors: count(Attribute::MultiprocessorCount)?,
            clock_khz: count(Attribute::ClockRate)?,
            memory_clock_khz: count(Attribute::MemoryClockRate)?,
            memory_bus_bits: count(Attribute::GlobalMemoryBusWidth)?,
            max_threads_per_block: count(Attribute::MaxThreadsPerBlock)?,
            max_block: axes([Attribute::MaxBlockDimX, Attribute::MaxBlockDimY, Attribute::MaxBlockDimZ])?,
            max_grid: axes([Attribute::MaxGridDimX, Attribute::MaxGridDimY, Attribute::MaxGridDimZ])?,
            max_shared_per_block: raw::device_attribute(device, raw::MAX_SHARED_PER_BLOCK_OPTIN)? as usize,
            threads_per_multiprocessor: count(Attribute::MaxThreadsPerMultiprocessor)?,
            blocks_per_multiprocessor: raw::device_attribute(device, raw::MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            registers_per_multiprocessor: count(Attribute::MaxRegistersPerMultiprocessor)?,
            shared_per_multiprocessor: size(Attribute::MaxSharedMemoryPerMultiprocessor)?,
            max_texture_1d: [size(Attribute::MaximumTexture1DWidth)?],
            max_texture_2d: [
                size(Attribute::MaximumTexture2DLinearWidth)?,
                size(Attribute::MaximumTexture2DLinearHeight)?,
            ],
            max_texture_3d: [
                size(Attribute::MaximumTexture3DWidth)?,
                size(Attribute::MaximumTexture3DHeight)?,
                size(Attribute::MaximumTexture3DDepth)?,
            ],
            texture_pitch_alignment: size(Attribute::TexturePitchAlignment)?,
            f64_slowdown: count(Attribute::SingleToDoublePrecisionPerfRatio)?,
        })
    }
}
