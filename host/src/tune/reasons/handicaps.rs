//! The ways in which one candidate's figures are worse than another's.

use super::{figure, percent};
use crate::tune::{Candidate, Counts, Footprint, Limit};

/// Differences smaller than this factor are not worth a sentence.
const NOTABLE: f64 = 1.2;
/// A multiprocessor that must start blocks this often is kept waiting for them.
const BLOCK_START_SECONDS: f64 = 150e-9;

/// The factor by which a figure is worse, and a sentence that says so.
type Handicap = (f64, String);

/// A sentence for each way in which `loser` is notably worse than `best`, the largest factor first.
pub(super) fn handicaps(loser: &Candidate, best: &Candidate, multiprocessors: u32) -> Vec<String> {
    let mut found = Vec::new();
    if let Some((ours, theirs)) = loser.footprint.as_ref().zip(best.footprint.as_ref()) {
        found.extend([occupancy(ours, theirs, multiprocessors), tail(ours, theirs)]);
        found.extend(kernel(ours, theirs));
        if let Some((slow, fast)) = loser.timing.zip(best.timing) {
            found.extend(block_starts(
                ours,
                theirs,
                slow.median * f64::from(multiprocessors),
                slow.median / fast.median,
            ));
        }
    }
    if let Some((ours, theirs)) = loser.counts.zip(best.counts) {
        found.extend(accesses(ours, theirs));
        found.extend(totals(ours, theirs));
    }
    found.retain(|(factor, _)| *factor >= NOTABLE);
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, sentence)| sentence).collect()
}

fn occupancy(ours: &Footprint, theirs: &Footprint, multiprocessors: u32) -> Handicap {
    let (blocks, resident) = (ours.grid.count(), ours.resident_blocks);
    let idle = u64::from(multiprocessors).saturating_sub(blocks);
    let cause = match ours.limit {
        Limit::Grid if idle > 0 => {
            format!("Its grid of {blocks} leaves {idle} of the {multiprocessors} multiprocessors idle")
        }
        Limit::Grid => format!("Its grid has only {blocks} blocks"),
        Limit::Blocks => format!("Its blocks are small and a multiprocessor holds only {resident}"),
        Limit::Registers => format!("It needs {} registers a thread", ours.registers),
        Limit::SharedMemory => format!("It needs {} KiB of shared memory a block", figure(ours.shared as f64 / 1024.0)),
        Limit::Warps => "Its blocks do not divide a multiprocessor evenly".to_owned(),
    };
    let (filled, best) = (percent(ours.occupancy), percent(theirs.occupancy));
    let effect =
        format!("so it fills {filled} of the warp slots against {best}, and has less work to hide latency with");
    (theirs.occupancy / ours.occupancy, format!("{cause}, {effect}."))
}

fn tail(ours: &Footprint, theirs: &Footprint) -> Handicap {
    let rounding = |waves: f64| if waves > 1.0 { waves.ceil() / waves } else { 1.0 };
    let sentence =
        format!("It runs {} waves, so the last is only {} full.", figure(ours.waves), percent(ours.waves.fract()));
    (rounding(ours.waves) / rounding(theirs.waves), sentence)
}

/// These have no factor to measure, so they get one that ranks them by what they usually cost.
fn kernel(ours: &Footprint, theirs: &Footprint) -> impl Iterator<Item = Handicap> {
    let tensor = (theirs.unit.is_tensor() && !ours.unit.is_tensor())
        .then(|| (f64::INFINITY, "It does not use the tensor cores.".to_owned()));
    let spills = (ours.local > theirs.local)
        .then(|| (2.0, format!("Each thread keeps {} bytes in local memory instead of registers.", ours.local)));
    let launches = (ours.launches > theirs.launches)
        .then(|| (NOTABLE, format!("It takes {} launches against {}.", ours.launches, theirs.launches)));
    [tensor, spills, launches].into_iter().flatten()
}

fn block_starts(ours: &Footprint, theirs: &Footprint, multiprocessor_seconds: f64, slowdown: f64) -> Option<Handicap> {
    let (blocks, fewer) = (ours.grid.count() as f64, theirs.grid.count() as f64);
    let interval = multiprocessor_seconds / blocks;
    (interval < BLOCK_START_SECONDS && blocks >= 2.0 * fewer).then(|| {
        let (times, interval) = (figure(blocks / fewer), figure(1e9 * interval));
        let sentence = format!(
            "It launches {times} times as many blocks: each multiprocessor must start one every {interval} ns."
        );
        (slowdown, sentence)
    })
}

fn accesses(ours: Counts, theirs: Counts) -> Vec<Handicap> {
    let mut found = Vec::new();
    for (kind, ours, theirs) in [("loads", ours.loads, theirs.loads), ("stores", ours.stores, theirs.stores)] {
        let Some(ours) = ours else { continue };
        let (touched, needed) = (figure(ours.sectors_per_request), figure(ours.ideal));
        let sentence = format!(
            "Its {kind} are not coalesced: a warp's request touches {touched} sectors where {needed} would do."
        );
        found.push((ours.waste() / theirs.map_or(1.0, |theirs| theirs.waste()), sentence));
    }
    if let Some((narrow, wide)) = ours.loads.zip(theirs.loads) {
        let [ours, theirs] = [narrow, wide].map(|loads| figure(32.0 * loads.ideal));
        let asker = if narrow.is_in_tiles() || wide.is_in_tiles() { "A load or a copy" } else { "A warp's load" };
        let sentence = format!("{asker} asks for {ours} bytes against {theirs}, so fewer bytes are in flight.");
        // More warps or more loads in a row make up for narrow ones, so the factor overstates the cost.
        found.push(((wide.ideal / narrow.ideal).sqrt(), sentence));
    }
    if let Some(turns) = ours.bank_conflicts {
        let sentence = format!("Bank conflicts make its shared memory take {} times the turns.", figure(turns));
        found.push((turns / theirs.bank_conflicts.unwrap_or(1.0), sentence));
    }
    let sentence = format!("{} of its lanes are idle, in partial or divergent warps.", percent(ours.idle_lanes));
    found.push(((1.0 - theirs.idle_lanes) / (1.0 - ours.idle_lanes), sentence));
    found
}

/// Totals are estimates, and mostly follow from the causes above, so they rank below what their factors say.
fn totals(ours: Counts, theirs: Counts) -> Vec<Handicap> {
    let waste =
        |counts: Counts| [counts.loads, counts.stores].iter().flatten().fold(1.0, |most, c| c.waste().max(most));
    let total = |factor: f64, beyond: f64, verb: &str, things: &str| {
        ((factor / beyond).sqrt(), format!("It {verb} about {} times as many {things}.", figure(factor)))
    };
    let sectors = ours.sectors / theirs.sectors.max(1.0);
    let mut found = vec![
        total(sectors, (waste(ours) / waste(theirs)).max(1.0), "touches", "sectors of global memory"),
        total(ours.instructions / theirs.instructions.max(1.0), 1.0, "issues", "instructions"),
    ];
    // Atomics matter once they are a fair part of the traffic.
    if ours.atomics > 0.01 * ours.sectors && ours.atomics > 2.0 * theirs.atomics {
        let sentence =
            format!("It makes an atomic request for every {} sectors touched.", figure(ours.sectors / ours.atomics));
        found.push(((ours.atomics / theirs.atomics.max(1.0)).sqrt(), sentence));
    }
    found
}
