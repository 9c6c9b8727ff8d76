//! What a comma means: the end of a cell, a decimal mark, or a group of thousands.

use super::cells::Delimiter;
use super::lines::Line;
use super::number::{DecimalMark, parse};
use super::{Sheet, quoted};

const WAY_OUT: &str = "pass --decimal comma or --decimal point";

impl Sheet<'_> {
    /// The decimal mark, if lines such as `1,5` or `1,234.5` are each one number, and not two.
    pub(super) fn mark_of_one_column(&mut self, mark: Option<DecimalMark>) -> Result<Option<DecimalMark>, String> {
        let is_grouped = self.delimiter == Delimiter::COMMA
            && self.rows.iter().all(|row| parse(row.text.trim(), DecimalMark::Point).is_some());
        let cells = |line: &Line| self.delimiter.split(line.text).count();
        let header_cells = self.heading.last().map(cells);
        let is_single = header_cells == Some(1) || self.rows.iter().any(|row| cells(&row) != cells(&self.first));
        if let Some(example) =
            self.rows.iter().find(|row| is_grouped && mark != Some(DecimalMark::Comma) && cells(row) > 1)
        {
            let doubt = format!("line {}: the comma in {} may mark thousands", example.number, quoted(example.text));
            match (is_single, mark) {
                (true, Some(_)) => return Ok(mark),
                (true, None) => return Err(format!("{doubt}; {WAY_OUT}")),
                _ if header_cells.is_none() => self
                    .notes
                    .push(format!("{doubt}; reading columns (a header of one cell and --decimal point read one)")),
                _ => {}
            }
        }
        Ok(self.is_one_column_with_decimal_commas(mark)?.then_some(DecimalMark::Comma))
    }

    fn is_one_column_with_decimal_commas(&mut self, mark: Option<DecimalMark>) -> Result<bool, String> {
        let could_be = |text: &str| parse(text.trim(), DecimalMark::Comma).is_some() && !text.trim().ends_with(',');
        if self.delimiter != Delimiter::COMMA || !self.rows.iter().all(|row| could_be(row.text)) {
            return Ok(false);
        }
        if let Some(mark) = mark {
            return Ok(mark == DecimalMark::Comma);
        }
        let header_cells = self.heading.last().map(|header| self.delimiter.split(header.text).count());
        let Some(example) = self.rows.iter().find(|row| row.text.contains(',')) else { return Ok(false) };
        if header_cells == Some(2) || self.rows.iter().any(|row| row.text.contains('.')) {
            return Ok(false);
        }

        let fractions = || self.rows.iter().map(|row| row.text.trim().split_once(',').map(|(_, fraction)| fraction));
        let padded = fractions().flatten().any(|fraction| fraction.len() > 1 && fraction.starts_with('0'));
        let whole = fractions().position(|fraction| fraction.is_none());
        let (number, text) = (example.number, quoted(example.text));
        let doubt = format!("line {number}: {text} may be two values, or one with a decimal comma");
        match (usize::from(header_cells == Some(1)) + usize::from(padded) + usize::from(whole.is_some()), whole) {
            (0, _) => self.notes.push(format!("{doubt}; reading two (--decimal comma reads one)")),
            (1, None) => return Err(format!("{doubt}; {WAY_OUT}")),
            (1, Some(row)) => {
                let ragged = self.ragged(self.rows.get(row).filter(|_| row > 0).unwrap_or(example));
                return Err(format!("{ragged} (if the commas are decimal marks, pass --decimal comma)"));
            }
            _ => return Ok(true),
        }
        Ok(false)
    }

    /// The first cell that can be read only one way settles it for the file.
    pub(super) fn decimal_mark(&mut self) -> Result<DecimalMark, String> {
        let (mut with_comma, mut with_point) = (None, None);
        for (line, cell) in self.cells().filter(|(_, cell)| cell.contains([',', '.'])) {
            match (parse(cell, DecimalMark::Point), parse(cell, DecimalMark::Comma)) {
                (Some(_), None) => return Ok(DecimalMark::Point),
                (None, Some(_)) => return Ok(DecimalMark::Comma),
                (Some(_), Some(_)) if cell.contains(',') => with_comma = with_comma.or(Some((line, cell))),
                (Some(_), Some(_)) => with_point = with_point.or(Some((line, cell))),
                (None, None) => {}
            }
        }
        // Semicolons come from the countries that write 1.234,5.
        let continental = self.delimiter == Delimiter::SEMICOLON;
        let Some((line, cell)) = with_comma.or(with_point.filter(|_| continental)) else {
            return Ok(DecimalMark::Point);
        };
        let (name, mark) =
            if with_comma.is_some() { ("comma", DecimalMark::Comma) } else { ("point", DecimalMark::Point) };
        let doubt = format!("line {}: the {name} in {} may mark decimals or thousands", line.number, quoted(cell));
        let all_alike = self.cells().all(|(_, other)| other.contains(['.', ',']));
        if continental && (all_alike || mark == DecimalMark::Comma) {
            self.notes.push(format!("{doubt}; reading decimals (--decimal chooses)"));
            return Ok(mark);
        }
        Err(format!("{doubt}; {WAY_OUT}"))
    }
}
