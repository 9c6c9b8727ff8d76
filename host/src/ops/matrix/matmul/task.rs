//! All that a plan depends on: the product, with no types or addresses, and the device.

use super::Precision;
use crate::op::DType;
use crate::{Capability, Device};
use warpsmith_device::product::Side;

/// A batch of products whose C is row-major and not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Task {
    pub dtype: DType,
    pub precision: Precision,
    /// A and B.
    pub sides: [Side; 2],
    pub k: usize,
    pub batches: usize,
    pub c_stride: usize,
    /// Whether every stored row of A, and of B, starts at a multiple of 16 bytes.
    pub aligned: [bool; 2],
    /// Whether the rows of C start and end so, and its old values are not wanted.
    pub plain_c: bool,
    pub machine: Machine,
    pub fusion: Option<Fusion>,
}

/// What the planner knows of an epilogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Fusion {
    /// The neighbouring sums that make one element.
    pub group: u32,
    /// The least width of a tile whose elements the copy engine can store.
    pub squares_in_box: u32,
    /// Whether its own main loops are for the task's type.
    pub has_twins: bool,
}

impl Task {
    /// M, N and K.
    pub fn sizes(&self) -> [usize; 3] {
        [self.sides[0].lines, self.sides[1].lines, self.k]
    }
}

/// What the planner knows of a device. Amounts of memory are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Machine {
    pub capability: Capability,
    pub multiprocessors: u32,
    pub shared_per_block: u32,
    pub shared_per_multiprocessor: u32,
    pub l2_cache: usize,
    /// What the memory moves in a multiprocessor's cycle.
    pub bandwidth: u32,
    /// How many times slower `f64` is than `f32`.
    pub f64_slowdown: u32,
}

impl Machine {
    pub fn of(device: &Device) -> Self {
        let properties = device.properties();
        let per_second = u64::from(properties.memory_clock_khz) * u64::from(properties.memory_bus_bits / 4);
        // A simulator has no clocks, so it gets an H100's share for each multiprocessor.
        let bandwidth = per_second.checked_div(properties.clock_khz.into()).filter(|&bytes| bytes > 0);
        Self {
            capability: crate::runtime::loadable(device.capability(), device.properties().driver_version),
            multiprocessors: properties.multiprocessors,
            shared_per_block: properties.max_shared_per_block as u32,
            shared_per_multiprocessor: properties.shared_per_multiprocessor as u32,
            l2_cache: properties.l2_cache,
            bandwidth: bandwidth.map_or(13 * properties.multiprocessors, |bytes| bytes as u32),
            f64_slowdown: properties.f64_slowdown,
        }
    }
}
