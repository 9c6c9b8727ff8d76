//! Finding the best launch shape for an op, and saying why.
//!
//! A [`Tuner`] checks each [`Config`] of an [`Op`], times those that are right, and returns a [`Report`]. It works on
//! inputs of its own, so it never touches yours. A [`Cache`] keeps the winners for [`Stream::with_winners`].
//!
//! ```
//! # #[cfg(feature = "ops")] {
//! use warpsmith::tune::Tuner;
//!
//! let device = warpsmith::Device::gpu_or_simulated()?;
//! let ops = warpsmith::built_in();
//! let add = ops.iter().find(|op| op.name() == "add").expect("it is built in");
//! let report = Tuner::new(add).size(4096).run(&device)?;
//! println!("{}", report.table());
//! // The simulator checks and counts, but only a GPU has timings.
//! assert_eq!(report.winner().is_some(), !device.is_simulated());
//! # }
//! # Ok::<(), warpsmith::Error>(())
//! ```
//!
//! [`Stream::with_winners`]: crate::Stream::with_winners

mod cache;
mod counts;
mod footprint;
mod page;
mod race;
mod ranking;
mod reasons;
mod report;
mod stopwatch;
mod sweep;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod units;
mod winner;

pub use crate::instruments::Unit;
pub use cache::{Cache, CacheError, Contents};
pub use counts::{Coalescing, Counts};
pub use footprint::{Footprint, Limit};
pub use race::Timing;
pub use report::{Candidate, Hardware, Report, Status};
pub use stopwatch::{Ceilings, Clocks};
pub use winner::Winner;

use crate::op::{DType, Op, Size};
use crate::{Config, Device, Result};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The options of a sweep.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuner<'a> {
    op: &'a Op,
    dtype: Option<DType>,
    size: Option<Size>,
    configs: Option<Vec<Config>>,
    skip: Vec<Config>,
    warm: bool,
    budget: Option<Duration>,
    timeout: Duration,
}

impl<'a> Tuner<'a> {
    /// How long one run may take on a GPU, unless [`timeout`](Self::timeout) says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

    /// A sweep of all that `op` lists, in its default type and at its usual size, with a cold L2 cache.
    pub fn new(op: &'a Op) -> Self {
        let timeout = Self::DEFAULT_TIMEOUT;
        Self { op, dtype: None, size: None, configs: None, skip: Vec::new(), warm: false, budget: None, timeout }
    }

    /// Sets the element type.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Sets the size.
    pub fn size(self, size: impl Into<Size>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    /// Tries these configs in place of the op's own list.
    pub fn configs(self, configs: impl IntoIterator<Item = Config>) -> Self {
        Self { configs: Some(configs.into_iter().collect()), ..self }
    }

    /// Never runs these, such as the [culprits](Report::culprit) of earlier sweeps.
    pub fn skip(mut self, configs: impl IntoIterator<Item = Config>) -> Self {
        self.skip.extend(configs);
        self
    }

    /// Whether each timed run finds the L2 cache as an identical run left it, instead of emptied.
    pub fn warm(self, warm: bool) -> Self {
        Self { warm, ..self }
    }

    /// Ends the sweep after about this long. One candidate is checked and timed however short it is.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Sets how long one run may take on a GPU before it is taken to hang.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sweeps. A candidate that is wrong, or that cannot run, is listed as such and the sweep goes on.
    ///
    /// One that faults or hangs ends it: the report then has the results so far, and names the
    /// [culprit](Report::culprit). A GPU is lost to the process after either, so sweep again in a new one, and
    /// [`skip`](Self::skip) the culprit.
    pub fn run(&self, device: &Device) -> Result<Report> {
        self.run_with_progress(device, |_| {})
    }

    /// As [`run`](Self::run), and tells `progress` of each step just before it is taken.
    pub fn run_with_progress(&self, device: &Device, mut progress: impl FnMut(Progress)) -> Result<Report> {
        sweep::run(self, device, &mut progress)
    }
}

/// The step that a sweep is about to take.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// What kind of step it is.
    pub stage: Stage,
    /// The candidate that it concerns, if it concerns one.
    pub config: Option<Config>,
    /// How many candidates are finished with, in the checks or in the timing.
    pub done: usize,
    /// Out of how many.
    pub total: usize,
}

/// A kind of step in a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stage {
    /// Making the inputs, or measuring the device's ceilings.
    Preparing,
    /// Running a candidate on a poisoned output.
    Running,
    /// Comparing that output with the reference.
    Checking,
    /// Taking one sample of a candidate's time.
    Timing,
    /// Running a few of a candidate's blocks on the simulator.
    Counting,
}

/// Stores a field as the text that `Display` writes and `FromStr` reads.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de};
    use std::fmt::Display;
    use std::str::FromStr;

    pub(super) fn serialize<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(value)
    }

    pub(super) fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}
