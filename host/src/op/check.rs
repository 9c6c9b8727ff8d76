//! Checking every variant of an op at awkward sizes.

use super::{Op, Problem, Variant};
use crate::{Config, Error, Result, Stream};
use std::collections::BTreeMap;

/// How much of an op's launch space a check covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// Each variant's default shape on every problem, its other shapes in turn, and each number of items once more at
    /// the largest awkward size. This runs every kernel.
    Quick,
    /// Every shape on every problem, and the defaults at the op's usual size too.
    Thorough,
}

/// One run of a check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// What was computed.
    pub problem: Problem,
    /// How.
    pub config: Config,
    /// What came of it.
    pub outcome: Outcome,
}

/// What came of one run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// The output was right, with this largest absolute error.
    Passed(f64),
    /// The output was wrong in this way.
    Wrong(String),
    /// It did not run: the device or the kernel cannot, for this reason.
    Skipped(String),
}

impl Op {
    /// Runs every variant in every type, size and storage against the reference, and tells `report` of each run.
    ///
    /// A wrong result is reported and the check goes on. A fault ends it, with the culprit added to the error's log.
    pub fn check(&self, stream: &Stream, depth: Depth, mut report: impl FnMut(Checked)) -> Result<()> {
        let mut turn = 0;
        for &dtype in &self.dtypes {
            let variants = self.variants(stream.device(), dtype);
            for size in &self.awkward {
                for &storage in &self.storages {
                    turn += 1;
                    let every_kernel = Some(size) == self.awkward.last();
                    let configs = variants.iter().flat_map(|variant| match depth {
                        Depth::Quick => some_configs(variant, turn, every_kernel),
                        Depth::Thorough => variant.configs(),
                    });
                    self.check_problem(stream, Problem { dtype, size: *size, storage }, configs, &mut report)?;
                }
            }
            if depth == Depth::Thorough {
                let defaults = variants.iter().map(|variant| variant.default_config().clone());
                self.check_problem(
                    stream,
                    Problem { dtype, ..self.usual_problem(stream.device()) },
                    defaults,
                    &mut report,
                )?;
            }
        }
        Ok(())
    }

    /// A quick [`check`](Self::check) for a test.
    ///
    /// # Panics
    /// At a fault or a wrong result, or if some variant could not run at all in some type.
    #[track_caller]
    pub fn assert_correct(&self, stream: &Stream) {
        // For each type and variant: why it was skipped, unless it has passed.
        let (mut unchecked, mut wrong) = (BTreeMap::new(), Vec::new());
        let finished = self.check(stream, Depth::Quick, |Checked { problem, config, outcome }| {
            let kind = format!("{} as `{}`", problem.dtype, config.variant);
            match outcome {
                Outcome::Passed(_) => drop(unchecked.insert(kind, None)),
                Outcome::Wrong(mismatch) => wrong.push(format!("{problem} ({config}): {mismatch}")),
                Outcome::Skipped(reason) => _ = unchecked.entry(kind).or_insert(Some(reason)),
            }
        });
        if let Err(error) = finished {
            panic!("{} failed: {error}", self.name);
        }
        assert!(
            wrong.is_empty(),
            "{} is wrong in {} runs:\n{}",
            self.name,
            wrong.len(),
            wrong[..wrong.len().min(8)].join("\n")
        );
        assert!(!unchecked.is_empty(), "{} has nothing to run", self.name);
        if let Some((kind, Some(reason))) = unchecked.iter().find(|(_, reason)| reason.is_some()) {
            panic!("every run of {} was skipped for {kind}: {reason}", self.name);
        }
    }

    fn check_problem(
        &self,
        stream: &Stream,
        problem: Problem,
        configs: impl Iterator<Item = Config>,
        report: &mut impl FnMut(Checked),
    ) -> Result<()> {
        let mut case = self.case(stream, problem)?;
        for config in configs {
            let outcome = match case.check(&stream.with_config(config.clone())) {
                Ok(verdict) => verdict.mismatch.map_or(Outcome::Passed(verdict.max_error), Outcome::Wrong),
                Err(Error::Unsupported(reason)) => Outcome::Skipped(reason),
                Err(Error::Fault(mut fault)) => {
                    let culprit = format!("while checking {} on {problem} ({config})", self.name);
                    fault.log = Some(fault.log.map_or_else(|| culprit.clone(), |log| format!("{log}\n{culprit}")));
                    return Err(Error::Fault(fault));
                }
                Err(error) => return Err(error),
            };
            report(Checked { problem, config, outcome });
        }
        Ok(())
    }
}

/// The default, one other config chosen by `turn`, and if asked one for each number of items.
fn some_configs(variant: &Variant, turn: usize, every_kernel: bool) -> Vec<Config> {
    let all = variant.configs();
    // A prime step visits configs far apart in the list, and all of them in the end.
    let mut chosen = vec![all[0].clone(), all[turn * 101 % all.len()].clone()];
    chosen.dedup();
    // Where a variant has only a few shapes, each is likely to be a kernel of its own.
    let few = all.len() <= 4;
    for config in all.into_iter().filter(|_| every_kernel) {
        if !chosen.contains(&config) && (few || chosen.iter().all(|other| other.items != config.items)) {
            chosen.push(config);
        }
    }
    chosen
}
