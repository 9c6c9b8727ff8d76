//! Delimited text, as spreadsheets, programs and people write it.
//!
//! The reader works out the encoding, the delimiter, where the numbers start and their decimal mark. Whatever it
//! skips or assumes goes in a note; where two readings are both likely, it stops and says so.

mod cells;
mod decimal;
mod encoding;
mod heading;
mod layout;
mod lines;
mod number;
#[cfg(test)]
mod tests;
mod write;

use cells::Delimiter;
pub use encoding::{decode, is_text};
pub use layout::Layout;
use lines::{Keep, Line, Lines};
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
    let lines = Lines::of(&text, if layout.missing { Keep::Gaps } else { Keep::Values });
    let declared = lines.get(0).and_then(Delimiter::declared);
    let lines = lines.after(usize::from(declared.is_some()) + usize::from(layout.header));
    let Some(first) = lines.get(0) else {
        return Ok(Table { array: Array::zeros(DType::F64, &[0, 0]), notes: vec!["it holds no numbers".into()] });
    };

    let delimiter = declared.unwrap_or_else(|| Delimiter::detect(lines));
    let respelt = (layout.index_column || layout.missing).then(|| layout.respell_all(lines, delimiter));
    let rows = respelt.as_deref().map_or(lines, |text| Lines::of(text, Keep::All));
    let (mut sheet, mut mark) = (Sheet::new(rows, delimiter)?, layout.decimal);
    if let (None, Some(found)) = (declared, sheet.mark_of_one_column(mark)?) {
        (sheet, mark) = (Sheet::new(lines, Delimiter::SEMICOLON)?, Some(found));
    }
    // pandas names the columns 0, 1 and so on, and the index not at all.
    if respelt.is_some()
        && !layout.header
        && lines.get(1).is_some()
        && heading::is_default_header(first, delimiter)
        && sheet.heading.is_empty()
    {
        return Err(format!("line {} may name the columns; if so, pass --header", first.number));
    }
    sheet.note_labels();
    let mark = mark.map_or_else(|| sheet.decimal_mark(), Ok)?;
    Ok(Table { array: sheet.values(mark)?, notes: sheet.notes })
}

/// The rows of numbers, and how to split them.
struct Sheet<'a> {
    /// The title and header lines above the rows.
    heading: Vec<Line<'a>>,
    rows: Lines<'a>,
    first: Line<'a>,
    delimiter: Delimiter,
    /// For each column up to the last one in use: whether it holds values. Spreadsheets leave empty margins.
    in_use: Vec<bool>,
    notes: Vec<String>,
}

impl<'a> Sheet<'a> {
    fn new(lines: Lines<'a>, delimiter: Delimiter) -> Result<Self, String> {
        let heading = Vec::from_iter(lines.iter().take(heading::length(lines, delimiter)?));
        let rows = lines.after(heading.len());
        let first = rows.get(0).expect("a row ends the heading");
        let mut in_use: Vec<bool> = delimiter.split(first.text).map(|cell| !cell.is_empty()).collect();
        let mut notes = Vec::new();
        if let [.., header] = heading[..] {
            let start = first.number;
            notes.push(format!("the numbers start on line {start}, under the heading {}", quoted(header.text)));
        }
        if heading::has_row_numbers(&heading, rows, delimiter) {
            in_use[0] = false;
            notes.push("the first column only numbers the rows, so it is left out".into());
        }
        Ok(Self { heading, rows, first, delimiter, in_use, notes })
    }

    /// Every cell that has something in it, with its line.
    fn cells(&self) -> impl Iterator<Item = (Line<'a>, &'a str)> + use<'a> {
        let delimiter = self.delimiter;
        let cells = self.rows.iter().flat_map(move |line| delimiter.split(line.text).map(move |cell| (line, cell)));
        cells.filter(|(_, cell)| !cell.is_empty())
    }

    fn values(&self, mark: DecimalMark) -> Result<Array, String> {
        let width = self.in_use.iter().filter(|&&used| used).count();
        let mut values = Values { dtype: DType::I64, words: Vec::new() };
        for line in self.rows.iter() {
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
                    (false, false) if column < self.in_use.len() => return Err(empty_cell(self.first, column)),
                    (false, false) => return Err(self.ragged(line)),
                }
            }
            if filled != width {
                return Err(self.ragged(line));
            }
        }
        if let Some(column) = self.lost_column() {
            return Err(empty_cell(self.first, column));
        }
        let shape = [values.words.len().checked_div(width).unwrap_or_else(|| self.rows.iter().count()), width];
        Ok(Array::from_words(values.dtype, values.words).reshaped(&shape, Order::RowMajor))
    }

    fn has_row_numbers(&self) -> bool {
        !self.in_use[0] && self.delimiter.split(self.first.text).next().is_some_and(|cell| !cell.is_empty())
    }

    fn ragged(&self, line: Line) -> String {
        let count = |line: Line| self.delimiter.split(line.text).filter(|cell| !cell.is_empty()).count();
        let (first, values) = (self.first, if count(line) == 1 { "value" } else { "values" });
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
struct Values {
    dtype: DType,
    words: Vec<u64>,
}

impl Values {
    fn push(&mut self, number: Value) {
        let word = match (self.dtype, number) {
            (DType::F64, _) => number.to_f64().to_bits(),
            (DType::I64, Value::Int(n)) if let Ok(n) = i64::try_from(n) => n.cast_unsigned(),
            (DType::U64, Value::Int(n)) if let Ok(n) = n.try_into() => n,
            (DType::I64, Value::Int(_)) if self.words.iter().all(|word| word.cast_signed() >= 0) => {
                self.dtype = DType::U64;
                return self.push(number);
            }
            (integer, _) => {
                self.words.iter_mut().for_each(|word| *word = integer.read(&word.to_le_bytes()).to_f64().to_bits());
                self.dtype = DType::F64;
                return self.push(number);
            }
        };
        self.words.push(word);
    }
}
