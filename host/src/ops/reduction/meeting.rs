//! The launch of a reduction of whole vectors, whose blocks meet once.

use crate::op::{BLOCKS, Variant};
use crate::runtime::Loan;
use crate::{Config, Device, Launch, Result, Stream};
use bytemuck::Pod;

/// Few enough blocks that folding their results costs nothing, each with several loads in flight.
pub(super) fn reduce_config(device: &Device) -> Config {
    Config::new("tuned", 512).with_items(4).with_grid(device.properties().multiprocessors * 8)
}

pub(super) fn reduce_variant(device: &Device) -> Variant {
    Variant::new(reduce_config(device)).with_blocks(BLOCKS, &[4]).with_grids(reduce_grids(device))
}

pub(super) fn reduce_grids(device: &Device) -> [Option<u32>; 4] {
    [2, 8, 32, 128].map(|each| Some(device.properties().multiprocessors * each))
}

/// What the blocks of a single-launch reduction need in order to meet.
pub(super) struct Meeting<T> {
    pub(super) shape: Launch,
    /// A slot for each block of `shape`.
    pub(super) partials: Loan<T>,
    /// A counter that is 0 between launches.
    pub(super) finished: Loan<u32>,
}

impl<T: Pod> Meeting<T> {
    pub(super) fn new(stream: &Stream, config: &Config, packs: usize) -> Result<Self> {
        let partials = stream.scratch(config.blocks(packs)?)?;
        Ok(Self { shape: config.launch(packs)?, partials, finished: stream.ticket_counters()? })
    }
}
