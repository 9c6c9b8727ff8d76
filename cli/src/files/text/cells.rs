//! Splitting a line into cells.

use super::lines::{Line, Lines};
use super::number::is_number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    Character(char),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Delimiter {
    pub const COMMA: Self = Self::Character(',');
    pub const SEMICOLON: Self = Self::Character(';');
    /// A comma may be a decimal mark, so it yields to the characters that cannot be.
    const CANDIDATES: [Self; 5] =
        [Self::SEMICOLON, Self::Character('|'), Self::Character('\t'), Self::COMMA, Self::Blanks];

    /// Excel's `sep=;` on the first line.
    pub fn declared(line: Line) -> Option<Self> {
        let mut rest = line.text.trim_start_matches('"').strip_prefix("sep=")?.chars();
        rest.next().map(|delimiter| if delimiter == ' ' { Self::Blanks } else { Self::Character(delimiter) })
    }

    /// The one under which the most lines are rows of numbers; failing that, the most cells are numbers.
    pub fn detect(lines: Lines) -> Self {
        const SAMPLE: usize = 64;
        let sample =
            lines.iter().take(SAMPLE).map(|line| line.text).chain(lines.after(SAMPLE).backwards().take(SAMPLE));
        let score = |delimiter: &Self| {
            let (mut rows, mut numbers, mut splits) = (0, 0, false);
            for line in sample.clone() {
                let cells = || delimiter.split(line).take(SAMPLE);
                let filled = || cells().filter(|cell| !cell.is_empty());
                let found = filled().filter(|cell| is_number(cell) && !delimiter.may_be_several(cell)).count();
                rows += usize::from(found == filled().count());
                numbers += found;
                splits |= found > 0 && cells().count() > 1;
            }
            (splits || *delimiter == Self::Blanks).then_some((rows, if rows == 0 { numbers } else { 0 }))
        };
        // Of equals, `max_by_key` takes the last.
        Self::CANDIDATES.into_iter().rev().max_by_key(score).unwrap_or(Self::Blanks)
    }

    /// The cells, without their padding and quotes.
    pub fn split(self, line: &str) -> impl Iterator<Item = &str> + Clone {
        let mut rest = Some(line);
        let cells = std::iter::from_fn(move || {
            let text = rest?;
            let mut quoted = false;
            let end = text.char_indices().find(|&(_, character)| {
                quoted ^= character == '"';
                !quoted && self.matches(character)
            });
            rest = end.map(|(at, delimiter)| &text[at + delimiter.len_utf8()..]);
            Some(end.map_or(text, |(at, _)| &text[..at]))
        });
        cells.filter(move |cell| self != Self::Blanks || !cell.is_empty()).map(unquote)
    }

    /// `100 200` is more likely two numbers than one, except where decimal commas are the custom.
    fn may_be_several(self, cell: &str) -> bool {
        cell.contains(' ') && !cell.contains(',') && self != Self::SEMICOLON
    }

    fn matches(self, character: char) -> bool {
        match self {
            Self::Character(delimiter) => character == delimiter,
            Self::Blanks => character == ' ' || character == '\t',
        }
    }
}

fn unquote(cell: &str) -> &str {
    let cell = cell.trim();
    let inside = |quote| cell.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).map_or(cell, str::trim)
}
