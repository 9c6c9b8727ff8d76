//! What a sweep found.

use super::winner::Key;
use super::{Ceilings, Clocks, Counts, Footprint, Timing, Tuner, as_text, page, ranking};
use crate::op::{DType, Problem, Size, Work};
use crate::{Config, Device};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

/// What a sweep found. It prints as a summary, and serde can carry it from one process to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The op's name.
    pub op: String,
    /// The element type.
    #[serde(with = "as_text")]
    pub dtype: DType,
    /// The size.
    #[serde(with = "as_text")]
    pub size: Size,
    /// What it ran on.
    pub device: Hardware,
    /// Whether timed runs found the L2 cache warm.
    pub warm: bool,
    /// What one run must do.
    pub work: Work,
    /// The device's best rates, if anything was timed.
    pub ceilings: Option<Ceilings>,
    /// The device's clock, if anything was timed.
    pub clocks: Option<Clocks>,
    /// How long the sweep took.
    pub seconds: f64,
    /// Every candidate, the right ones first: the fastest first on a GPU, and on the simulator by their counts.
    pub candidates: Vec<Candidate>,
    /// What the op asks the cache for, unless it never asks.
    pub(super) key: Option<Key>,
    /// A fingerprint of each module that ran.
    pub(super) ptx: BTreeSet<String>,
}

/// A device and its driver, as far as they decide which shape wins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hardware {
    /// The product's name.
    pub name: String,
    /// The generation that ops chose their kernels for, such as `sm_90`.
    pub arch: String,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The driver's CUDA version, and its own where the system tells it.
    pub driver: String,
    /// Whether it is the simulator.
    pub simulated: bool,
}

impl Hardware {
    pub(super) fn of(device: &Device) -> Self {
        let (properties, simulated) = (device.properties(), device.is_simulated());
        let mut driver = format!("CUDA {}.{}", properties.driver_version / 1000, properties.driver_version % 1000 / 10);
        if !simulated && let Ok(release) = std::fs::read_to_string("/sys/module/nvidia/version") {
            driver += &format!(" ({})", release.trim());
        }
        let (name, arch) = (properties.name.clone(), device.capability().to_string());
        Self { name, arch, multiprocessors: properties.multiprocessors, driver, simulated }
    }
}

/// One config, and all that is known of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The variant and the shape.
    pub config: Config,
    /// Whether the op takes this config when it has not been tuned.
    pub is_default: bool,
    /// What came of checking it.
    pub status: Status,
    /// Why it is wrong, cannot run, faulted or timed out.
    pub reason: Option<String>,
    /// The largest absolute error of a right output.
    pub max_error: Option<f64>,
    /// Its time, if it is right and ran on a GPU.
    pub timing: Option<Timing>,
    /// How it fills the device, if it ran.
    pub footprint: Option<Footprint>,
    /// The simulator's counts. After a sweep on a GPU, only those that the reasons speak of have them.
    pub counts: Option<Counts>,
}

impl Candidate {
    pub(super) fn new(is_default: bool, config: Config, status: Status) -> Self {
        Self { config, is_default, status, reason: None, max_error: None, timing: None, footprint: None, counts: None }
    }
}

/// What came of checking a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Its output matched the reference.
    Correct,
    /// Its output did not.
    Wrong,
    /// It made the device fault.
    Faulted,
    /// It did not end in time.
    TimedOut,
    /// The device or the kernel cannot run it.
    Unsupported,
    /// It was on the list to skip.
    Skipped,
    /// The sweep ended before its turn.
    Untried,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Correct => "correct",
            Self::Wrong => "wrong",
            Self::Faulted => "faulted",
            Self::TimedOut => "timed out",
            Self::Unsupported => "cannot run",
            Self::Skipped => "skipped",
            Self::Untried => "not tried",
        })
    }
}

impl Report {
    pub(super) fn new(tuner: &Tuner<'_>, problem: Problem, device: &Device, work: Work) -> Self {
        Self {
            op: tuner.op.name().to_owned(),
            dtype: problem.dtype,
            size: problem.size,
            device: Hardware::of(device),
            warm: tuner.warm,
            work,
            ceilings: None,
            clocks: None,
            seconds: 0.0,
            candidates: Vec::new(),
            key: None,
            ptx: BTreeSet::new(),
        }
    }

