//! The flags that settle how a table is laid out, and notes for the tables that may need them.

use super::cells::Delimiter;
use super::lines::{Line, Lines};
use super::number::{DecimalMark, is_number};
use super::{Sheet, heading};

/// What the user says of a text file.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Layout {
    /// The decimal mark in text files, for when 1,234 could be read two ways
    #[arg(long, global = true, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// The first row of a text file names its columns, even if the names are numbers
    #[arg(long, global = true)]
    pub header: bool,
    /// The first column of a text file labels its rows, and is left out
    #[arg(long, global = true)]
    pub index_column: bool,
    /// Read empty cells, and marks such as NA, as NaN
    #[arg(long, global = true)]
    pub missing: bool,
}

impl Layout {
    /// The text of `lines`, each respelt and at its own number.
    pub(super) fn respell_all(self, lines: Lines, delimiter: Delimiter) -> String {
        let (mut text, mut number) = (String::new(), 1);
        for line in lines.iter() {
            text.extend(std::iter::repeat_n('\n', line.number - std::mem::replace(&mut number, line.number)));
            text += &self.respell(line, delimiter);
        }
        text
    }

    /// The line as it would be with no label, and with `nan` for what is missing. Its columns keep their numbers.
    fn respell(self, line: Line, delimiter: Delimiter) -> String {
        let (mut cells, first) = (Vec::from_iter(delimiter.split(line.text)), usize::from(self.index_column));
        cells.iter_mut().take(first).for_each(|label| *label = "");
        let is_missing = |cell: &str| cell.is_empty() || heading::is_missing(cell);
        if self.missing && cells.iter().all(|cell| is_missing(cell) || is_number(cell)) {
            cells.iter_mut().skip(first).filter(|cell| is_missing(cell)).for_each(|cell| *cell = "nan");
        }
        let between = if let Delimiter::Character(character) = delimiter { character } else { ' ' };
        Vec::from_iter(cells.iter().map(|cell| format!("\"{cell}\""))).join(&between.to_string())
    }
}

impl Sheet<'_> {
    /// Says where numbers may be names, as pandas and R write them.
    pub(super) fn note_labels(&mut self) {
        let (first, width) = (self.delimiter.split(self.first.text), self.in_use.len());
        let counts_columns = first.zip(0usize..).all(|(cell, column)| cell == column.to_string());
        match (self.heading.last(), self.rows.get(1)) {
            (None, Some(second)) if counts_columns && (width > 1 || second.text.contains('.')) => {
                self.notes.push("the first row is read as values; if it names the columns, pass --header".into());
            }
            (Some(header), _) if self.in_use[0] && self.delimiter.split(header.text).count() + 1 == width => {
                self.notes
                    .push("the first column is read as values; if it labels the rows, pass --index-column".into());
            }
            _ => {}
        }
    }

    /// A column with no values that is no margin: its header names it, or it has none and lies between others.
    pub(super) fn lost_column(&self) -> Option<usize> {
        let (first, last) = (self.in_use.iter().position(|&used| used)?, self.in_use.iter().rposition(|&used| used)?);
        let names = self.heading.last().map(|header| Vec::from_iter(self.delimiter.split(header.text)));
        (first..self.in_use.len()).filter(|&column| !self.in_use[column]).find(|&column| match &names {
            Some(names) if names.len() == self.in_use.len() => !names[column].is_empty(),
            // People line columns up with several tabs.
            _ => column < last && self.delimiter != Delimiter::Character('\t'),
        })
    }
}
