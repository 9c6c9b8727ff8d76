//! Opening a simulated device, and asking it what a GPU cannot tell.

use super::{Capability, Device, Stream};
use crate::Result;
use crate::error::supported;
use warpsmith_driver::simulated;

pub use simulated::{Counters, Location, Profile, SourceLine, Traffic};

/// Options for a simulated device. Each one opened is independent, so a fault on one spares the others.
#[derive(Clone, Debug, Default)]
pub struct Simulator {
    options: simulated::Options,
}

impl Simulator {
    /// A small Hopper GPU with every check on.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to look for races, reads of uninitialised memory and the like. Kernels run faster without.
    pub fn checks(mut self, checks: bool) -> Self {
        self.options.checks = checks;
        self
    }

    /// The steps after which a kernel is reported as never ending.
    pub fn step_limit(mut self, steps: u64) -> Self {
        self.options.step_limit = steps;
        self
    }

    /// The generation whose limits it has and whose PTX it accepts.
    pub fn capability(mut self, capability: Capability) -> Self {
        self.options.compute_capability = (capability.major, capability.minor);
        self
    }

    /// The number of multiprocessors that it reports.
    pub fn multiprocessors(mut self, count: u32) -> Self {
        self.options.multiprocessors = count;
        self
    }

    /// Its global memory, in bytes.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.options.memory = bytes;
        self
    }

    /// Makes the device.
    pub fn open(self) -> Result<Device> {
        Device::attach(simulated::register(self.options), true)
    }
}

impl Stream {
    /// Runs `work` on a simulated device, and gives the name and the profile of each kernel that it launched.
    ///
    /// With `sample`, only that many blocks of each launch run, so the results in memory are incomplete.
    pub fn count(&self, sample: Option<u32>, work: impl FnOnce() -> Result<()>) -> Result<Vec<(String, Profile)>> {
        let ordinal = self.simulated_ordinal("count a kernel's accesses")?;
        self.synchronize()?;
        simulated::start_counting(ordinal, sample);
        let outcome = work().and_then(|()| self.synchronize());
        let counters = simulated::take_counters(ordinal);
        outcome.map(|()| counters)
    }

    /// Runs `work` on a simulated device, and gives what its kernels printed instead of writing it to stdout.
    pub fn capture_output(&self, work: impl FnOnce() -> Result<()>) -> Result<String> {
        let ordinal = self.simulated_ordinal("capture what a kernel prints")?;
        self.synchronize()?;
        simulated::capture_output(ordinal);
        let outcome = work().and_then(|()| self.synchronize());
        let output = simulated::take_output(ordinal);
        outcome.map(|()| output)
    }

    fn simulated_ordinal(&self, purpose: &str) -> Result<u32> {
        supported!(self.device().is_simulated(), "only a simulated device can {purpose}");
        Ok(self.device().ordinal())
    }
}
