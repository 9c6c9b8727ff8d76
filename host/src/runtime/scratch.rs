//! What a stream keeps for its ops, so that an op sets nothing up after its first call.

use super::resource::Resource;
use super::{Buffer, Loan, Stream};
use crate::Result;
use std::sync::{Arc, OnceLock};

#[derive(Debug, Default)]
pub(super) struct Scratch {
    counters: OnceLock<Buffer<u32>>,
    /// Stands for the arrays that a framework lends to this stream.
    pub(super) confined: OnceLock<Arc<Resource>>,
    /// Idle textures of any type, oldest first.
    #[cfg(feature = "texture")]
    pub(super) textures: std::sync::Mutex<Vec<Box<dyn std::any::Any + Send>>>,
}

impl Scratch {
    /// With counters that `origin` zeroes now, so that the graph need not at every replay.
    pub(super) fn for_capture(origin: &Stream) -> Result<Self> {
        let scratch = Self::default();
        let _ = scratch.counters.set(origin.zeros(Stream::TICKET_COUNTERS)?);
        Ok(scratch)
    }
}

impl Stream {
    pub(crate) const TICKET_COUNTERS: usize = 1 << 14;

    /// Counters for `take_ticket`. Every kernel finds them 0 and must leave them 0.
    pub(crate) fn ticket_counters(&self) -> Result<Loan<u32>> {
        if self.is_captured_by_its_owner()? {
            // That graph may be replayed on any stream, beside this one's later work.
            let mut counters = self.scratch(Self::TICKET_COUNTERS)?;
            return self.fill_bytes(&mut *counters, 0).map(|()| counters);
        }
        let counters = &self.shared.scratch.counters;
        if counters.get().is_none() {
            // If another thread wins the race, its counters serve as well.
            let _ = counters.set(self.zeros(Self::TICKET_COUNTERS)?);
        }
        // Only this stream ever sees them, and the stream runs one kernel at a time, so sharing them is exclusive use.
        let Buffer { resource, address, len, .. } = counters.get().expect("set above");
        Ok(Loan::from(Buffer::<u32>::from_parts(resource.clone(), *address, *len)).of(*len))
    }
}
