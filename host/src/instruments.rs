//! The few kernels that checking and tuning measure with.
//!
//! They are PTX, not Rust, because they must be there when the feature `ops` is off and no kernel of ours is compiled,
//! and because a ceiling is the rate of one exact instruction.

mod peak;

pub use peak::Unit;

use crate::{Arguments, Buffer, Function, Launch, Module, Result, Stream, View};

/// The bytes that the comparison takes at once. What it compares must be a whole number of them.
pub(crate) const PACK: usize = 16;

#[derive(Debug)]
pub(crate) struct Probes {
    stream: Stream,
    differ: Function,
    hold: Function,
    found: Buffer<u32>,
    passed: Buffer<u64>,
}

impl Probes {
    pub(crate) fn new(stream: Stream) -> Result<Self> {
        let module = Module::load(stream.device(), include_str!("instruments/probes.ptx"))?;
        let (differ, hold) = (module.function("differ")?, module.function("hold")?);
        Ok(Self { differ, hold, found: stream.zeros(1)?, passed: stream.zeros(2)?, stream })
    }

    /// Whether both hold the same bytes.
    pub(crate) fn same(&mut self, a: View<'_, u8>, b: View<'_, u8>) -> Result<bool> {
        self.stream.fill_bytes(&mut self.found, 0)?;
        self.read(a, b)?;
        Ok(self.stream.download(&self.found)? == [0])
    }

    /// Queues reading all of both.
    pub(crate) fn read(&mut self, a: View<'_, u8>, b: View<'_, u8>) -> Result<()> {
        let (a, b) = (a.cast::<[u8; PACK]>()?, b.cast::<[u8; PACK]>()?);
        assert!(a.len() == b.len() && a.is_aligned_to(PACK) && b.is_aligned_to(PACK));
        let mut arguments = Arguments::new();
        arguments.pointer(a).pointer(b).value(a.len()).pointer_mut(&mut self.found);
        // SAFETY: the kernel reads that many packs of each, and its only write is atomic.
        unsafe { self.differ.launch(&self.stream, Launch::covering(a.len(), 1, 256), &arguments) }
    }

    /// Queues a wait of so many cycles.
    pub(crate) fn hold(&mut self, cycles: u64) -> Result<()> {
        let mut arguments = Arguments::new();
        arguments.value(cycles).pointer_mut(&mut self.passed);
        // SAFETY: one thread writes the buffer's two elements.
        unsafe { self.hold.launch(&self.stream, Launch::new(1, 1), &arguments) }
    }

    /// The multiprocessor's clock during the last [`hold`](Self::hold), unless the GPU's timer was too coarse to tell.
    pub(crate) fn megahertz(&self) -> Result<Option<f64>> {
        let passed = self.stream.download(&self.passed)?;
        Ok((passed[1] > 0).then(|| 1e3 * passed[0] as f64 / passed[1] as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_lasts_its_cycles_and_gives_a_clock() -> Result<()> {
        let mut probes = Probes::new(crate::Device::gpu_or_simulated()?.stream()?)?;
        probes.hold(100_000)?;
        assert!(probes.stream.download(&probes.passed)?[0] >= 100_000 && probes.megahertz()?.is_some());
        Ok(())
    }
}
