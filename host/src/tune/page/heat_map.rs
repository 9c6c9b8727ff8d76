//! For each variant, a grid of its block shapes, coloured by what they cost.

use super::gallery;
use super::svg::{self, Anchor, Drawing, GREY, INK};
use crate::Config;
use crate::tune::{Candidate, Report, Status, ranking, units};
use std::collections::BTreeSet;

const CELL: [f64; 2] = [50.0, 24.0];
/// One hue from light to dark, which survives grey printing and colour blindness.
const BEST_COLOUR: [f64; 3] = [255.0, 247.0, 222.0];
const WORST_COLOUR: [f64; 3] = [140.0, 45.0, 4.0];

/// What tells one row of a map from another: the grid's limit, the items, and the block's z and y.
type Row = (Option<u32>, u32, u32, u32);

pub fn all(report: &Report) -> String {
    let mut variants = Vec::new();
    for candidate in report.with_status(Status::Correct) {
        if !variants.contains(&&candidate.config.variant) {
            variants.push(&candidate.config.variant);
        }
    }
    let cost =
        if report.device.simulated { "sectors of memory touched, over the fewest" } else { "time over the winner's" };
    let note = format!("Each cell is a shape's {cost}; darker is worse. A grey one has no figure.");
    gallery(&note, variants.into_iter().map(|variant| map(report, variant)).collect())
}

fn cost(report: &Report, candidate: &Candidate) -> Option<f64> {
    if !report.device.simulated {
        return ranking::slowdown(report, candidate);
    }
    Some(candidate.counts?.sectors.max(1.0) / report.candidates.first()?.counts?.sectors.max(1.0))
}

fn map(report: &Report, variant: &str) -> String {
    let shapes: Vec<_> = report.candidates.iter().filter(|candidate| candidate.config.variant == variant).collect();
    let row_of = |config: &Config| (config.grid, config.items, config.block.z, config.block.y);
    let columns: BTreeSet<u32> = shapes.iter().map(|shape| shape.config.block.x).collect();
    let rows: BTreeSet<Row> = shapes.iter().map(|shape| row_of(&shape.config)).collect();
    let labels: Vec<_> = rows.iter().map(|&row| label(row, &rows)).collect();
    let left = svg::width_of(&labels).max(7.0 * svg::CHARACTER) + 8.0;
    let corner = |column: usize, row: usize| [left + CELL[0] * column as f64, CELL[1] * (row + 1) as f64];
    let centre = |[x, y]: [f64; 2]| [x + CELL[0] / 2.0 - 1.0, y + CELL[1] / 2.0 - 1.0];

    let mut drawing = Drawing::default();
    drawing.text([left - 8.0, CELL[1] / 2.0], Anchor::End, INK, "block x");
    for (column, x) in columns.iter().enumerate() {
        drawing.text([centre(corner(column, 0))[0], CELL[1] / 2.0], Anchor::Middle, INK, x);
    }
    for (row, label) in labels.iter().enumerate() {
        drawing.text([left - 8.0, centre(corner(0, row))[1]], Anchor::End, INK, label);
    }
    let worst = report.candidates.iter().filter_map(|candidate| cost(report, candidate)).fold(2.0, f64::max);
    for shape @ Candidate { config, status, .. } in shapes {
        let place = corner(columns.range(..config.block.x).count(), rows.range(..row_of(config)).count());
        let cost = cost(report, shape);
        // The square root spends more of the colours on the close contenders.
        let depth = cost.map(|cost| (cost.ln() / worst.ln()).sqrt());
        drawing.rectangle(
            place,
            CELL.map(|side| side - 2.0),
            &depth.map_or(GREY.into(), colour),
            format!("{config}: {status}"),
        );
        let ink = if depth.is_some_and(|depth| depth > 0.6) { "#fff" } else { INK };
        drawing.text(centre(place), Anchor::Middle, ink, cost.map_or("–".into(), units::three_figures));
    }
    drawing.figure(corner(columns.len(), rows.len()), variant)
}

/// Names only what some row has other than the usual.
fn label((grid, items, z, y): Row, rows: &BTreeSet<Row>) -> String {
    let any = |test: fn(&Row) -> bool| rows.iter().any(test);
    let parts = [
        any(|row| row.3 != 1).then(|| format!("y {y}")),
        any(|row| row.2 != 1).then(|| format!("z {z}")),
        any(|row| row.1 != 1).then(|| format!("items {items}")),
        grid.map(|blocks| format!("grid ≤ {blocks}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn colour(depth: f64) -> String {
    let [red, green, blue] = [0, 1, 2].map(|c| (BEST_COLOUR[c] + depth * (WORST_COLOUR[c] - BEST_COLOUR[c])) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
