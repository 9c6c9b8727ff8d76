//! The order of a sweep: check every candidate, time the right ones, and count the ones to be explained.

use super::counts::Double;
use super::race::Race;
use super::stopwatch::{Stop, Stopwatch, wait};
use super::winner::{Key, fingerprint};
use super::{Candidate, Counts, Footprint, Progress, Report, Stage, Status, Tuner};
use crate::config::Policy;
use crate::error::require;
use crate::op::{Case, Problem};
use crate::{Config, Device, Error, Result, Stream};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

struct Sweep<'a> {
    tuner: &'a Tuner<'a>,
    progress: &'a mut dyn FnMut(Progress),
    deadline: Option<Instant>,
    problem: Problem,
    stream: Stream,
    case: Case,
    stopwatch: Option<Stopwatch>,
    report: Report,
}

pub(super) fn run(tuner: &Tuner<'_>, device: &Device, progress: &mut dyn FnMut(Progress)) -> Result<Report> {
    let start = Instant::now();
    progress(Progress { stage: Stage::Preparing, config: None, done: 0, total: 0 });
    let usual = tuner.op.usual_problem(device);
    let problem = Problem::new(tuner.dtype.unwrap_or(usual.dtype), tuner.size.unwrap_or(usual.size));
    require!(!problem.size.as_slice().contains(&0), "there is nothing to tune at size {}: it is empty", problem.size);
    let stream = device.stream()?;
    let case = tuner.op.case(&stream, problem)?;
    let report = Report::new(tuner, problem, device, case.work());
    let deadline = tuner.budget.and_then(|budget| start.checked_add(budget));
    let mut sweep = Sweep { tuner, progress, deadline, problem, stream, case, stopwatch: None, report };

    sweep.list_candidates()?;
    sweep.check_all();
    if sweep.report.culprit().is_none() && !device.is_simulated() {
        sweep.time_all()?;
    }
    sweep.report.rank();
    if sweep.report.culprit().is_none() && !device.is_simulated() {
        sweep.count_notable();
    }
    let report = Report { seconds: start.elapsed().as_secs_f64(), ..sweep.report.clone() };
    if report.with_status(Status::TimedOut).next().is_some() {
        // Dropping the memory or the stream would wait for the kernel that hangs.
        std::mem::forget(sweep);
    }
    Ok(report)
}

