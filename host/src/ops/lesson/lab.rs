//! Where a lesson runs its experiments and reports them.

use super::trial::{Bench, Trial};
use super::{Part, Row};
use crate::op::Op;
use crate::{Error, Result, Simulator, Stream};

pub(super) struct Lab<'a> {
    pub(super) stream: &'a Stream,
    report: &'a mut dyn FnMut(Part),
}

impl<'a> Lab<'a> {
    pub(super) fn new(stream: &'a Stream, report: &'a mut dyn FnMut(Part)) -> Self {
        Self { stream, report }
    }

    pub(super) fn has_gpu(&self) -> bool {
        !self.stream.device().is_simulated()
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        (self.report)(Part::Text(text.into()));
    }

    pub(super) fn table(&mut self, rows: impl IntoIterator<Item = Row>) {
        (self.report)(Part::Table(rows.into_iter().collect()));
    }

    /// Reports `what` as wrong unless `actual` is `expected`, and tells whether it is.
    pub(super) fn check(&mut self, what: &str, actual: &[f32], expected: impl Fn(usize) -> f32) -> bool {
        let wrong = (0..actual.len()).find(|&i| actual[i] != expected(i));
        if let Some(i) = wrong {
            (self.report)(Part::Wrong(format!("{what}: element {i} is {}, not {}", actual[i], expected(i))));
        }
        wrong.is_none()
    }

    /// Runs `experiment` small on a simulated device, for its counts, and then large on the GPU, if there is one.
    pub(super) fn compare(&mut self, experiment: impl Fn(&mut Bench<'_>) -> Result<()>) -> Result<Vec<Trial>> {
        if !self.has_gpu() {
            return self.run(self.stream, &experiment);
        }
        let counted = self.run(&Simulator::new().open()?.stream()?, &experiment)?;
        let timed = self.run(self.stream, &experiment)?;
        Ok(timed.into_iter().zip(counted).map(|(timed, counted)| Trial { counts: counted.counts, ..timed }).collect())
    }

    fn run(&mut self, stream: &Stream, experiment: &dyn Fn(&mut Bench<'_>) -> Result<()>) -> Result<Vec<Trial>> {
        let mut bench = Bench { stream, trials: Vec::new(), report: self.report };
        experiment(&mut bench)?;
        Ok(bench.trials)
    }
}

pub(super) fn built_in(name: &str) -> Result<Op> {
    let op = crate::built_in().into_iter().find(|op| op.name() == name);
    op.ok_or_else(|| Error::Unsupported(format!("this lesson needs the op `{name}`")))
}
