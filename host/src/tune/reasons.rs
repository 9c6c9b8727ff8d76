//! Saying why the winner won and the worst lost. Every clause rests on a figure in the report.

mod handicaps;

use super::{Candidate, Report, Status, Timing};
use handicaps::handicaps;

/// The candidates worth explaining.
pub(super) struct Contrasts<'a> {
    pub(super) best: &'a Candidate,
    /// The best of another variant, unless that is tied with the best or is the worst.
    pub(super) rival: Option<&'a Candidate>,
    /// The last, unless it is tied with the best.
    pub(super) worst: Option<&'a Candidate>,
}

impl Report {
    /// A few sentences on why the winner won and the worst lost; on the simulator, on what the counts show.
    pub fn reasons(&self) -> Vec<String> {
        let Some(Contrasts { best, rival, worst }) = self.contrasts() else { return Vec::new() };
        let Some(timing) = best.timing else { return self.reasons_without_timings(best, worst) };
        let mut reasons = vec![format!("The winner is {}. {}", name(best), self.headroom(timing))];
        reasons.extend(strengths(best));
        reasons.extend(self.standing(timing));
        for (role, loser) in [("The best of another variant", rival), ("The slowest", worst)] {
            let Some((loser, slower)) = loser.and_then(|loser| Some((loser, loser.timing?))) else { continue };
            let gap = longer(slower.median / timing.median);
            reasons.push(format!("{role}, {}, takes {gap}. {}", name(loser), self.causes(loser, best)));
        }
        reasons
    }

    pub(super) fn contrasts(&self) -> Option<Contrasts<'_>> {
        let ranked: Vec<_> = self.with_status(Status::Correct).collect();
        let (&best, rest) = ranked.split_first()?;
        let has_lost = |candidate: &&Candidate| candidate.timing.is_none_or(|timing| !timing.tied);
        let worst = rest.last().copied().filter(has_lost);
        let rival = rest.iter().copied().find(|other| other.config.variant != best.config.variant).filter(has_lost);
        Some(Contrasts { best, rival: rival.filter(|rival| worst.is_none_or(|w| w.config != rival.config)), worst })
    }

    fn reasons_without_timings(&self, best: &Candidate, worst: Option<&Candidate>) -> Vec<String> {
        if !self.device.simulated {
            return vec!["The sweep ended before anything was timed, so there is no winner.".into()];
        }
        let mut reasons = vec![format!(
            "The simulator has no timings, so there is no winner. By sectors of memory touched, and then by \
             instructions, the leanest shape is {}.",
            name(best)
        )];
        reasons.extend(strengths(best));
        reasons.extend(worst.map(|worst| format!("The last is {}. {}", name(worst), self.causes(worst, best))));
        reasons
    }

    /// How near the winner is to the device's ceiling.
    fn headroom(&self, timing: Timing) -> String {
        let Some(ceilings) = self.ceilings else { return String::new() };
        let (share, launch) = (ceilings.share(self.work, timing.median), ceilings.empty_launch_seconds / timing.median);
        let ceiling = if ceilings.is_memory_bound(self.work) {
            "memory bandwidth".to_owned()
        } else {
            format!("{} arithmetic rate", ceilings.unit)
        };
        let verdict = match share {
            1.05.. => ", which it can do only because a cache holds the data or work is avoided".to_owned(),
            0.9.. => ", so no shape could be much faster".to_owned(),
            _ if launch > 0.25 => {
                format!(": at this size an empty launch alone is {} of the time", percent(launch.min(1.0)))
            }
            _ => String::new(),
        };
        format!("It reaches {} of this GPU's measured {ceiling}{verdict}.", percent(share))
    }

    /// Who is tied with the winner, and what tuning gained.
    fn standing(&self, winner: Timing) -> Option<String> {
        let ties = match self.candidates.iter().skip(1).filter(|c| c.timing.is_some_and(|timing| timing.tied)).count() {
            0 => None,
            1 => Some("One other shape is tied with it.".to_owned()),
            ties => Some(format!("{ties} other shapes are tied with it.")),
        };
        let default = self.candidates.iter().position(|candidate| candidate.is_default).and_then(|place| {
            let (default, timing) = (&self.candidates[place], self.candidates[place].timing?);
            Some(match (place, timing.tied) {
                (0, _) => "The winner is the op's default.".to_owned(),
                (_, true) => "The op's default is tied, so tuning gains nothing here.".to_owned(),
                _ => format!("The op's default, {}, takes {}.", name(default), longer(timing.median / winner.median)),
            })
        });
        [ties, default].into_iter().flatten().reduce(|ties, default| format!("{ties} {default}"))
    }

    fn causes(&self, loser: &Candidate, best: &Candidate) -> String {
        const MOST: usize = 3;
        let found = handicaps(loser, best, self.device.multiprocessors);
        if found.is_empty() {
            return "Its occupancy, waves and counts show no clear cause.".into();
        }
        found[..found.len().min(MOST)].join(" ")
    }
}

/// What the best candidate does well.
fn strengths(best: &Candidate) -> Option<String> {
    let mut clauses = Vec::new();
    if let Some(footprint) = &best.footprint {
        clauses.extend(footprint.unit.is_tensor().then(|| "runs on the tensor cores".to_owned()));
        let (occupancy, waves) = (percent(footprint.occupancy), figure(footprint.waves));
        let plural = if waves == "1" { "" } else { "s" };
        clauses.push(format!("fills {occupancy} of the warp slots in {waves} wave{plural}"));
    }
    if let Some(counts) = best.counts {
        if let Some(loads) = counts.loads.filter(|loads| loads.waste() < 1.1) {
            clauses.push(match loads.is_in_tiles() {
                true => "loads whole tiles through the copy engine".to_owned(),
                false => format!("has coalesced loads of {} sectors a request", figure(loads.sectors_per_request)),
            });
        }
        clauses.extend(counts.bank_conflicts.filter(|&turns| turns < 1.05).map(|_| "has no bank conflicts".to_owned()));
        clauses.extend((counts.idle_lanes < 0.05).then(|| "leaves almost no lane idle".to_owned()));
    }
    let last = clauses.pop()?;
    Some(if clauses.is_empty() { format!("It {last}.") } else { format!("It {} and {last}.", clauses.join(", ")) })
}

fn name(candidate: &Candidate) -> String {
    format!("`{}`", candidate.config)
}

fn longer(ratio: f64) -> String {
    if ratio < 1.5 {
        format!("{}% longer", figure(100.0 * (ratio - 1.0)))
    } else {
        format!("{} times as long", figure(ratio))
    }
}

fn percent(share: f64) -> String {
    format!("{}%", figure(100.0 * share))
}

/// Two figures at the least, and no trailing zero: `0.06`, `1.5`, `4`, `993`.
fn figure(value: f64) -> String {
    let scale = 10f64.powi(i32::from(value < 10.0) + i32::from(value < 1.0) + i32::from(value < 0.01));
    ((value * scale).round() / scale).to_string()
}
