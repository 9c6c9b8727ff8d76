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

    // Whatever stands above a header is a title, even if it has a date or a count in it.
    let is_header = |line: &Line| filled(line) == width && !is_meant_as_values(*line, delimiter);
    let above = &lines[..first_row.unwrap_or(lines.len())];
    for &line in &above[above.iter().rposition(is_header).unwrap_or(0)..] {
        let mut cells = delimiter.split(line.text).enumerate().filter(|(_, cell)| !cell.is_empty());
        let starts_with_number = cells.clone().next().is_some_and(|(_, cell)| is_number(cell));
        let like_a_row = filled(&line) == width || (starts_with_number && delimiter != Delimiter::Blanks);
        if like_a_row
            && is_meant_as_values(line, delimiter)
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

/// Whether a cell is a mark for a missing value, or a spreadsheet's error.
pub fn is_missing(cell: &str) -> bool {
    const MISSING: [&str; 7] = ["na", "n/a", "null", "none", "-", "?", "missing"];
    cell.starts_with('#') || MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// Whether a line has a number in it, or a damaged one such as `1O.5` or `12%`, or only marks for missing ones.
fn is_meant_as_values(line: Line, delimiter: Delimiter) -> bool {
    let is_damaged = |cell: &str| {
        let (digits, letters) = (cell.matches(char::is_numeric).count(), cell.matches(char::is_alphabetic).count());
        digits >= letters.max(1) && !cell.starts_with(char::is_alphabetic)
    };
    let mut cells = delimiter.split(line.text).filter(|cell| !cell.is_empty());
    cells.clone().any(|cell| is_number(cell) || is_damaged(cell)) || cells.all(is_missing)
}

/// `,0,1,2`: what pandas writes above columns that have no names.
pub fn is_default_header(line: Line, delimiter: Delimiter) -> bool {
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
