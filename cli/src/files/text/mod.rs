//! Delimited text, as spreadsheets, programs and people write it.
//!
//! The reader works out the encoding, the delimiter, where the numbers start and their decimal mark. Whatever it
//! skips or assumes goes in a note; where two readings are both likely, it stops and says so.

mod cells;
mod decimal;
mod encoding;
mod heading;
mod layout;
mod number;
#[cfg(test)]
mod tests;
mod write;

use cells::Delimiter;
use encoding::Line;
pub use encoding::{decode, is_text};
pub use layout::Layout;
use number::DecimalMark;
pub use number::parse_float;
pub use write::{can_hold, spelt, write};

use super::{Array, DType, Order, Value};

#[derive(Debug)]
pub struct Table {
    /// Rows × columns: i64 if every cell is an integer (u64 if they need it), else f64.
    pub array: Array,
    pub notes: Vec<String>,
}

pub fn parse(bytes: &[u8], layout: Layout) -> Result<Table, String> {
    let text = encoding::decode(bytes);
    let lines = encoding::lines(&text, layout.missing);
    let declared = lines.first().and_then(|&line| Delimiter::declared(line));
    let lines = &lines[usize::from(declared.is_some())..];
    let lines = lines.get(usize::from(layout.header)..).unwrap_or_default();
    if lines.is_empty() {
        return Ok(Table { array: Array::zeros(DType::F64, &[0, 0]), notes: vec!["it holds no numbers".into()] });
    }

    let (delimiter, is_respelt) =
        (declared.unwrap_or_else(|| Delimiter::detect(lines)), layout.index_column || layout.missing);
    let respelt = Vec::from_iter(lines.iter().filter(|_| is_respelt).map(|&line| layout.respell(line, delimiter)));
    let respelt = Vec::from_iter(lines.iter().zip(&respelt).map(|(&line, text)| Line { text, ..line }));
    let (mut sheet, mut mark) = (Sheet::new(if is_respelt { &respelt } else { lines }, delimiter)?, layout.decimal);
    if let (None, Some(found)) = (declared, sheet.mark_of_one_column(mark)?) {
        (sheet, mark) = (Sheet::new(lines, Delimiter::SEMICOLON)?, Some(found));
    }
    // pandas names the columns 0, 1 and so on, and the index not at all.
    if is_respelt
        && !layout.header
        && lines.len() > 1
        && heading::is_default_header(lines[0], delimiter)
        && sheet.heading.is_empty()
    {
        return Err(format!("line {} may name the columns; if so, pass --header", lines[0].number));
    }
    sheet.note_labels();
    let mark = mark.map_or_else(|| sheet.decimal_mark(), Ok)?;
    Ok(Table { array: sheet.values(mark)?, notes: sheet.notes })
}

/// The rows of numbers, and how to split them.
struct Sheet<'a> {
    /// The title and header lines above the rows.
    heading: &'a [Line<'a>],
    rows: &'a [Line<'a>],
    delimiter: Delimiter,
    /// For each column up to the last one in use: whether it holds values. Spreadsheets leave empty margins.
    in_use: Vec<bool>,
    notes: Vec<String>,
}