    /// The fastest right candidate. The simulator has no timings, and so no winner.
    pub fn winner(&self) -> Option<&Candidate> {
        self.candidates.first().filter(|candidate| candidate.timing.is_some())
    }

    /// The candidate whose fault or hang ended the sweep early.
    pub fn culprit(&self) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| matches!(candidate.status, Status::Faulted | Status::TimedOut))
    }

    /// The candidates with this status, in rank order.
    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(move |candidate| candidate.status == status)
    }

    /// The share of the nearer of the device's ceilings that a timed `candidate` reaches.
    pub fn share_of_ceiling(&self, candidate: &Candidate) -> Option<f64> {
        Some(self.ceilings?.share(self.work, candidate.timing?.median))
    }

    /// What `warpsmith tune` prints: every right shape in a ranked table, the others, and the [reasons](Self::reasons).
    /// The [warnings](Self::warnings) are left for another stream.
    pub fn table(&self) -> String {
        ranking::text(self)
    }

    /// What `warpsmith tune --report` writes: one page with the table, the reasons, the warnings and charts.
    pub fn html(&self) -> String {
        page::render(self)
    }

    /// What should make a reader doubt the ranking.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(Clocks { highest_megahertz, lowest_megahertz }) = self.clocks.filter(Clocks::dropped) {
            warnings.push(format!(
                "the GPU's clock dropped from {highest_megahertz:.0} to {lowest_megahertz:.0} MHz, as it does at its \
                 power or heat limit; the samples were interleaved, so trust the order more than the times"
            ));
        }
        match self.winner().and_then(|winner| winner.timing) {
            Some(Timing { samples: samples @ ..5, .. }) => {
                warnings
                    .push(format!("the budget left the winner only {samples} of the 5 samples that a median needs"));
            }
            Some(Timing { spread, .. }) if spread > 0.1 => {
                warnings.push(format!("the winner's times spread by {:.0}%; is the GPU shared?", 100.0 * spread));
            }
            _ => {}
        }
        if let untried @ 1.. = self.with_status(Status::Untried).count() {
            warnings.push(format!("the sweep ended early, with {untried} of {} shapes untried", self.candidates.len()));
        }
        if self.key.is_none() && self.with_status(Status::Correct).count() > 1 {
            warnings.push(format!("{} never calls `Stream::configured`, so every shape ran the same way", self.op));
        }
        warnings
    }

    pub(super) fn rank(&mut self) {
        let cost = |candidate: &Candidate| match (candidate.timing, candidate.counts) {
            (Some(timing), _) => [timing.median, 0.0],
            (None, Some(counts)) => [counts.sectors, counts.instructions],
            (None, None) => [f64::INFINITY; 2],
        };
        self.candidates.sort_by(|a, b| {
            let ([a_first, a_second], [b_first, b_second]) = (cost(a), cost(b));
            a.status.cmp(&b.status).then(a_first.total_cmp(&b_first)).then(a_second.total_cmp(&b_second))
        });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        let (right, all) = (self.with_status(Status::Correct).count(), self.candidates.len());
        write!(
            f,
            "{} {} {} on {}: {right} of {all} shapes are right",
            self.op, self.dtype, self.size, self.device.name
        )?;
        for Candidate { config, timing, .. } in self.candidates.iter().take(SHOWN) {
            let Some(Timing { median, spread, .. }) = *timing else { break };
            write!(f, "\n{:>10.2?} ±{:4.1}%  {config}", Duration::from_secs_f64(median), 100.0 * spread)?;
        }
        for Candidate { config, status, reason, .. } in &self.candidates {
            reason.iter().try_for_each(|reason| write!(f, "\n{status}: {config}: {reason}"))?;
        }
        self.reasons().iter().try_for_each(|reason| write!(f, "\n{reason}"))?;
        self.warnings().iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}
