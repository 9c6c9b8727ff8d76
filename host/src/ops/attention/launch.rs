//! Attention's three kernels.

use crate::op::{DType, Scalar};
use crate::ops::KERNELS;
use crate::ops::arrays::{Input, Output};
use crate::{Arguments, Capability, Config, Device, Launch, Result, Stream, TensorMap};
use half::{bf16, f16};
use warpsmith_device::tensor::typed::Half;
use warpsmith_kernels::attention::{Shape, ampere, hopper, plain};

/// The variants that the device has, the fastest first. The Hopper kernel's block follows from the head size.
pub(super) fn configs(device: &Device) -> Vec<Config> {
    let capability = crate::runtime::loadable(device.capability(), device.properties().driver_version);
    let all = [
        (capability == Capability::SM_90, Config::new("hopper", hopper::threads(8))),
        (capability >= Capability::SM_80, Config::new("ampere", ampere::THREADS)),
        (true, Config::new("plain", 32 * plain::WARPS)),
    ];
    all.into_iter().filter_map(|(runs, config)| runs.then_some(config)).collect()
}

/// The inputs must have the shape and suit a tensor map, and the result be packed and aligned.
pub(super) fn launch(
    stream: &Stream,
    config: &Config,
    given: ([Input<'_>; 3], Shape),
    result: Output<'_>,
) -> Result<()> {
    if !configs(stream.device()).contains(&Config { grid: None, ..config.clone() }) {
        return Err(config.unsupported());
    }
    match (result.dtype(), result.shape()[3]) {
        (DType::Bf16, 128) => launch_as::<bf16, 8, 8, 8, 4>(stream, config, given, result),
        (DType::Bf16, _) => launch_as::<bf16, 4, 12, 8, 2>(stream, config, given, result),
        (_, 128) => launch_as::<f16, 8, 8, 8, 4>(stream, config, given, result),
        _ => launch_as::<f16, 4, 12, 8, 2>(stream, config, given, result),
    }
}

/// With the kernels' own generic arguments.
fn launch_as<T: Half + Scalar, const HEAD: usize, const QUERIES: usize, const KEYS: usize, const COLUMNS: usize>(
    stream: &Stream,
    config: &Config,
    (inputs, shape): ([Input<'_>; 3], Shape),
    result: Output<'_>,
) -> Result<()> {
    let (mut arguments, is_hopper) = (Arguments::new(), config.variant == "hopper");
    for (input, squares) in inputs.into_iter().zip([QUERIES, KEYS, KEYS]) {
        if is_hopper {
            TensorMap::add_tiles::<T::Format>(&mut arguments, input, 16 * squares as u32, 4);
        } else {
            arguments.pointer(input.span()?);
        }
    }
    arguments.pointer_mut(result.into_bytes()?).value(shape);
    if !is_hopper {
        arguments.value(inputs.map(|input| [0, 1, 2].map(|axis| input.layout().strides[axis])));
    }
    // Hopper's blocks stay, and load one tile's queries while they finish another's.
    let resident = stream.device().properties().multiprocessors;
    let (kernel, blocks, threads, shared) = match &*config.variant {
        "hopper" => (
            hopper::attention_hopper::<T, HEAD, QUERIES, KEYS>().untyped(),
            shape.tiles(16 * QUERIES as u32).min(resident),
            hopper::threads(QUERIES),
            hopper::shared_bytes::<HEAD, QUERIES, KEYS>(),
        ),
        "ampere" => (
            ampere::attention_ampere::<T, HEAD>().untyped(),
            shape.tiles(ampere::SIDE),
            ampere::THREADS,
            ampere::shared_bytes::<HEAD>(),
        ),
        _ => (plain::attention_plain::<T, COLUMNS>().untyped(), shape.tiles(plain::WARPS), 32 * plain::WARPS, 0),
    };
    let launch = Launch::new(blocks.min(config.grid.unwrap_or(u32::MAX).max(1)), threads).shared(shared as usize);
    // SAFETY: the launch is the kernel's own, and the caller has checked the arrays.
    unsafe { KERNELS.function(stream.device(), kernel)?.launch(stream, launch, &arguments) }
}
