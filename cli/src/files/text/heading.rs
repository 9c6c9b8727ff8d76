//! Telling titles and headers from a first row that has a mistake in it.

use super::cells::Delimiter;
use super::encoding::Line;
use super::number::is_number;
use super::{not_a_number, quoted};

/// How many lines come before the first row of numbers.
pub fn length(lines: &[Line], delimiter: Delimiter) -> Result<usize, String> {
    let filled = |line: &Line<'_>| delimiter.split(line.text).filter(|cell| !cell.is_empty()).count();
    let is_row = |line: &Line| delimiter.split(line.text).all(|cell| cell.is_empty() || is_number(cell));
    let first_row = lines.iter().position(|line| filled(line) > 0 && is_row(line));
    let width = filled(&lines[first_row.unwrap_or(lines.len() - 1)]);

    for &line in &lines[..first_row.unwrap_or(lines.len())] {
        let mut cells = delimiter.split(line.text).enumerate().filter(|(_, cell)| !cell.is_empty());
        let starts_with_number = cells.clone().next().is_some_and(|(_, cell)| is_number(cell));
        let like_a_row = filled(&line) == width || (starts_with_number && delimiter != Delimiter::Blanks);
        if like_a_row
            && cells.clone().any(|(_, cell)| is_meant_as_value(cell))
            && let Some((column, word)) = cells.find(|(_, cell)| !is_number(cell))
        {
            return Err(not_a_number(line, column, word));
        }
    }
    let no_numbers = || format!("it has no row of numbers; line {} is {}", lines[0].number, quoted(lines[0].text));
    let first_row = first_row.ok_or_else(no_numbers)?;
    let default_header = first_row + 1 < lines.len() && is_default_header(lines[first_row], delimiter);
    Ok(first_row + usize::from(default_header && counts_rows(&lines[first_row + 1..], delimiter)))
}

/// A number, a damaged one such as `1O.5` or `12%`, or a mark for a missing one.
fn is_meant_as_value(cell: &str) -> bool {
    const MISSING: [&str; 7] = ["na", "n/a", "null", "none", "-", "?", "missing"];
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    let damaged =
        digits > 0 && !cell.starts_with(char::is_alphabetic) && digits >= cell.matches(char::is_alphabetic).count();
    is_number(cell) || damaged || cell.starts_with('#') || MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// `,0,1,2`: what pandas writes above columns that have no names.
fn is_default_header(line: Line, delimiter: Delimiter) -> bool {
    let mut cells = delimiter.split(line.text);
    cells.next() == Some("") && cells.zip(0usize..).all(|(cell, column)| cell.parse() == Ok(column))
}

/// Whether the first column is the nameless one in which pandas and R number the rows.
pub fn has_row_numbers(heading: &[Line], rows: &[Line], delimiter: Delimiter) -> bool {
    let nameless = heading.last().is_some_and(|header| delimiter.split(header.text).next() == Some(""));
    nameless && delimiter.split(rows[0].text).skip(1).any(|cell| !cell.is_empty()) && counts_rows(rows, delimiter)
}

/// Whether the first column is whole numbers that rise. Filtering a table leaves gaps in them.
fn counts_rows(rows: &[Line], delimiter: Delimiter) -> bool {
    let labels = rows.iter().map(|row| delimiter.split(row.text).next()?.parse::<u64>().ok());
    labels.is_sorted_by(|above, below| above.is_some() && above < below)
        && delimiter.split(rows[0].text).next().is_some_and(|cell| cell.parse::<u64>().is_ok())
}
