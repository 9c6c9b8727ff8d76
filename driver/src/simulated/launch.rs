//! Launches: what the driver refuses at once, and what becomes a fault later.

use std::ffi::{c_uint, c_void};

use cust_raw::{CUfunction, CUhostFn, CUstream};
use warpsmith_sim::{Fault, FaultKind, KernelInfo, Launch};

use super::device::{Device, Work};
use super::function::Function;
use super::generation::{MAX_BLOCK, MAX_GRID, MAX_THREADS_PER_BLOCK};
use super::handle::{invalid, require};
use crate::api::{LaunchAttribute, LaunchConfig};
use crate::code::Code;
use crate::failure::Outcome;

/// The blocks in a cluster that every GPU with clusters allows, and that Hopper allows a kernel that opts in.
const PORTABLE_CLUSTER: u64 = 8;
const LARGEST_CLUSTER: u64 = 16;

struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    /// For a kernel that does not give its own.
    cluster: Option<[u32; 3]>,
}

fn volume(extent: [u32; 3]) -> u64 {
    extent.into_iter().fold(1, |volume, side| volume.saturating_mul(side.into()))
}

impl Shape {
    fn check(&self, function: &Function) -> Outcome {
        let Self { grid, block, dynamic_shared, cluster } = *self;
        let info = function.kernel.info();
        let within = |extent: [u32; 3], limit: [u32; 3]| (0..3).all(|axis| (1..=limit[axis]).contains(&extent[axis]));
        require!(within(grid, MAX_GRID), "the grid {grid:?} is not between 1 and {MAX_GRID:?}");
        require!(within(block, MAX_BLOCK), "the block {block:?} is not between 1 and {MAX_BLOCK:?}");
        let most = info.max_threads.min(MAX_THREADS_PER_BLOCK);
        require!(volume(block) <= most.into(), "the block {block:?} has over {most} threads");
        let required = info.required_block.unwrap_or(block);
        require!(block == required, "the kernel requires the block {required:?}, not {block:?}");
        let room = function.max_dynamic_shared;
        require!(
            dynamic_shared <= room,
            "{dynamic_shared} bytes of dynamic shared memory are over the kernel's {room}"
        );

        let cluster = cluster.or(info.required_cluster).unwrap_or([1; 3]);
        let largest = if function.allows_large_clusters { LARGEST_CLUSTER } else { PORTABLE_CLUSTER };
        if volume(cluster) > largest || (0..3).any(|axis| !grid[axis].is_multiple_of(cluster[axis])) {
            let why = format!("the grid {grid:?} cannot be divided into clusters of {cluster:?} blocks");
            return Err(Code::INVALID_CLUSTER_SIZE.because(why));
        }
        Ok(())
    }
}

/// Copies the arguments, as the driver does during the call.
///
/// # Safety
/// `pointers` is null, or has for each parameter a pointer that is null or leads to a value of its size.
unsafe fn pack(info: &KernelInfo, pointers: *mut *mut c_void) -> Outcome<Vec<u8>> {
    let mut packed = vec![0; info.parameter_bytes];
    for (index, parameter) in info.parameters.iter().enumerate() {
        // SAFETY: as the caller promises.
        unsafe {
            require!(!pointers.is_null() && !(*pointers.add(index)).is_null(), "argument {index} is missing");
            let slot = &mut packed[parameter.offset..][..parameter.size];
            copy_frozen(slot, (*pointers.add(index)).cast());
        }
    }
    Ok(packed)
}

/// Copies bytes of which some may be a struct's padding, and so uninitialised.
///
/// # Safety
/// `from` is readable for the length of `to`.
unsafe fn copy_frozen(to: &mut [u8], from: *const u8) {
    // SAFETY: the ranges are valid and distinct. The empty assembly might have written `to`, so the compiler must
    // treat whatever is there as initialised.
    unsafe {
        to.as_mut_ptr().copy_from_nonoverlapping(from, to.len());
        std::arch::asm!("/* {} */", in(reg) to.as_mut_ptr(), options(nostack, preserves_flags));
    }
}

/// The code that a GPU gives for the fault. Where a GPU would carry on with a wrong answer, it is a failed launch.
fn code_of(fault: &Fault) -> Code {
    match fault.kind {
        FaultKind::OutOfBounds => Code::ILLEGAL_ADDRESS,
        FaultKind::Misaligned => Code::MISALIGNED_ADDRESS,
        FaultKind::StepLimit => Code::LAUNCH_TIMEOUT,
        FaultKind::Assertion => Code::ASSERT,
        FaultKind::Unsupported => Code::ILLEGAL_INSTRUCTION,
        _ => Code::LAUNCH_FAILED,
    }
}

