//! Simulated devices: making them, watching them, and making them fail.
//!
//! A simulated device keeps the driver's documented rules, and is unkind wherever those leave it a choice. Queued
//! work runs only when the host waits for it, in the legal order that best exposes a missing wait between streams.
//! Queued copies read and write pinned memory when they run. A kernel's fault is returned by every later call.
//!
//! Given an ordinal that is not a live simulated device's, the functions here do nothing and report nothing.

pub(crate) mod attributes;
pub(crate) mod capture;
pub(crate) mod context;
pub(crate) mod copy;
mod device;
pub(crate) mod event;
pub(crate) mod function;
mod generation;
mod handle;
pub(crate) mod launch;
pub(crate) mod memory;
pub(crate) mod module;
pub(crate) mod occupancy;
mod pinned;
mod queue;
pub(crate) mod route;
pub(crate) mod stream;
pub(crate) mod strided;
pub(crate) mod tensor_map;
pub(crate) mod texture;

pub use warpsmith_sim::{Counters, Location, Profile, SourceLine, Traffic};

use self::device::{Counting, Device};
use self::route::with_device;
use crate::code::Code;

/// What kind of device to simulate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whether to look for races, uninitialized reads and skipped barriers. Bounds and alignment are always checked.
    pub checks: bool,
    /// The warp instructions that a block may run before it is reported as never ending.
    pub step_limit: u64,
    /// The generation whose limits the device has. PTX for a later one is refused.
    pub compute_capability: (u32, u32),
    /// The number of multiprocessors that the device reports. Few keep the grids of persistent kernels small.
    pub multiprocessors: u32,
    /// The bytes of device memory. The host pays only for those that are used.
    pub memory: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            checks: true,
            step_limit: warpsmith_sim::Options::DEFAULT_STEP_LIMIT,
            compute_capability: (9, 0),
            multiprocessors: 4,
            memory: 16 << 30,
        }
    }
}

/// What has been created on a device and not yet destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Allocations of device memory.
    pub allocations: usize,
    /// The bytes in allocations, arrays and modules' variables.
    pub device_bytes: usize,
    /// Allocations of pinned host memory.
    pub pinned_allocations: usize,
    /// The bytes in those.
    pub pinned_bytes: usize,
    /// Loaded modules.
    pub modules: usize,
    /// Streams.
    pub streams: usize,
    /// Events.
    pub events: usize,
    /// CUDA arrays.
    pub arrays: usize,
    /// Texture objects.
    pub textures: usize,
    /// Graphs and executable graphs.
    pub graphs: usize,
}

/// Makes an independent device, and returns the ordinal for `cuDeviceGet`.
///
/// It needs no `cuInit`, and `cuDeviceGetCount` does not count it. It goes away, with all its memory, when its
/// primary context is last released.
pub fn register(options: Options) -> u32 {
    route::register(options)
}

/// Runs the device's queued work before `action`, so that a change applies only to work that is queued later.
fn when_idle<R: Default>(ordinal: u32, action: impl FnOnce(&mut Device) -> R) -> R {
    let settle = |device: &mut Device| {
        // A fault is kept, and the next call reports it.
        let _ = device.wait_for_all();
        action(device)
    };
    with_device(ordinal, settle).unwrap_or_default()
}

/// Changes [`Options::checks`] for later launches.
pub fn set_checks(ordinal: u32, checks: bool) {
    when_idle(ordinal, |device| device.options.checks = checks);
}

/// Counts what later launches do, until [`take_counters`].
///
/// With `sample_blocks`, each launch runs at most that many blocks. Its output is then incomplete, so checks are off.
pub fn start_counting(ordinal: u32, sample_blocks: Option<u32>) {
    when_idle(ordinal, |device| device.counting = Some(Counting { sample_blocks, launches: Vec::new() }));
}

/// Stops counting, and gives the kernel's name and counts for each launch since [`start_counting`].
pub fn take_counters(ordinal: u32) -> Vec<(String, Profile)> {
    when_idle(ordinal, |device| device.counting.take().map(|counting| counting.launches).unwrap_or_default())
}

/// Keeps what kernels print, until [`take_output`]. Otherwise it goes to stdout when the host waits.
pub fn capture_output(ordinal: u32) {
    when_idle(ordinal, |device| device.keeps_output = true);
}

/// Stops capturing, and gives what kernels have printed since [`capture_output`].
pub fn take_output(ordinal: u32) -> String {
    when_idle(ordinal, |device| {
        device.keeps_output = false;
        std::mem::take(&mut device.printed)
    })
}

/// Makes the `nth` call to the device from now fail with `code`. The next call is the first, and 0 cancels.
///
/// A code that is sticky on a GPU, such as 700 or 719, is so here. A call that destroys a resource still does that.
/// Getting and setting the current context are not counted.
pub fn fail_call(ordinal: u32, nth: u64, code: u32) {
    with_device(ordinal, |device| device.planned_failure = Some((device.calls.saturating_add(nth), Code(code))));
}

/// How many calls the device has had, as [`fail_call`] counts them.
pub fn calls_made(ordinal: u32) -> u64 {
    with_device(ordinal, |device| device.calls).unwrap_or_default()
}

/// What is alive on the device.
pub fn live_resources(ordinal: u32) -> Resources {
    with_device(ordinal, |device| device.resources()).unwrap_or_default()
}

/// The most device memory that was in use at once since the last call of this, in bytes.
pub fn take_peak_memory(ordinal: u32) -> usize {
    let take = |device: &mut Device| {
        let now = device.simulator.memory().allocated_bytes();
        std::mem::replace(&mut device.peak_memory, now).max(now)
    };
    with_device(ordinal, take).unwrap_or_default()
}
