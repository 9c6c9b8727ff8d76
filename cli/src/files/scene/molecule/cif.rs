//! mmCIF, of which only the `_atom_site` table is read.

use super::{Builder, Record};

const TABLE: &str = "_atom_site.";
const SHIFTED: &str = "a row up to here has a value too few or too many";

/// Reads the first model, and tells whether another follows.
pub(super) fn read<'a>(text: &'a str, builder: &mut Builder<'a>) -> Result<bool, String> {
    let mut tokens =
        Tokens { rest: text, line: 1, at_line_start: true }.skip_while(|token| token.column().is_none()).peekable();
    // A table of one row is written as pairs of a name and a value, and any other as its names and then its values.
    let (mut names, mut row) = (Vec::new(), Vec::new());
    while let Some(name) = tokens.next_if(|token| token.column().is_some()) {
        names.extend(name.column());
        if names.len() == row.len() + 1 {
            row.extend(tokens.next_if(Token::is_value));
        }
    }
    let columns = Columns::find(&names)?;

    let (mut first_model, mut has_more_models) = (None, false);
    loop {
        row.extend(std::iter::from_fn(|| tokens.next_if(Token::is_value)).take(names.len() - row.len()));
        let Some(&Token { line, .. }) = row.first() else { return Ok(has_more_models) };
        if row.len() < names.len() {
            let (found, wanted) = (row.len(), names.len());
            return Err(format!(
                "line {line}: the last atom has {found} values of {wanted}; the file is cut short, or {SHIFTED}"
            ));
        }
        let cell =
            |column: Option<usize>| column.map(|column| row[column].text).filter(|text| !matches!(*text, "." | "?"));
        let [symbol, name, residue, number, insertion, chain, alternative, model] =
            columns.others.map(|column| cell(column).unwrap_or_default());
        let coordinates = columns.coordinates.map(|column| row[column].text);
        if *first_model.get_or_insert(model) == model {
            let symbol = if symbol.is_empty() { name.get(..1).unwrap_or_default() } else { symbol };
            let residue_number = [number, insertion];
            builder.add(&Record { line, coordinates, symbol, name, residue, residue_number, chain, alternative })?;
        } else if model.parse::<u32>().is_ok() {
            // The rest is still counted: a value too few or too many shifts the rows, and can look like a new model.
            has_more_models = true;
        } else {
            return Err(format!("line {line}: `{model}` is not a model's number; {SHIFTED}"));
        }
        row.clear();
    }
}

struct Columns {
    coordinates: [usize; 3],
    others: [Option<usize>; 8],
}

impl Columns {
    fn find(names: &[&str]) -> Result<Self, String> {
        let find = |choices: &[&str]| {
            choices.iter().find_map(|choice| names.iter().position(|name| name.eq_ignore_ascii_case(choice)))
        };
        let [Some(x), Some(y), Some(z)] = ["Cartn_x", "Cartn_y", "Cartn_z"].map(|name| find(&[name])) else {
            return Err(format!(
                "it has no atoms under {TABLE}Cartn_x, _y and _z; convert a crystal's fractional coordinates to XYZ"
            ));
        };
        // The authors' chains are those of the PDB format; the archive's own give every ligand one to itself.
        let others: [&[&str]; 8] = [
            &["type_symbol"],
            &["label_atom_id", "auth_atom_id"],
            &["label_comp_id", "auth_comp_id"],
            &["auth_seq_id", "label_seq_id"],
            &["pdbx_PDB_ins_code"],
            &["auth_asym_id", "label_asym_id"],
            &["label_alt_id"],
            &["pdbx_PDB_model_num"],
        ];
        Ok(Self { coordinates: [x, y, z], others: others.map(find) })
    }
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    quoted: bool,
    line: usize,
}

impl<'a> Token<'a> {
    /// What follows `prefix`, in any case, in an unquoted word.
    fn after(&self, prefix: &str) -> Option<&'a str> {
        let (start, rest) = self.text.split_at_checked(prefix.len())?;
        (!self.quoted && start.eq_ignore_ascii_case(prefix)).then_some(rest)
    }

    fn column(&self) -> Option<&'a str> {
        self.after(TABLE)
    }

    fn is_value(&self) -> bool {
        ["_", "loop_", "data_", "save_", "stop_"].iter().all(|keyword| self.after(keyword).is_none())
    }
}

struct Tokens<'a> {
    rest: &'a str,
    line: usize,
    at_line_start: bool,
}

impl Tokens<'_> {
    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.rest.split_at(bytes.min(self.rest.len()));
        self.line += passed.bytes().filter(|&byte| byte == b'\n').count();
        self.at_line_start = passed.ends_with('\n') || (passed.is_empty() && self.at_line_start);
        self.rest = rest;
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            if !self.rest.starts_with('#') {
                break;
            }
            self.advance(self.rest.find('\n').unwrap_or(usize::MAX));
        }
        let (rest, line) = (self.rest, self.line);
        let (text, used) = match rest.chars().next()? {
            ';' if self.at_line_start => {
                rest.find("\n;").map_or((&rest[1..], rest.len()), |end| (&rest[1..end], end + 2))
            }
            quote @ ('"' | '\'') => {
                // A quote closes only before a space, as in 'O5'', and at the latest with its line.
                let closes = |&(at, c): &(usize, char)| {
                    c == '\n' || (c == quote && rest[at + 1..].chars().next().is_none_or(char::is_whitespace))
                };
                let end = rest.char_indices().skip(1).find(closes).map_or(rest.len(), |(at, _)| at);
                (&rest[1..end], end + 1)
            }
            _ => rest.split(char::is_whitespace).next().map(|word| (word, word.len()))?,
        };
        self.advance(used);
        Some(Token { text, quoted: used > text.len(), line })
    }
}
