//! The one look that all our tables share.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, LineStyle, presets};

use crate::console::printable;

/// Columns under a ruled header, with no frame, so that `grep` and `awk` can read the rows.
pub struct Table(comfy_table::Table);

impl Table {
    /// A heading that starts with `>` marks a column of figures, which is aligned to the right.
    pub fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING.header_separator(LineStyle::none().fill('─').junction('─')));
        table.set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((u16::from(column.index > 0), 0));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self(table)
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        self.0.add_row(cells.into_iter().map(|cell| printable(&cell.to_string())));
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}
