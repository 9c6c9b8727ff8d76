//! Bars for the best and the worst shape of each variant: their rates, or on the simulator their counts.

use super::gallery;
use super::svg::{self, Anchor, BLUE, Drawing, GREEN, INK};
use crate::tune::{Candidate, Counts, Report, Status, ranking, units};

const LONGEST: f64 = 170.0;
const ROW: f64 = 20.0;
const FIGURE_WIDTH: f64 = 70.0;

type Counter = fn(Counts) -> Option<f64>;

const COUNTERS: [(&str, Counter); 5] = [
    ("Sectors for each load request", |counts| Some(counts.loads?.sectors_per_request)),
    ("Sectors for each store request", |counts| Some(counts.stores?.sectors_per_request)),
    ("Shared memory's turns over the fewest possible", |counts| counts.bank_conflicts),
    ("Idle lanes, in percent", |counts| Some(100.0 * counts.idle_lanes)),
    ("Warp instructions", |counts| Some(counts.instructions)),
];

pub fn all(report: &Report) -> String {
    let right: Vec<_> = report.with_status(Status::Correct).collect();
    let is_extreme = |&(place, shape): &(usize, &&Candidate)| {
        let unlike = |other: &&Candidate| other.config.variant != shape.config.variant;
        right[..place].iter().all(unlike) || right[place + 1..].iter().all(unlike)
    };
    let shapes: Vec<_> = right.iter().enumerate().filter(is_extreme).map(|(_, shape)| *shape).collect();
    let charts = if report.device.simulated {
        COUNTERS.iter().filter_map(|(name, count)| chart(name, &shapes, |shape| count(shape.counts?))).collect()
    } else {
        chart("Percent of the ceiling", &shapes, |shape| Some(100.0 * report.share_of_ceiling(shape)?))
            .unwrap_or_default()
    };
    gallery("The first and the last shape of each variant.", charts)
}

fn chart(name: &str, shapes: &[&Candidate], value: impl Fn(&Candidate) -> Option<f64>) -> Option<String> {
    let most = shapes.iter().filter_map(|shape| value(shape)).reduce(f64::max).filter(|&most| most > 0.0)?;
    let labels: Vec<_> = shapes.iter().map(|shape| shape.config.to_string()).collect();
    let (left, mut drawing) = (svg::width_of(&labels), Drawing::default());
    for (row, (shape, label)) in shapes.iter().zip(&labels).enumerate() {
        let (y, value) = (ROW * (row as f64 + 0.5), value(shape));
        let (length, colour) =
            (LONGEST * value.unwrap_or(0.0) / most, if ranking::is_tied(shape) { GREEN } else { BLUE });
        drawing.text([left - 6.0, y], Anchor::End, INK, label);
        drawing.rectangle([left, y - 7.0], [length, 14.0], colour, label);
        drawing.text([left + length + 5.0, y], Anchor::Start, INK, value.map_or("–".into(), units::three_figures));
    }
    Some(drawing.figure([left + LONGEST + FIGURE_WIDTH, ROW * shapes.len() as f64], name))
}
