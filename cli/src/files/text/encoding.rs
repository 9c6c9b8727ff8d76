//! From a file's bytes to its text.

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
