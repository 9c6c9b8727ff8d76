//! How a launch fills the device.

use super::Unit;
use crate::op::DType;
use crate::{Capability, Config, Dim3, LaunchRecord, Properties, Result};
use serde::{Deserialize, Serialize};
use std::fmt;

/// How a candidate's main kernel fills the device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Footprint {
    /// The kernel's name.
    pub kernel: String,
    /// The launches in one run, this one among them.
    pub launches: usize,
    /// The grid, in blocks.
    #[serde(with = "crate::config::axes")]
    pub grid: Dim3,
    /// Registers for each thread.
    pub registers: u32,
    /// Shared memory for each block, in bytes.
    pub shared: usize,
    /// Local memory for each thread, in bytes.
    pub local: usize,
    /// What does its arithmetic.
    pub unit: Unit,
    /// The blocks that a multiprocessor can hold at once.
    pub resident_blocks: u32,
    /// The share of the device's warp slots that the launch can fill.
    pub occupancy: f64,
    /// What keeps that share from being higher.
    pub limit: Limit,
    /// The grid, over the blocks that the whole device holds at once.
    pub waves: f64,
}

/// What limits a launch's occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// No further block fits in a multiprocessor's warp slots.
    Warps,
    /// A multiprocessor holds only so many blocks, however small.
    Blocks,
    /// The register file is full.
    Registers,
    /// Shared memory is full.
    SharedMemory,
    /// The grid has too few blocks to fill the device.
    Grid,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warps => "warp slots",
            Self::Blocks => "block slots",
            Self::Registers => "registers",
            Self::SharedMemory => "shared memory",
            Self::Grid => "grid",
        })
    }
}

impl Footprint {
    /// Describes the main one of a run's launches: the heaviest among those with the config's block.
    pub(super) fn of(run: &[LaunchRecord], config: &Config, dtype: DType, device: &Properties) -> Result<Option<Self>> {
        let weight = |launch: &&LaunchRecord| {
            (launch.block == config.block, launch.grid.count().saturating_mul(launch.function.registers().into()))
        };
        let Some(LaunchRecord { function, grid, block, shared, .. }) = run.iter().max_by_key(weight) else {
            return Ok(None);
        };
        let resident = function.resident_blocks(*block, *shared)?.max(1);
        let (warps, slots) = (block.count().div_ceil(32) as u32, device.threads_per_multiprocessor / 32);
        let waves = grid.count() as f64 / f64::from(resident * device.multiprocessors);
        let shared = shared + function.static_shared();
        // From Ampere on, the driver takes 1 KiB of each block's shared memory.
        let reserved = if device.capability >= Capability::SM_80 { 1024 } else { 0 };
        let limit = if waves < 1.0 {
            Limit::Grid
        } else if (resident + 1) * warps > slots {
            Limit::Warps
        } else if resident >= device.blocks_per_multiprocessor {
            Limit::Blocks
        } else if (resident as usize + 1) * (shared + reserved).next_multiple_of(128) > device.shared_per_multiprocessor
        {
            Limit::SharedMemory
        } else {
            Limit::Registers
        };
        Ok(Some(Self {
            kernel: function.name().to_owned(),
            launches: run.len(),
            grid: *grid,
            registers: function.registers(),
            shared,
            local: function.local_memory(),
            unit: Unit::of(function.ptx(), dtype),
            resident_blocks: resident,
            occupancy: f64::from(resident * warps) / f64::from(slots) * waves.min(1.0),
            limit,
            waves,
        }))
    }
}
