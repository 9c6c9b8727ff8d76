//! A kernel's attributes.

use std::ffi::{c_int, c_uint};

use cust_raw::CUfunction;
use warpsmith_sim::Kernel;

use super::device::Device;
use super::generation::DEFAULT_SHARED_PER_BLOCK;
use super::handle::{give, invalid, require};
use crate::failure::Outcome;

const MAX_DYNAMIC_SHARED: c_uint = 8;
const PREFERRED_CARVEOUT: c_uint = 9;
const NON_PORTABLE_CLUSTER_SIZE: c_uint = 14;

pub(super) struct Function {
    pub(super) kernel: Kernel,
    pub(super) max_dynamic_shared: u32,
    pub(super) allows_large_clusters: bool,
    /// The share of the L1 cache, in percent, that should be shared memory. It is a hint, so it is only kept.
    carveout: c_int,
}

impl Function {
    pub(super) fn new(kernel: Kernel) -> Self {
        let max_dynamic_shared = DEFAULT_SHARED_PER_BLOCK.saturating_sub(kernel.info().static_shared_bytes as u32);
        Self { kernel, max_dynamic_shared, allows_large_clusters: false, carveout: -1 }
    }
}

pub(crate) unsafe fn get_attribute(
    device: &mut Device,
    value: *mut c_int,
    attribute: c_uint,
    function: CUfunction,
) -> Outcome {
    let function = device.functions.get(function)?;
    let info = function.kernel.info();
    let (major, minor) = device.options.compute_capability;
    let found = match attribute {
        0 => info.max_threads,
        1 => info.static_shared_bytes as u32,
        3 => info.local_bytes as u32,
        4 => info.registers,
        // The architectures that the PTX and the machine code were compiled for.
        5 | 6 => major * 10 + minor,
        MAX_DYNAMIC_SHARED => function.max_dynamic_shared,
        PREFERRED_CARVEOUT => function.carveout.cast_unsigned(),
        11..=13 => info.required_cluster.map_or(0, |cluster| cluster[attribute as usize - 11]),
        NON_PORTABLE_CLUSTER_SIZE => function.allows_large_clusters.into(),
        // Constant memory, the cache mode and cluster scheduling, which are not tracked.
        2 | 7 | 10 | 15 => 0,
        _ => return Err(invalid(format!("{attribute} is not a function attribute"))),
    };
    // SAFETY: the entry point's contract.
    unsafe { give(value, || Ok(found.cast_signed())) }
}

pub(crate) fn set_attribute(device: &mut Device, function: CUfunction, attribute: c_uint, value: c_int) -> Outcome {
    let function = device.functions.get_mut(function)?;
    match attribute {
        MAX_DYNAMIC_SHARED => {
            let fixed = function.kernel.info().static_shared_bytes as u32;
            let room = device.generation.max_shared_per_block().saturating_sub(fixed);
            require!(
                value.cast_unsigned() <= room,
                "{value} bytes of dynamic shared memory are over the limit of {room}"
            );
            function.max_dynamic_shared = value.cast_unsigned();
        }
        PREFERRED_CARVEOUT => {
            require!((-1..=100).contains(&value), "a carveout of {value} is not a percentage");
            function.carveout = value;
        }
        NON_PORTABLE_CLUSTER_SIZE => function.allows_large_clusters = value != 0,
        _ => return Err(invalid(format!("the function attribute {attribute} cannot be set"))),
    }
    Ok(())
}
