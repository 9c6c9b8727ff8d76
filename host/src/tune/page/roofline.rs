//! The device's two ceilings, and each shape's place under them. Both axes are logarithmic.

use super::gallery;
use super::svg::{Anchor, BLUE, Drawing, GREEN, GREY, INK};
use crate::tune::{Report, units};
use std::ops::RangeInclusive;

const SIZE: [f64; 2] = [760.0, 380.0];
const LEFT: f64 = 105.0;
const RIGHT: f64 = 735.0;
const TOP: f64 = 15.0;
const BOTTOM: f64 = 335.0;

/// Whole powers of ten, laid between two pixels.
struct Axis {
    decades: RangeInclusive<i32>,
    pixels: [f64; 2],
}

impl Axis {
    fn new(least: f64, most: f64, pixels: [f64; 2]) -> Self {
        Self { decades: least.log10().floor() as i32..=most.log10().ceil() as i32, pixels }
    }

    fn ends(&self) -> [f64; 2] {
        [self.decades.start(), self.decades.end()].map(|&decade| 10f64.powi(decade))
    }

    fn at(&self, value: f64) -> f64 {
        let ([least, most], [first, last]) = (self.ends(), self.pixels);
        first + (last - first) * (value / least).ln() / (most / least).ln()
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        self.decades.clone().map(|decade| 10f64.powi(decade)).map(|value| (value, self.at(value)))
    }
}

pub fn chart(report: &Report) -> Option<String> {
    let ceilings = report.ceilings?;
    let (bandwidth, peak) = (ceilings.bytes_per_second, ceilings.flops_per_second);
    // An op with no arithmetic has no place on a logarithmic axis, so moving an element stands for an operation.
    let (bytes, moves) = (report.work.bytes.max(1.0), report.work.flops == 0.0);
    let flops = if moves { bytes / (2 * report.dtype.bytes()) as f64 } else { report.work.flops };
    let (intensity, ridge) = (flops / bytes, peak / bandwidth);
    let timed = report.candidates.iter().filter_map(|shape| Some((&shape.config, flops / shape.timing?.median)));
    let timed: Vec<_> = timed.collect();
    let (best, worst) = (*timed.first()?, *timed.last()?);

    let across = Axis::new(intensity.min(ridge) / 3.0, intensity.max(ridge) * 3.0, [LEFT, RIGHT]);
    let [least, most] = across.ends();
    let up = Axis::new((worst.1 / 1.5).min(least * bandwidth), 1.5 * peak.max(best.1), [BOTTOM, TOP]);
    let point = |intensity: f64, rate: f64| [across.at(intensity), up.at(rate)];
    let mut drawing = grid(&across, &up);

    drawing.line(point(least, least * bandwidth), point(ridge, peak), INK, 2.0);
    drawing.line(point(ridge, peak), point(most, peak), INK, 2.0);
    let ([x, y], slope) = (point(ridge / 2.0, peak / 2.0), format!("memory, {}", units::rate(bandwidth, "B")));
    drawing.text([x - 14.0, y - 6.0], Anchor::End, INK, slope);
    let roof = format!("{}, {}", ceilings.unit, units::rate(peak, "FLOP"));
    drawing.text([RIGHT, up.at(peak) - 12.0], Anchor::End, INK, roof);

    for (config, rate) in timed.iter().rev() {
        drawing.dot(point(intensity, *rate), 4.0, BLUE, format!("{config}: {}", units::rate(*rate, "FLOP")));
    }
    let [x, y] = point(intensity, best.1);
    drawing.dot([x, y], 6.0, GREEN, best.0);
    let (x, anchor) = if x < SIZE[0] / 2.0 + 60.0 { (x + 12.0, Anchor::Start) } else { (x - 12.0, Anchor::End) };
    drawing.text([x, y + 10.0], anchor, GREEN, format!("winner: {}", best.0));
    if timed.len() > 1 {
        drawing.text([x, up.at(worst.1).max(y + 26.0)], anchor, BLUE, format!("slowest: {}", worst.0));
    }

    let counted =
        if moves { " This op does no arithmetic, so each element moved counts as one operation." } else { "" };
    let note = format!("Each dot is a shape. All do the same work, so they lie on one vertical line.{counted}");
    Some(gallery(&note, drawing.figure(SIZE, "Rate against arithmetic intensity")))
}

fn grid(across: &Axis, up: &Axis) -> Drawing {
    let mut drawing = Drawing::default();
    for (value, x) in across.ticks() {
        drawing.line([x, TOP], [x, BOTTOM], GREY, 1.0);
        drawing.text([x, BOTTOM + 12.0], Anchor::Middle, INK, value as f32);
    }
    for (value, y) in up.ticks() {
        drawing.line([LEFT, y], [RIGHT, y], GREY, 1.0);
        drawing.text([LEFT - 6.0, y], Anchor::End, INK, units::rate(value, "FLOP"));
    }
    drawing.text(
        [(LEFT + RIGHT) / 2.0, BOTTOM + 32.0],
        Anchor::Middle,
        INK,
        "operations for each byte of global memory",
    );
    drawing
}
