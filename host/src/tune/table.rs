//! The one look that all our tables share, the command line's too.

use std::fmt::{self, Display};

const GAP: &str = "  ";

/// Columns under a ruled header, with no frame, so that `grep` and `awk` can read the rows.
pub struct Table {
    is_figure: Vec<bool>,
    /// The headings come first.
    lines: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `>` marks a column of figures, which is aligned to the right.
    pub fn new(headings: &[&str]) -> Self {
        let is_figure = headings.iter().map(|heading| heading.starts_with('>')).collect();
        Self { is_figure, lines: vec![headings.iter().map(|heading| heading.trim_start_matches('>').into()).collect()] }
    }

    /// Adds a row, as tall as its tallest cell.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        let top = self.lines.len();
        cells.into_iter().enumerate().for_each(|(column, cell)| self.fill(top, column, &cell));
    }

    fn fill(&mut self, top: usize, column: usize, cell: &dyn Display) {
        for (line, text) in (top..).zip(printable(&cell.to_string()).split('\n')) {
            if line == self.lines.len() {
                self.lines.push(vec![String::new(); self.is_figure.len()]);
            }
            self.lines[line][column] = text.into();
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![String::new(); self.lines.len()];
        for (column, &is_figure) in self.is_figure.iter().enumerate() {
            let width = self.lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
            for (line, cells) in lines.iter_mut().zip(&self.lines) {
                let (gap, cell) = (if column == 0 { "" } else { GAP }, &cells[column]);
                *line += &if is_figure { format!("{gap}{cell:>width$}") } else { format!("{gap}{cell:width$}") };
            }
        }
        write!(f, "{}\n{}", lines[0].trim_end(), "─".repeat(lines[0].chars().count()))?;
        lines[1..].iter().try_for_each(|line| write!(f, "\n{}", line.trim_end()))
    }
}

/// Escapes control characters, so that a name quoted from a file cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_go_right_and_a_cell_of_two_lines_stays_in_its_column() {
        let mut table = Table::new(&[">time", "why"]);
        table.row(["1.00 µs", "a\n\x1b"]);
        assert_eq!(table.to_string(), "   time  why\n───────────────\n1.00 µs  a\n         \\u{1b}");
    }
}
