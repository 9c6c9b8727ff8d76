//! Outputs that the host has judged right, kept on the device. One with the same bits needs no judging.

use super::Verdict;
use crate::instruments::Probes;
use crate::{Buffer, Device, Result, Stream, View};

/// Variants that add floats in different orders each have their own right output.
const MOST_KEPT: usize = 4;

pub(super) struct Accepted {
    /// Its own, so that a trace of the op's stream shows only the op.
    stream: Stream,
    probes: Probes,
    /// The newest first.
    outputs: Vec<(Buffer<u8>, Verdict)>,
}

impl Accepted {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let stream = device.stream()?;
        Ok(Self { probes: Probes::new(stream.clone())?, stream, outputs: Vec::new() })
    }

    /// The verdict on a kept output with these very bytes.
    pub(super) fn find(&mut self, output: View<'_, u8>) -> Result<Option<Verdict>> {
        for (kept, verdict) in &self.outputs {
            if self.probes.same(kept.view(), output)? {
                return Ok(Some(verdict.clone()));
            }
        }
        Ok(None)
    }

    /// Keeps a copy, if that leaves the op most of the free memory.
    pub(super) fn keep(&mut self, output: View<'_, u8>, verdict: Verdict) -> Result<()> {
        self.outputs.truncate(MOST_KEPT - 1);
        if output.len() <= self.stream.device().free_memory()? / 3 {
            let mut copy = self.stream.alloc(output.len())?;
            self.stream.copy(output, &mut copy)?;
            self.outputs.insert(0, (copy, verdict));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_changed_bit_anywhere_makes_an_output_unknown() -> Result<()> {
        let stream = Device::gpu_or_simulated()?.stream()?;
        let (right, verdict) = (crate::op::random::<u8>(1, 16 * 300), Verdict { max_error: 0.5, mismatch: None });
        let mut accepted = Accepted::new(stream.device())?;
        accepted.keep(stream.upload(&right)?.view(), verdict.clone())?;
        for place in [0, 7, 8, 4096, right.len() - 1] {
            let mut changed = right.clone();
            changed[place] ^= 0x80;
            assert_eq!(accepted.find(stream.upload(&changed)?.view())?, None, "byte {place}");
        }
        assert_eq!(accepted.find(stream.upload(&right)?.view())?, Some(verdict));
        Ok(())
    }
}