impl Device {
    fn launch_options(&self) -> warpsmith_sim::Options {
        let options = warpsmith_sim::Options::new()
            .checks(self.options.checks)
            .step_limit(self.options.step_limit)
            .stack_limit(self.stack_limit)
            .multiprocessors(self.options.multiprocessors)
            .counting(self.counting.is_some());
        let sample = self.counting.as_ref().and_then(|counting| counting.sample_blocks);
        sample.map_or(options, |blocks| options.sample_blocks(blocks.into()).checks(false))
    }

    /// `function` is a handle's address. It is looked up again, since a graph can outlive a module.
    fn run_kernel(&mut self, function: usize, shape: &Shape, parameters: &[u8]) -> Outcome {
        let unloaded = |_| Code::INVALID_PC.because("a queued launch uses a module that was unloaded");
        let kernel = &self.functions.get(std::ptr::without_provenance_mut(function)).map_err(unloaded)?.kernel;
        let launch = Launch::new(shape.grid, shape.block, parameters).dynamic_shared_bytes(shape.dynamic_shared);
        let launch = shape.cluster.into_iter().fold(launch, Launch::cluster);
        let options = self.launch_options();
        let outcome = self.simulator.launch(kernel, &launch, &options).map_err(|fault| {
            self.printed += &fault.printed;
            code_of(&fault).because(fault.to_string())
        })?;
        self.printed += &outcome.printed;
        if let Some((counting, profile)) = self.counting.as_mut().zip(outcome.profile) {
            counting.launches.push((kernel.info().name.clone(), profile));
        }
        Ok(())
    }
}

#[expect(clippy::too_many_arguments, reason = "the signature is NVIDIA's")]
pub(crate) unsafe fn kernel(
    device: &mut Device,
    handle: CUfunction,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    dynamic_shared: c_uint,
    stream: CUstream,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Outcome {
    let shape =
        Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], dynamic_shared, cluster: None };
    // SAFETY: the entry point's contract.
    unsafe { submit(device, handle, shape, stream, parameters, extra) }
}

pub(crate) unsafe fn configured(
    device: &mut Device,
    config: *const LaunchConfig,
    handle: CUfunction,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Outcome {
    // SAFETY: the entry point's contract.
    let config = unsafe { config.as_ref() }.ok_or_else(|| invalid("the launch's configuration is null"))?;
    let mut shape = Shape { grid: config.grid, block: config.block, dynamic_shared: config.shared, cluster: None };
    for index in 0..config.count as usize {
        // SAFETY: the entry point's contract.
        match unsafe { *config.attributes.add(index) } {
            LaunchAttribute { id: LaunchAttribute::CLUSTER, value: [x, y, z, ..], .. } => {
                require!(device.options.compute_capability.0 >= 9, "clusters need sm_90");
                shape.cluster = Some([x, y, z]);
            }
            // A kernel that may start early may also start late.
            LaunchAttribute { id: LaunchAttribute::EARLY_START, .. } => {}
            LaunchAttribute { id, .. } => {
                return Err(Code::NOT_SUPPORTED.because(format!("the simulator does not model launch attribute {id}")));
            }
        }
    }
    // SAFETY: the entry point's contract.
    unsafe { submit(device, handle, shape, config.stream, parameters, extra) }
}

unsafe fn submit(
    device: &mut Device,
    handle: CUfunction,
    shape: Shape,
    stream: CUstream,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Outcome {
    if !extra.is_null() {
        return Err(Code::NOT_SUPPORTED.because("the simulator takes arguments through `kernelParams`, not `extra`"));
    }
    let function = device.functions.get(handle)?;
    shape.check(function)?;
    // SAFETY: the entry point's contract.
    let parameters = unsafe { pack(function.kernel.info(), parameters) }?;
    let function = handle.addr();
    device.submit(stream, Work::new(move |device| device.run_kernel(function, &shape, &parameters)))
}

/// The function runs on the thread that waits for it. As on a GPU, it must make no driver call.
pub(crate) unsafe fn host_function(
    device: &mut Device,
    stream: CUstream,
    function: CUhostFn,
    data: *mut c_void,
) -> Outcome {
    let function = function.ok_or_else(|| invalid("the host function is null"))?;
    let data = data.expose_provenance();
    let call = move |_: &mut Device| {
        // SAFETY: the entry point's contract.
        unsafe { function(std::ptr::with_exposed_provenance_mut(data)) };
        Ok(())
    };
    device.submit(stream, Work::new(call))
}
