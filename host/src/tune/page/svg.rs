//! The few shapes that the charts are drawn with. Coordinates are pixels from the top left.

use super::escape;
use std::fmt::Display;

pub const INK: &str = "#1b2430";
pub const GREY: &str = "#d5dae1";
pub const BLUE: &str = "#4478b0";
pub const GREEN: &str = "#1d8348";
/// The width to allow for each character of a label.
pub const CHARACTER: f64 = 7.0;

/// Which end of a text lies at its point.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Default)]
pub struct Drawing(String);

impl Drawing {
    /// Centred on `y`.
    pub fn text(&mut self, [x, y]: [f64; 2], anchor: Anchor, colour: &str, text: impl Display) {
        let (anchor, y) = (["start", "middle", "end"][anchor as usize], y + 4.0);
        self.0 +=
            &format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{colour}">{}</text>"#, escape(text));
    }

    pub fn line(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str, width: f64) {
        let ends = format!(r#"x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}""#);
        self.0 += &format!(r#"<line {ends} stroke="{colour}" stroke-width="{width}"/>"#);
    }

    pub fn rectangle(&mut self, [x, y]: [f64; 2], [width, height]: [f64; 2], colour: &str, tip: impl Display) {
        let place = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#);
        self.0 += &format!(r#"<rect {place} fill="{colour}"><title>{}</title></rect>"#, escape(tip));
    }

    pub fn dot(&mut self, [x, y]: [f64; 2], radius: f64, colour: &str, tip: impl Display) {
        let place = format!(r#"cx="{x:.1}" cy="{y:.1}" r="{radius}""#);
        self.0 += &format!(r#"<circle {place} fill="{colour}" opacity="0.75"><title>{}</title></circle>"#, escape(tip));
    }

    pub fn figure(self, [width, height]: [f64; 2], caption: &str) -> String {
        let (caption, shapes) = (escape(caption), self.0);
        let size = format!(r#"width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}""#);
        format!(
            "<figure><figcaption>{caption}</figcaption><svg {size} role=\"img\" aria-label=\"{caption}\">{shapes}</svg></figure>\n"
        )
    }
}

/// The width of the longest label.
pub fn width_of<'a>(labels: impl IntoIterator<Item = &'a String>) -> f64 {
    CHARACTER * labels.into_iter().map(|label| label.chars().count()).max().unwrap_or(0) as f64
}
