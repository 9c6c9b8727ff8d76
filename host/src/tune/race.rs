//! Sampling candidates in turn until the fastest are known, and what their samples say.

use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// The samples that every contender gets, time allowing, and the most that any gets.
const LEAST_ROUNDS: usize = 15;
const MOST_ROUNDS: usize = 200;
/// Past the least rounds, sampling ends once every contender's median is this certain, or they have run this long.
const PRECISION: f64 = 0.001;
const ENOUGH_SECONDS: f64 = 2.0;
/// Medians this close are tied however steady their samples: another process moves them by as much.
const TIE: f64 = 0.005;
/// A run this long is not worth repeating if it has clearly lost.
const SLOW_SECONDS: f64 = 0.02;

/// What a candidate's samples say. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timing {
    /// The median.
    pub median: f64,
    /// The shortest.
    pub fastest: f64,
    /// The range of the middle half, as a share of the median.
    pub spread: f64,
    /// How many were taken. A clear loser gets few.
    pub samples: usize,
    /// Whether it is the winner, or cannot be told from the winner.
    pub tied: bool,
}

impl Timing {
    fn of(samples: &[f64]) -> Option<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let fastest = *sorted.first()?;
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| quantile(&sorted, share));
        Some(Self { median, fastest, spread: (upper - lower) / median, samples: sorted.len(), tied: false })
    }

    /// Half of a 95% interval for the median, in seconds: the notch of a box plot.
    fn uncertainty(&self) -> f64 {
        1.58 * self.spread * self.median / (self.samples as f64).sqrt()
    }

    fn is_within(&self, share: f64, leader: &Self) -> bool {
        self.median - leader.median <= (share * leader.median).max(self.uncertainty() + leader.uncertainty())
    }

    /// Disturbances only add time, so the early tests ask that even the fastest sample has lost.
    fn has_lost_to(&self, leader: &Self) -> bool {
        match self.samples {
            ..3 => self.fastest > SLOW_SECONDS.max(2.0 * leader.median),
            3..LEAST_ROUNDS => self.fastest > 1.1 * leader.median,
            _ => !self.is_within(3.0 * TIE, leader),
        }
    }
}

pub(super) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

pub(super) struct Race {
    samples: Vec<Vec<f64>>,
    contenders: Vec<usize>,
}

impl Race {
    pub(super) fn new(entrants: usize) -> Self {
        Self { samples: vec![Vec::new(); entrants], contenders: (0..entrants).collect() }
    }

    /// Runs rounds of one sample for each contender. `sample` gets the entrant, and how many have dropped out.
    pub(super) fn run<E>(
        &mut self,
        mut deadline: Option<Instant>,
        mut sample: impl FnMut(usize, usize) -> Result<f64, E>,
    ) -> Result<(), E> {
        for round in 1..=MOST_ROUNDS {
            // A new order each round, so that neither drift nor a hot neighbour favours anyone.
            let order = crate::op::random::<u32>(round as u64, self.samples.len());
            self.contenders.sort_by_key(|&entrant| order[entrant]);
            for &entrant in &self.contenders {
                if round > 1 && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Ok(());
                }
                let seconds = sample(entrant, self.samples.len() - self.contenders.len())?;
                self.samples[entrant].push(seconds.max(1e-9));
            }
            let timings = self.timings();
            let Some(leader) = leader(&timings) else { break };
            self.contenders.retain(|&entrant| timings[entrant].is_some_and(|timing| !timing.has_lost_to(&leader)));
            if round == 1 {
                // Slow losers may have used up the budget. The others get a tenth of their time, to be ranked soundly.
                let losers = (0..timings.len()).filter(|entrant| !self.contenders.contains(entrant));
                let grace = Duration::from_secs_f64(losers.map(|loser| self.samples[loser][0]).sum::<f64>() / 10.0);
                deadline = deadline.map(|deadline| deadline.max(Instant::now() + grace));
            }
            let left = || self.contenders.iter().filter_map(|&entrant| timings[entrant]);
            let precise = left().all(|timing| timing.uncertainty() <= PRECISION * timing.median);
            let spent: f64 = left().map(|timing| timing.median * timing.samples as f64).sum();
            if round >= LEAST_ROUNDS && (precise || spent >= ENOUGH_SECONDS) {
                break;
            }
        }
        Ok(())
    }

    /// Each entrant's timing, if it has a sample.
    pub(super) fn timings(&self) -> Vec<Option<Timing>> {
        let mut timings: Vec<_> = self.samples.iter().map(|samples| Timing::of(samples)).collect();
        if let Some(leader) = leader(&timings) {
            for (entrant, timing) in timings.iter_mut().enumerate() {
                let Some(timing) = timing else { continue };
                // A few scattered samples have a wide interval, which must not tie one that has dropped out.
                timing.tied = timing.median <= leader.median
                    || (self.contenders.contains(&entrant) && timing.is_within(TIE, &leader));
            }
        }
        timings
    }
}

