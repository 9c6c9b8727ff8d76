//! One kernel, checked and then counted or timed.

use super::{Figure, Part, Row};
use crate::op::{Case, DType, Expected, Input, Problem, Work};
use crate::{Counters, LaunchRecord, Result, Stream, ViewMut};

/// One device's turn at an experiment.
pub(super) struct Bench<'a> {
    pub(super) stream: &'a Stream,
    pub(super) trials: Vec<Trial>,
    pub(super) report: &'a mut dyn FnMut(Part),
}

impl Bench<'_> {
    pub(super) fn size<T>(&self, simulated: T, on_gpu: T) -> T {
        if self.stream.device().is_simulated() { simulated } else { on_gpu }
    }

    pub(super) fn random(&self, len: usize) -> Result<Input<f32>> {
        Problem::new(DType::F32, len).vector(self.stream, 1, len)
    }

    /// A trial of a kernel that fills `len` floats, of which number `i` should be `expected(i)`.
    pub(super) fn kernel(
        &mut self,
        label: impl ToString,
        (len, work): (usize, Work),
        launch: impl FnMut(&Stream, ViewMut<'_, f32>) -> Result<()> + Send + 'static,
        expected: impl Fn(usize) -> f32 + Send + Sync + 'static,
    ) -> Result<()> {
        const COMPARED: usize = 4096;
        let problem = Problem::new(DType::F32, len);
        let case = Case::new(self.stream, problem, (len, work), launch, move |i| Expected::Exactly(expected(i)))?;
        self.case(label, &mut case.with_sampling(COMPARED), self.stream)
    }

    /// A trial of `case` on `stream`, which may impose a config.
    pub(super) fn case(&mut self, label: impl ToString, case: &mut Case, stream: &Stream) -> Result<()> {
        let label = label.to_string();
        if let Some(mismatch) = case.check(stream)?.mismatch {
            (self.report)(Part::Wrong(format!("{label}: {mismatch}")));
        }
        let launch = stream.trace(|stream| case.run(stream))?.pop().expect("a trial launches a kernel");
        let (mut counts, mut seconds) = (Counters::default(), None);
        if stream.device().is_simulated() {
            stream.count(None, || case.run(stream))?.into_iter().for_each(|(_, launch)| counts += launch.total);
        } else {
            seconds = Some(case.time(stream)?.as_secs_f64());
        }
        self.trials.push(Trial { label, launch, work: case.work(), counts, seconds });
        Ok(())
    }
}

pub(super) struct Trial {
    pub(super) label: String,
    pub(super) launch: LaunchRecord,
    pub(super) work: Work,
    /// From the simulator, at a small size, so only their ratios carry over to a GPU.
    pub(super) counts: Counters,
    /// From the GPU.
    pub(super) seconds: Option<f64>,
}

impl Trial {
    /// Its label under `heading`, then `figures`, then its time if it has one.
    pub(super) fn row(&self, heading: &'static str, figures: impl IntoIterator<Item = (&'static str, Figure)>) -> Row {
        let time = self.seconds.map(|seconds| ("time", Figure::Seconds(seconds)));
        [(heading, Figure::label(&self.label))].into_iter().chain(figures).chain(time).collect()
    }

    /// As `row`, with the rate of its useful bytes last.
    pub(super) fn bandwidth_row<const N: usize>(
        &self,
        heading: &'static str,
        figures: [(&'static str, Figure); N],
    ) -> Row {
        let mut row = self.row(heading, figures);
        row.extend(self.seconds.map(|seconds| ("rate", Figure::Rate(self.work.bytes / seconds, "B"))));
        row
    }

    pub(super) fn sectors_per_load(&self) -> f64 {
        ratio(self.counts.global_loads.transactions, self.counts.global_loads.requests)
    }

    /// `2.00× the time` as `base`; with no times, the same of `count`, which counts `what`.
    pub(super) fn against(&self, base: &Self, what: &str, count: fn(&Counters) -> u64) -> String {
        let counted = || format!("{:.2}× the {what}", ratio(count(&self.counts), count(&base.counts)));
        self.time_against(base).unwrap_or_else(counted)
    }

    /// ` (2.00× the time)` as `base`, or nothing if there are no times.
    pub(super) fn aside(&self, base: &Self) -> String {
        self.time_against(base).map(|time| format!(" ({time})")).unwrap_or_default()
    }

    fn time_against(&self, base: &Self) -> Option<String> {
        Some(format!("{:.2}× the time", self.seconds? / base.seconds?))
    }
}

pub(super) fn ratio(count: u64, of: u64) -> f64 {
    count as f64 / of.max(1) as f64
}
