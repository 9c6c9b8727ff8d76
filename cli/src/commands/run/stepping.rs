//! Running a simulation with a progress bar.

use indicatif::ProgressBar;
use warpsmith::Stream;

use crate::console;
use crate::error::Result;

/// Cell updates or pairs between two moves of the bar: about a tenth of a second's worth.
const GPU_BATCH: usize = 1 << 37;
const SIMULATED_BATCH: usize = 1 << 22;
/// The least work that a step counts as, since it takes a launch however small it is.
const LEAST_WORK: usize = 1 << 24;

pub struct Stepping {
    bar: ProgressBar,
    batch: usize,
}

impl Stepping {
    /// For `steps` in all, each of so many cell updates or pairs. A batch is a whole number of `multiple` steps.
    pub fn new(stream: &Stream, steps: usize, work: usize, multiple: usize) -> Self {
        let simulated = stream.device().is_simulated();
        let batch = if simulated { SIMULATED_BATCH / work.max(1 << 12) } else { GPU_BATCH / work.max(LEAST_WORK) };
        Self { bar: console::progress(steps).with_message("steps"), batch: batch.max(1).next_multiple_of(multiple) }
    }

    /// Takes some of the steps, through an `advance` that queues as many as it is told.
    pub fn take(
        &self,
        stream: &Stream,
        steps: usize,
        mut advance: impl FnMut(usize) -> warpsmith::Result<()>,
    ) -> Result<()> {
        for done in (0..steps).step_by(self.batch) {
            let batch = self.batch.min(steps - done);
            advance(batch)?;
            stream.synchronize()?;
            self.bar.inc(batch as u64);
        }
        Ok(())
    }
}
