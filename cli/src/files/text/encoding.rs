//! From a file's bytes to its lines.

use std::borrow::Cow;

/// Whether a file that starts with `start` is text in some encoding.
pub fn is_text(start: &[u8]) -> bool {
    utf16_order(start).is_some() || !start.contains(&0)
}

/// UTF-8 or UTF-16, with or without a byte-order mark; failing those, Latin-1. Every line ends in `\n`.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = if let Some(unit) = utf16_order(bytes) {
        let units = bytes.chunks(2).map(|pair| pair.try_into().map_or(0xfffd, unit));
        char::decode_utf16(units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    } else {
        str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Cow::Borrowed)
    };
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

fn utf16_order(bytes: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] => None,
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1, as editors count.
    pub number: usize,
    pub text: &'a str,
}

/// The lines that have something on them, less their comments. Delimiters alone are something if cells may be `missing`.
pub fn lines(text: &str, missing: bool) -> Vec<Line<'_>> {
    const BYTE_ORDER_MARK: char = '\u{feff}';
    const DOS_END_OF_FILE: char = '\u{1a}';
    let is_filler = |c: char| if missing { c == ' ' } else { c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"') };
    let lines = text.trim_end_matches(DOS_END_OF_FILE).split('\n').zip(1..);
    lines
        .map(|(text, number)| Line { number, text: without_comment(text.trim_start_matches(BYTE_ORDER_MARK)) })
        // A lone `""` is no blank row, but how pandas writes a missing value in a table of one column.
        .filter(|line| line.text == "\"\"" || !line.text.chars().all(is_filler))
        .collect()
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
