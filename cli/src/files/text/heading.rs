//! Telling titles and headers from a first row that has a mistake in it.

use super::cells::Delimiter;
use super::lines::{Line, Lines};
use super::number::is_number;
use super::{not_a_number, quoted};

/// How many lines come before the first row of numbers.
pub fn length(lines: Lines, delimiter: Delimiter) -> Result<usize, String> {
    let filled = |line: &Line<'_>| delimiter.split(line.text).filter(|cell| !cell.is_empty()).count();
    let is_row = |line: &Line| delimiter.split(line.text).all(|cell| cell.is_empty() || is_number(cell));
    let first_row = lines.iter().position(|line| filled(&line) > 0 && is_row(&line));
    let above = Vec::from_iter(lines.iter().take(first_row.unwrap_or(usize::MAX)));
    let width = lines.get(first_row.unwrap_or_else(|| above.len() - 1)).as_ref().map_or(0, filled);

    // Whatever stands above a header is a title, even if it has a date or a count in it.
    let is_header = |line: &Line| filled(line) == width && !is_meant_as_values(*line, delimiter);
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
    let no_numbers = || format!("it has no row of numbers; line {} is {}", above[0].number, quoted(above[0].text));
    let first_row = first_row.ok_or_else(no_numbers)?;
    let default_header = lines.get(first_row).is_some_and(|line| is_default_header(line, delimiter));
    Ok(first_row + usize::from(default_header && counts_rows(lines.after(first_row + 1), delimiter)))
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
pub fn has_row_numbers(heading: &[Line], rows: Lines, delimiter: Delimiter) -> bool {
    let nameless = heading.last().is_some_and(|header| delimiter.split(header.text).next() == Some(""));
    let has_more = |row: Line| delimiter.split(row.text).skip(1).any(|cell| !cell.is_empty());
    nameless && rows.get(0).is_some_and(has_more) && counts_rows(rows, delimiter)
}

/// Whether the first column is whole numbers that rise. Filtering a table leaves gaps in them.
fn counts_rows(rows: Lines, delimiter: Delimiter) -> bool {
    let mut labels = rows.iter().map(|row| delimiter.split(row.text).next()?.parse::<u64>().ok());
    labels.clone().is_sorted_by(|above, below| above.is_some() && above < below) && labels.next().flatten().is_some()
}