impl Sweep<'_> {
    fn list_candidates(&mut self) -> Result<()> {
        let default = self.ask_the_op()?;
        let configs = self.tuner.configs.clone().unwrap_or_else(|| {
            let variants = self.tuner.op.variants(self.stream.device(), self.problem.dtype);
            let mut listed: Vec<_> = variants.iter().flat_map(|v| v.configs().into_iter().enumerate()).collect();
            // Bit-reversed places put the defaults first and spread the rest, so a short budget samples them all.
            listed.sort_by_key(|(place, _)| place.reverse_bits());
            default.iter().cloned().chain(listed.into_iter().map(|(_, config)| config)).collect()
        });
        for config in configs {
            if self.report.candidates.iter().all(|candidate| candidate.config != config) {
                let status = if self.tuner.skip.contains(&config) { Status::Skipped } else { Status::Untried };
                self.report.candidates.push(Candidate::new(Some(&config) == default.as_ref(), config, status));
            }
        }
        require!(!self.report.candidates.is_empty(), "{} has no launch shape to try on this device", self.report.op);
        Ok(())
    }

    /// Learns the key under which the op looks for a winner, and gives the config that it takes when there is none.
    fn ask_the_op(&mut self) -> Result<Option<Config>> {
        let asked = Arc::new(OnceLock::new());
        self.case.prepare(&self.stream)?;
        match self.case.run(&self.stream.with_policy(Policy::Ask(asked.clone()))) {
            Ok(()) | Err(Error::Unsupported(_)) => {}
            Err(error) => return Err(error),
        }
        let Some((op, dtype, size, default)) = asked.get().cloned() else { return Ok(None) };
        self.report.key = Some(Key { op, dtype, size });
        Ok(Some(default))
    }

    fn check_all(&mut self) {
        let (total, mut deadline) = (self.report.candidates.len(), None);
        for index in 0..total {
            if self.report.candidates[index].status == Status::Skipped {
                continue;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break;
            }
            if let Err(stop) = self.check(index) {
                self.blame(index, stop);
            }
            match self.report.candidates[index].status {
                Status::Faulted | Status::TimedOut => break,
                Status::Correct if deadline.is_none() => deadline = self.checking_deadline(),
                _ => {}
            }
        }
    }

    /// On a GPU the checks get half of the time that is left, and the timing the other half.
    fn checking_deadline(&self) -> Option<Instant> {
        let (now, parts) = (Instant::now(), if self.stream.device().is_simulated() { 1 } else { 2 });
        self.deadline.map(|deadline| now + deadline.saturating_duration_since(now) / parts)
    }

    fn check(&mut self, index: usize) -> Result<(), Stop> {
        let (config, total) = (self.report.candidates[index].config.clone(), self.report.candidates.len());
        let step = |stage| Progress { stage, config: Some(config.clone()), done: index, total };
        let (stream, mut counts) = (self.stream.with_config(config.clone()), None);

        (self.progress)(step(Stage::Running));
        self.case.prepare(&self.stream)?;
        let launches = stream.trace(|stream| {
            if !stream.device().is_simulated() {
                return self.case.run(stream);
            }
            counts = Counts::of(&stream.count(None, || self.case.run(stream))?);
            Ok(())
        })?;
        wait(&stream.record()?, self.tuner.timeout)?;

        (self.progress)(step(Stage::Checking));
        let verdict = self.case.judge(&stream)?;
        self.report.ptx.extend(launches.iter().map(|launch| fingerprint(launch.function.ptx())));
        let candidate = &mut self.report.candidates[index];
        candidate.footprint = Footprint::of(&launches, &config, self.problem.dtype, stream.device().properties())?;
        if verdict.mismatch.is_some() {
            (candidate.status, candidate.reason) = (Status::Wrong, verdict.mismatch);
        } else {
            (candidate.status, candidate.counts) = (Status::Correct, counts);
            candidate.max_error = Some(verdict.max_error);
        }
        Ok(())
    }

    fn blame(&mut self, index: usize, stop: Stop) {
        let (status, reason) = match stop {
            Stop::Hang => (Status::TimedOut, format!("it was still running after {:?}", self.tuner.timeout)),
            Stop::Error(error @ Error::Fault(_)) => (Status::Faulted, error.to_string()),
            Stop::Error(error) => (Status::Unsupported, error.to_string()),
        };
        let candidate = &mut self.report.candidates[index];
        (candidate.status, candidate.reason, candidate.timing) = (status, Some(reason), None);
    }

    fn time_all(&mut self) -> Result<()> {
        let candidates = &mut self.report.candidates;
        let entrants: Vec<_> = (0..candidates.len()).filter(|&i| candidates[i].status == Status::Correct).collect();
        let units = entrants.iter().filter_map(|&index| Some(candidates[index].footprint.as_ref()?.unit));
        let Some(unit) = units.max() else { return Ok(()) };

        (self.progress)(Progress { stage: Stage::Preparing, config: None, done: 0, total: entrants.len() });
        let stopwatch = self.stopwatch.insert(Stopwatch::new(&self.stream)?);
        self.report.ceilings = Some(stopwatch.ceilings(unit)?);

        let mut race = Race::new(entrants.len());
        let finished = race.run(self.deadline, |entrant, done| {
            let Candidate { config, footprint, .. } = &candidates[entrants[entrant]];
            let (stream, total) = (self.stream.with_config(config.clone()), entrants.len());
            (self.progress)(Progress { stage: Stage::Timing, config: Some(config.clone()), done, total });
            let launches = footprint.as_ref().map_or(1, |footprint| footprint.launches);
            let sample = stopwatch.sample((self.tuner.warm, launches, self.tuner.timeout), || self.case.run(&stream));
            sample.map_err(|stop| (entrants[entrant], stop))
        });
        entrants.iter().zip(race.timings()).for_each(|(&index, timing)| candidates[index].timing = timing);
        self.report.clocks = stopwatch.clocks();
        match finished {
            Ok(()) => {}
            Err((index, stop @ (Stop::Hang | Stop::Error(Error::Fault(_))))) => self.blame(index, stop),
            Err((_, Stop::Error(error))) => return Err(error),
        }
        Ok(())
    }

    /// Counts the candidates that the reasons speak of. One that the simulator cannot run goes without counts.
    fn count_notable(&mut self) {
        let Some(contrasts) = self.report.contrasts() else { return };
        let notable = [Some(contrasts.best), contrasts.worst, contrasts.rival];
        let configs: Vec<_> = notable.into_iter().flatten().map(|candidate| candidate.config.clone()).collect();
        let mut double = None;
        for (done, config) in configs.iter().enumerate() {
            let (stage, total) = (Stage::Counting, configs.len());
            (self.progress)(Progress { stage, config: Some(config.clone()), done, total });
            double = double.or_else(|| Double::new(self.tuner.op, self.problem, self.stream.device()).ok());
            let Some(Ok(counts)) = double.as_mut().map(|double| double.count(config)) else {
                // A fault stays with a device, so the next candidate gets a new one.
                double = None;
                continue;
            };
            self.report.candidates.iter_mut().filter(|c| c.config == *config).for_each(|c| c.counts = counts);
        }
    }
}