impl<'a> Sheet<'a> {
    fn new(lines: &'a [Line<'a>], delimiter: Delimiter) -> Result<Self, String> {
        let (heading, rows) = lines.split_at(heading::length(lines, delimiter)?);
        let mut in_use: Vec<bool> = delimiter.split(rows[0].text).map(|cell| !cell.is_empty()).collect();
        let mut notes = Vec::new();
        if let [.., header] = heading {
            let start = rows[0].number;
            notes.push(format!("the numbers start on line {start}, under the heading {}", quoted(header.text)));
        }
        if heading::has_row_numbers(heading, rows, delimiter) {
            in_use[0] = false;
            notes.push("the first column only numbers the rows, so it is left out".into());
        }
        Ok(Self { heading, rows, delimiter, in_use, notes })
    }

    /// Every cell that has something in it, with its line.
    fn cells(&self) -> impl Iterator<Item = (Line<'a>, &'a str)> + use<'a> {
        let delimiter = self.delimiter;
        let cells = self.rows.iter().flat_map(move |&line| delimiter.split(line.text).map(move |cell| (line, cell)));
        cells.filter(|(_, cell)| !cell.is_empty())
    }

    fn values(&self, mark: DecimalMark) -> Result<Array, String> {
        let width = self.in_use.iter().filter(|&&used| used).count();
        let mut values = Values::default();
        for &line in self.rows {
            let mut filled = 0;
            for (column, cell) in self.delimiter.split(line.text).enumerate() {
                match (self.in_use.get(column).copied().unwrap_or(false), cell.is_empty()) {
                    (true, false) => {
                        values.push(number::parse(cell, mark).ok_or_else(|| not_a_number(line, column, cell))?);
                        filled += 1;
                    }
                    (true, true) => return Err(empty_cell(line, column)),
                    (false, true) => {}
                    (false, false) if column == 0 && self.has_row_numbers() => {}
                    (false, false) if !number::is_number(cell) => return Err(not_a_number(line, column, cell)),
                    (false, false) if column < self.in_use.len() => return Err(empty_cell(self.rows[0], column)),
                    (false, false) => return Err(self.ragged(line)),
                }
            }
            if filled != width {
                return Err(self.ragged(line));
            }
        }
        if let Some(column) = self.lost_column() {
            return Err(empty_cell(self.rows[0], column));
        }
        Ok(values.into_array().reshaped(&[self.rows.len(), width], Order::RowMajor))
    }

    fn has_row_numbers(&self) -> bool {
        !self.in_use[0] && self.delimiter.split(self.rows[0].text).next().is_some_and(|cell| !cell.is_empty())
    }

    fn ragged(&self, line: Line) -> String {
        let count = |line: Line| self.delimiter.split(line.text).filter(|cell| !cell.is_empty()).count();
        let (first, values) = (self.rows[0], if count(line) == 1 { "value" } else { "values" });
        let (number, here, there) = (line.number, count(line), count(first));
        format!("line {number} has {here} {values}, but line {} has {there}; the rows must be alike", first.number)
    }
}

fn not_a_number(line: Line, column: usize, cell: &str) -> String {
    let place = format!("line {}, column {}", line.number, column + 1);
    let flag = match column {
        _ if heading::is_missing(cell) => " (--missing reads it as NaN)",
        0 => " (--index-column leaves out a column of labels)",
        _ => "",
    };
    format!(
        "{place}: {} is not a number; correct it, write nan, or start the line with # to skip it{flag}",
        quoted(cell)
    )
}

fn empty_cell(line: Line, column: usize) -> String {
    format!("line {}, column {} is empty; give it a number or nan, or pass --missing", line.number, column + 1)
}

/// A user's text, cut to a length that suits a message.
fn quoted(text: &str) -> String {
    const LIMIT: usize = 40;
    let text = text.trim();
    format!("\"{text:.LIMIT$}{}\"", if text.chars().nth(LIMIT).is_some() { "…" } else { "" })
}

/// The values so far, in the narrowest of i64, u64 and f64 that holds them all.
enum Values {
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Float(Vec<f64>),
}

impl Default for Values {
    fn default() -> Self {
        Self::Signed(Vec::new())
    }
}

impl Values {
    fn push(&mut self, number: Value) {
        match (&mut *self, number) {
            (Self::Float(values), _) => return values.push(number.to_f64()),
            (Self::Signed(values), Value::Int(n)) if let Ok(n) = n.try_into() => return values.push(n),
            (Self::Unsigned(values), Value::Int(n)) if let Ok(n) = n.try_into() => return values.push(n),
            (Self::Signed(values), Value::Int(_)) if values.iter().all(|&value| value >= 0) => {
                *self = Self::Unsigned(values.iter().map(|&value| value as u64).collect());
            }
            (Self::Signed(values), _) => *self = Self::Float(values.iter().map(|&value| value as f64).collect()),
            (Self::Unsigned(values), _) => *self = Self::Float(values.iter().map(|&value| value as f64).collect()),
        }
        self.push(number);
    }

    fn into_array(self) -> Array {
        match self {
            Self::Signed(values) => Array::from_slice(&values),
            Self::Unsigned(values) => Array::from_slice(&values),
            Self::Float(values) => Array::from_slice(&values),
        }
    }
}
