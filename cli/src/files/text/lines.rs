//! The lines that have something on them, less their comments.

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1, as editors count.
    pub number: usize,
    pub text: &'a str,
}

/// What counts as something.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    Values,
    /// Delimiters alone too, as their cells are missing values.
    Gaps,
    /// Any character: the lines have been chosen already.
    All,
}

/// They are found anew on each pass, since a list of them can be many times the size of the text.
#[derive(Clone, Copy, Debug)]
pub struct Lines<'a> {
    text: &'a str,
    /// The number of the text's first line.
    start: usize,
    keep: Keep,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str, keep: Keep) -> Self {
        const DOS_END_OF_FILE: char = '\u{1a}';
        Self { text: text.trim_end_matches(DOS_END_OF_FILE), start: 1, keep }
    }

    pub fn iter(self) -> impl Iterator<Item = Line<'a>> + Clone {
        self.text
            .split('\n')
            .zip(self.start..)
            .filter_map(move |(text, number)| Some(Line { number, text: self.content(text)? }))
    }

    /// The text of each, from the last.
    pub fn backwards(self) -> impl Iterator<Item = &'a str> + Clone {
        self.text.rsplit('\n').filter_map(move |text| self.content(text))
    }

    pub fn get(self, index: usize) -> Option<Line<'a>> {
        self.iter().nth(index)
    }

    /// Without the first `count`.
    pub fn after(self, count: usize) -> Self {
        let Some(Line { number, .. }) = self.get(count) else { return Self { text: "", ..self } };
        let passed: usize = self.text.split_inclusive('\n').take(number - self.start).map(str::len).sum();
        Self { text: &self.text[passed..], start: number, ..self }
    }

    fn content(self, line: &'a str) -> Option<&'a str> {
        const BYTE_ORDER_MARK: char = '\u{feff}';
        if self.keep == Keep::All {
            return Some(line).filter(|line| !line.is_empty());
        }
        if line.as_bytes().first().is_some_and(u8::is_ascii_digit) && !line.as_bytes().contains(&b'#') {
            return Some(line);
        }
        let is_filler = |c: char| {
            if self.keep == Keep::Gaps { c == ' ' } else { c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"') }
        };
        // A lone `""` is no blank row, but how pandas writes a missing value in a table of one column.
        Some(without_comment(line.trim_start_matches(BYTE_ORDER_MARK)))
            .filter(|text| *text == "\"\"" || !text.chars().all(is_filler))
    }
}

fn without_comment(line: &str) -> &str {
    let start = line.trim_start();
    if ["%", "//", "```"].iter().any(|mark| start.starts_with(mark)) {
        return "";
    }
    let comment = line.match_indices('#').map(|(at, _)| at).find(|&at| {
        // In `1.#INF` and `###` it is part of the value.
        let within_value = line[..at].ends_with(['.', '#']);
        !within_value && !is_spreadsheet_error(&line[at..])
    });
    &line[..comment.unwrap_or(line.len())]
}

/// A failed formula stands where a number should, so it must not pass for a comment.
fn is_spreadsheet_error(text: &str) -> bool {
    let name = text[1..].split([',', ';', '\t', ' ', '"']).next().unwrap_or_default();
    // `N/A` has two letters in most languages.
    let is_not_available =
        name.chars().count() == 3 && name.chars().nth(1) == Some('/') && name.contains(char::is_alphabetic);
    let shouts =
        (is_not_available || (name.len() > 2 && name.ends_with(['!', '?']))) && !name.contains(char::is_lowercase);
    // A number that is too wide for its column is saved as hashes.
    let is_too_wide =
        name.len() > 1 && name.chars().all(|c| c == '#') && text[1 + name.len()..].starts_with([',', ';', '\t', '"']);
    shouts || is_too_wide || matches!(name, "NV" | "YOK" | "HIÁNYZIK" | "NENÍ_K_DISPOZICI" | "GETTING_DATA")
}
