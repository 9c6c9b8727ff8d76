//! As much of Rust's grammar as finding a module takes. A parser would add to every first build.

use std::{collections::BTreeSet, iter};

/// `text` with only its `mod kernels`, at the same lines and columns. One that is never closed is left for rustc.
pub fn module(text: &str) -> Option<String> {
    let tokens: Vec<_> = tokens(text).collect();
    let (mut depth, mut start) = (0, None);
    let end = tokens.iter().enumerate().find_map(|(place, &(offset, token))| {
        match token {
            "{" => depth += 1,
            "}" => depth -= 1,
            "mod" if depth == 0 && tokens.get(place + 1).is_some_and(|next| next.1 == "kernels") => {
                start = Some(offset)
            }
            _ => {}
        }
        (start.is_some() && depth == 0 && matches!(token, "}" | ";")).then_some(offset + 1)
    });
    let (before, module) = text[..end.unwrap_or(text.len())].split_at(start?);
    let indent = before.chars().rev().take_while(|&c| c != '\n').count();
    Some("\n".repeat(before.matches('\n').count()) + &" ".repeat(indent) + module + "\n")
}

/// The words of `text` that may name a crate: those before a `::`, or after `use` or `extern crate`.
pub fn roots(text: &str) -> BTreeSet<String> {
    let tokens: Vec<_> = iter::once("").chain(tokens(text).map(|(_, token)| token)).chain([""]).collect();
    let is_root = |near: &&[&str]| matches!(near, ["use" | "crate", _, _] | [_, _, "::"]);
    tokens.windows(3).filter(is_root).map(|near| near[1].to_owned()).collect()
}

/// Each word, mark, literal and comment, with its offset.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    iter::from_fn(move || {
        rest = rest.trim_start();
        let offset = text.len() - rest.len();
        let token;
        (token, rest) = rest.split_at(length(rest, rest.chars().next()?).unwrap_or(rest.len()));
        Some((offset, token))
    })
}

/// That of the token at the start of `text`, or `None` if it runs to the end.
fn length(text: &str, first: char) -> Option<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let raw = ["r", "br", "cr"].iter().find_map(|prefix| text.strip_prefix(prefix));
    if let Some(raw) = raw.filter(|raw| raw.trim_start_matches('#').starts_with('"')) {
        let (hashes, inside) = raw.split_once('"')?;
        return Some(text.len() - inside.split_once(&format!("\"{hashes}"))?.1.len());
    }
    // Any other `'` starts a lifetime or a label.
    let is_character = first == '\'' && (text[1..].starts_with('\\') || text.chars().nth(2) == Some('\''));
    if first == '"' || is_character {
        let mut inside = text.char_indices().skip(1);
        loop {
            match inside.next()? {
                (_, '\\') => _ = inside.next(),
                (offset, last) if last == first => return Some(offset + 1),
                _ => {}
            }
        }
    }
    match text.as_bytes() {
        [b'/', b'/', ..] => text.find('\n'),
        [b'/', b'*', ..] => block_comment(text.as_bytes()),
        [b':', b':', ..] => Some(2),
        _ if is_in_word(first) => text.find(|c| !is_in_word(c)),
        _ => Some(first.len_utf8()),
    }
}

fn block_comment(text: &[u8]) -> Option<usize> {
    let (mut depth, mut offset) = (1, 2);
    while depth > 0 {
        (depth, offset) = match text.get(offset..offset + 2)? {
            b"/*" => (depth + 1, offset + 2),
            b"*/" => (depth - 1, offset + 2),
            _ => (depth, offset + 1),
        };
    }
    Some(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_module_keeps_its_lines_and_columns_whatever_braces_its_literals_hold() {
        let inside = r##"{ fn f<'a>(_: &'a u8) { ('}', '\'', "\\", "\"}", r#"}"}"#, br"\", 'é'); } /* /* } */ } */ // }
        }"##;
        let text =
            format!("// mod kernels {{\nmod other {{ mod kernels {{}} }}\npub mod kernels {inside}\nfn main() {{}}\n");
        assert_eq!(module(&text).unwrap(), format!("\n\n    mod kernels {inside}\n"));
        assert_eq!(module("use a::b;\r\nmod kernels;\r\nmod more;").unwrap(), "\nmod kernels;\n");
        assert_eq!(module("mod kernels { \"").unwrap(), "mod kernels { \"\n");
        assert_eq!(module("mod kernels_too {} fn main() { \"mod kernels {}\"; }"), None);
    }

    #[test]
    fn a_variable_or_a_comment_names_no_crate() {
        let roots = roots("use glam as g; extern crate libm; fn f(image: u8) { half::f16::ONE } // rand::random");
        assert_eq!(Vec::from_iter(roots), ["f16", "glam", "half", "libm"]);
    }
}