fn leader(timings: &[Option<Timing>]) -> Option<Timing> {
    timings.iter().flatten().copied().min_by(|a, b| a.median.total_cmp(&b.median))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Races entrants whose true times are `times`, each sample scaled by `disturbance(its number)`.
    fn race(times: &[f64], deadline: Option<Instant>, disturbance: impl Fn(usize) -> f64) -> Vec<Timing> {
        let (mut race, mut taken) = (Race::new(times.len()), 0);
        let finished = race.run(deadline, |entrant, _| {
            taken += 1;
            Ok::<_, ()>(times[entrant] * disturbance(taken))
        });
        finished.map(|()| race.timings().into_iter().flatten().collect()).unwrap()
    }

    #[test]
    fn clear_losers_drop_out_early_and_close_ones_are_tied() {
        let noise = crate::op::random::<f64>(7, 2000);
        let timings = race(&[1.0e-3, 1.002e-3, 1.03e-3, 1.5e-3, 0.1], None, |sample| 1.0 + 0.002 * noise[sample]);
        assert_eq!(timings.iter().map(|timing| timing.tied).collect::<Vec<_>>(), [true, true, false, false, false]);
        assert_eq!([timings[2].samples, timings[3].samples, timings[4].samples], [LEAST_ROUNDS, 3, 1]);
    }

    #[test]
    fn a_drifting_clock_does_not_favour_whoever_goes_first() {
        let timings = race(&[1.02e-3, 1.02e-3, 1.02e-3, 1.0e-3], None, |sample| 1.0 + 0.001 * sample.min(60) as f64);
        assert!(timings[..3].iter().all(|timing| timing.median > timings[3].median), "{timings:?}");
    }

    #[test]
    fn one_disturbed_sample_does_not_cost_the_fastest_its_win() {
        for disturbed in 1..=6 {
            let timings = race(&[1.0e-3, 1.05e-3], None, |sample| if sample == disturbed { 10.0 } else { 1.0 });
            assert_eq!((timings[0].median, timings[0].tied, timings[1].tied), (1.0e-3, true, false));
        }
    }

    #[test]
    fn past_the_deadline_everyone_still_gets_one_sample() {
        let timings = race(&[1.0e-3, 2.0e-3], Some(Instant::now()), |_| 1.0);
        assert_eq!([timings[0].samples, timings[1].samples], [1, 1]);
    }

    #[test]
    fn a_slow_loser_that_spends_the_budget_does_not_leave_the_winner_one_sample() {
        let timings = race(&[1.0e-3, 600.0], Some(Instant::now()), |_| 1.0);
        assert_eq!([timings[0].samples, timings[1].samples], [LEAST_ROUNDS, 1]);
    }

    #[test]
    fn the_spread_is_the_range_of_the_middle_half() {
        let timing = Timing::of(&[5.0, 1.0, 4.0, 100.0, 3.0]).unwrap();
        assert_eq!((timing.median, timing.fastest, timing.spread), (4.0, 1.0, 0.5));
    }
}
