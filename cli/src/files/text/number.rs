//! One cell as a number, in the ways that people and programs write them.

use std::borrow::Cow;

use crate::files::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl DecimalMark {
    /// The decimal mark, and the one that then groups thousands.
    fn characters(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

pub fn is_number(cell: &str) -> bool {
    parse(cell, DecimalMark::Point).is_some() || parse(cell, DecimalMark::Comma).is_some()
}

/// A number whose mark, point or comma, can only be a decimal one.
pub fn parse_float(cell: &str) -> Option<f64> {
    let mark = if cell.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
    parse(cell, mark).map(Value::to_f64)
}

pub fn parse(cell: &str, mark: DecimalMark) -> Option<Value> {
    let as_written = mark == DecimalMark::Point || !cell.contains('.');
    as_written.then(|| parse_plain(cell)).flatten().or_else(|| parse_plain(&respell(cell, mark)?))
}

fn parse_plain(text: &str) -> Option<Value> {
    // C's `%g` writes a negative zero so, and only a float keeps its sign.
    if text == "-0" { Some(Value::Float(-0.0)) } else { text.parse().ok() }
}

/// Rewrites a number as Rust spells it. `None` if its thousands are not grouped in threes.
fn respell(cell: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = mark.characters();
    let (sign, unsigned) = match cell.strip_prefix(['-', '−', '–']) {
        Some(rest) => ("-", rest),
        None => ("", cell.strip_prefix('+').unwrap_or(cell)),
    };
    // Microsoft's C library has spellings of its own, and pads the old ones with zeros.
    match unsigned.trim_end_matches('0') {
        "1.#INF" => return Some(format!("{sign}inf")),
        _ if unsigned == "∞" => return Some(format!("{sign}inf")),
        "nan(ind)" | "nan(snan)" | "1.#IND" | "1.#QNAN" | "1.#SNAN" => return Some("nan".into()),
        _ => {}
    }
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == decimal) {
        return None;
    }
    let (whole, rest) = unsigned.split_at(unsigned.find([decimal, 'e', 'E', 'd', 'D']).unwrap_or(unsigned.len()));
    if rest.contains(grouping) {
        return None;
    }
    // Fortran writes a double's exponent with a D.
    let rest = rest.replace(decimal, ".").replace(['d', 'D'], "e").replace('−', "-");
    Some(format!("{sign}{}{rest}", ungroup(whole, grouping)?))
}

fn ungroup(whole: &str, grouping: char) -> Option<Cow<'_, str>> {
    let separators = [grouping, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'];
    let Some((first, others)) = whole.split_once(separators) else { return Some(whole.into()) };
    let in_threes = first.len() <= 3 && !first.starts_with('0') && others.split(separators).all(|g| g.len() == 3);
    in_threes.then(|| whole.replace(separators, "").into())
}
