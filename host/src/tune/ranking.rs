//! The ranked table and the words around it, for the terminal and for the page.

use super::table::{Table, printable};
use super::{Candidate, Coalescing, Report, Status, units};
use std::fmt::Write;

const LINE_WIDTH: usize = 110;

pub fn text(report: &Report) -> String {
    let mut text = format!("{}\n{}\n", title(report), wrap(&conditions(report)));
    let rows = rows(report);
    if !rows.is_empty() {
        let mut table = Table::new(&headings(report));
        rows.iter().for_each(|row| table.row(row));
        let _ = write!(text, "\n{table}\n{}\n", wrap(legend(report)));
    }
    for (candidate, reason) in failures(report) {
        let reason = printable(reason).replace('\n', "\n    ");
        let _ = write!(text, "\n{}: `{}`: {reason}", candidate.status, candidate.config);
    }
    let reasons: Vec<_> = report.reasons().iter().map(|reason| wrap(reason)).collect();
    format!("{}\n\n{}", text.trim_end(), reasons.join("\n")).trim_end().to_owned()
}

pub fn title(report: &Report) -> String {
    format!("{} {} {} on {}", report.op, report.dtype, report.size, report.device.name)
}

pub fn conditions(report: &Report) -> String {
    let (right, all) = (report.with_status(Status::Correct).count(), report.candidates.len());
    let checked = format!("{right} of {all} shapes gave the right result");
    let Some(ceilings) = report.ceilings else {
        let counted = if report.device.simulated { ", and were counted: the simulator has no timings" } else { "" };
        return format!("{checked}{counted}.");
    };
    let (cache, took) = (if report.warm { "warm" } else { "cold" }, units::time(report.seconds));
    let (memory, arithmetic) =
        (units::rate(ceilings.bytes_per_second, "B"), units::rate(ceilings.flops_per_second, "FLOP"));
    format!(
        "{checked}, and were timed with a {cache} L2 cache; the sweep took {took}. This GPU's measured ceilings are \
         {memory} and {arithmetic} ({}).",
        ceilings.unit
    )
}

pub fn legend(report: &Report) -> &'static str {
    if report.device.simulated {
        "* is the op's default. Load and store are sectors a request, over the fewest possible. Conflicts are shared \
         memory's turns over the fewest possible. Occupancy and waves are the simulated device's, from an \
         estimate of the registers."
    } else {
        "* is the op's default, and = a tie for first. Time is the median, and spread the middle half's range."
    }
}

/// A heading that starts with `>` is over figures.
pub fn headings(report: &Report) -> Vec<&'static str> {
    let figures: &[&str] = if report.device.simulated {
        &[">load", ">store", ">conflicts", ">idle lanes", ">instructions"]
    } else {
        &[">time", ">spread", ">vs best", ">rate", ">of ceiling"]
    };
    [&[">#", "variant", ">block", ">items", ">grid"], figures, &[">occupancy", "limited by", ">waves"]].concat()
}

/// A row for each right candidate, in rank order.
pub fn rows(report: &Report) -> Vec<Vec<String>> {
    let ties = report.candidates.iter().filter(|candidate| is_tied(candidate)).count();
    let row = |(place, candidate): (usize, &Candidate)| {
        let Candidate { config, footprint, .. } = candidate;
        let rank = if ties > 1 && is_tied(candidate) { "=1".into() } else { (place + 1).to_string() };
        let variant = format!("{}{}", config.variant, if candidate.is_default { "*" } else { "" });
        let grid = or_dash(footprint.as_ref().map(|footprint| footprint.grid.to_string()));
        let figures = if report.device.simulated { counts(candidate) } else { times(report, candidate) };
        let filling = footprint.as_ref().map(|footprint| {
            [percent(footprint.occupancy), footprint.limit.to_string(), units::three_figures(footprint.waves)]
        });
        let shape = [rank, variant, config.block.to_string(), config.items.to_string(), grid];
        shape.into_iter().chain(figures.unwrap_or_else(dashes)).chain(filling.unwrap_or_else(dashes)).collect()
    };
    report.with_status(Status::Correct).enumerate().map(row).collect()
}

/// Each candidate that went wrong or cannot run, and why.
pub fn failures(report: &Report) -> impl Iterator<Item = (&Candidate, &str)> {
    report.candidates.iter().filter_map(|candidate| Some((candidate, candidate.reason.as_deref()?)))
}

pub fn is_tied(candidate: &Candidate) -> bool {
    candidate.timing.is_some_and(|timing| timing.tied)
}

/// Its time over the winner's.
pub fn slowdown(report: &Report, candidate: &Candidate) -> Option<f64> {
    Some(candidate.timing?.median / report.winner()?.timing?.median)
}

fn times(report: &Report, candidate: &Candidate) -> Option<[String; 5]> {
    let timing = candidate.timing?;
    let rate = if report.ceilings?.is_memory_bound(report.work) {
        units::rate(report.work.bytes / timing.median, "B")
    } else {
        units::rate(report.work.flops / timing.median, "FLOP")
    };
    // So few samples say nothing of their spread.
    let spread = or_dash((timing.samples >= 3).then(|| format!("{:.1}%", 100.0 * timing.spread)));
    let slowdown = format!("{:.3}×", slowdown(report, candidate)?);
    Some([units::time(timing.median), spread, slowdown, rate, percent(report.share_of_ceiling(candidate)?)])
}

fn counts(candidate: &Candidate) -> Option<[String; 5]> {
    let counts = candidate.counts?;
    let sectors = |access: Coalescing| format!("{:.1}/{:.1}", access.sectors_per_request, access.ideal);
    Some([
        or_dash(counts.loads.map(sectors)),
        or_dash(counts.stores.map(sectors)),
        or_dash(counts.bank_conflicts.map(|turns| format!("{turns:.1}×"))),
        percent(counts.idle_lanes),
        format!("{:.0}", counts.instructions),
    ])
}

pub fn percent(share: f64) -> String {
    format!("{}%", (100.0 * share).round())
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}

fn dashes<const N: usize>() -> [String; N] {
    std::array::from_fn(|_| "-".into())
}

fn wrap(paragraph: &str) -> String {
    let (mut wrapped, mut column) = (String::new(), 0);
    for word in paragraph.split(' ') {
        let width = word.chars().count();
        if column > 0 {
            let fits = column + 1 + width <= LINE_WIDTH;
            wrapped.push(if fits { ' ' } else { '\n' });
            column = if fits { column + 1 } else { 0 };
        }
        wrapped += word;
        column += width;
    }
    wrapped
}
