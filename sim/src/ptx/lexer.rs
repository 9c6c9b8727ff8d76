//! Tokens, and a cursor over them.

use std::fmt;

use crate::ParseError;

pub type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A directive, type or modifier, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    /// A string, without its quotes.
    Text(&'a str),
    Mark(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) => write!(f, "`{text}`"),
            Self::Dotted(text) => write!(f, "`.{text}`"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_debug()),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// The first index from `start` on at which `goes_on` is false.
fn scan(bytes: &[u8], start: usize, goes_on: impl Fn(usize) -> bool) -> usize {
    (start..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())
}

/// The token that `text` starts with, or none for space and comments, and its length.
fn first_token(text: &str) -> Result<(Option<Token<'_>>, usize), &'static str> {
    let bytes = text.as_bytes();
    Ok(match bytes {
        [b' ' | b'\t' | b'\r' | b'\n' | 0, ..] => (None, 1),
        [b'/', b'/', ..] | [b'#', ..] => (None, text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => (None, text[2..].find("*/").ok_or("this comment never ends")? + 4),
        [b'"', ..] => {
            let mut end = 1;
            loop {
                match bytes.get(end) {
                    Some(b'"') => break (Some(Token::Text(&text[1..end])), end + 1),
                    Some(b'\\') => end += 2,
                    Some(b'\n') | None => return Err("this string never ends"),
                    Some(_) => end += 1,
                }
            }
        }
        [b'.', next, ..] if is_word_byte(*next) => {
            let in_double_colon = |at: usize| bytes[at..].starts_with(b"::") || bytes[at - 1..].starts_with(b"::");
            let end = scan(bytes, 1, |at| is_word_byte(bytes[at]) || in_double_colon(at));
            (Some(Token::Dotted(&text[1..end])), end)
        }
        [b'0'..=b'9', ..] => {
            let is_decimal = !matches!(bytes, [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]);
            let is_exponent_sign = |at: usize| is_decimal && matches!(bytes[at - 1..=at], [b'e' | b'E', b'+' | b'-']);
            let end = scan(bytes, 1, |at| is_word_byte(bytes[at]) || bytes[at] == b'.' || is_exponent_sign(at));
            (Some(Token::Number(&text[..end])), end)
        }
        [first, ..] if is_word_byte(*first) || *first == b'%' => {
            let end = scan(bytes, 1, |at| is_word_byte(bytes[at]));
            (Some(if &text[..end] == "%" { Token::Mark('%') } else { Token::Word(&text[..end]) }), end)
        }
        _ => text.chars().next().map_or((None, 0), |mark| (Some(Token::Mark(mark)), mark.len_utf8())),
    })
}

pub struct Cursor<'a> {
    /// Each token with its line. The last is always [`Token::End`].
    tokens: Vec<(Token<'a>, u32)>,
    position: usize,
    depth: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(mut text: &'a str) -> Parsed<Self> {
        let mut tokens = Vec::new();
        let mut line = 1u32;
        while !text.is_empty() {
            let (token, length) = first_token(text).map_err(|message| ParseError::new(line, message))?;
            match token {
                Some(token) => tokens.push((token, line)),
                None => line += text[..length].bytes().filter(|&byte| byte == b'\n').count() as u32,
            }
            text = &text[length..];
        }
        tokens.push((Token::End, tokens.last().map_or(1, |last| last.1)));
        Ok(Self { tokens, position: 0, depth: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_ahead(0)
    }

    pub fn peek_ahead(&self, distance: usize) -> Token<'a> {
        self.tokens.get(self.position + distance).map_or(Token::End, |entry| entry.0)
    }

    pub fn line(&self) -> u32 {
        self.tokens[self.position].1
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += usize::from(token != Token::End);
        token
    }

    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat_mark(&mut self, mark: char) -> bool {
        self.eat(Token::Mark(mark))
    }

    pub fn eat_dotted(&mut self) -> Option<&'a str> {
        let Token::Dotted(text) = self.peek() else { return None };
        self.advance();
        Some(text)
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(ParseError::new(self.line(), message))
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.error(format!("expected {what}, found {}", self.peek()))
    }

    /// A missing mark is blamed on the line that it should have ended, not on the next.
    pub fn expect_mark(&mut self, mark: char) -> Parsed<()> {
        if self.eat_mark(mark) {
            return Ok(());
        }
        let line = self.tokens[self.position.saturating_sub(1)].1;
        self.expected(&format!("`{mark}`")).map_err(|error| ParseError { line, ..error })
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        let Token::Word(word) = self.peek() else { return self.expected("a name") };
        self.advance();
        Ok(word)
    }

    /// Runs a rule that may contain itself, refusing input deep enough to overflow the stack.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == 32 {
            return self.error("this is nested too deeply");
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Parses items separated by commas, up to and including `close`.
    pub fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if self.eat_mark(close) {
            return Ok(items);
        }
        loop {
            items.push(self.nested(&mut item)?);
            if !self.eat_mark(',') {
                return self.expect_mark(close).map(|()| items);
            }
        }
    }

    pub fn skip_past(&mut self, mark: char) -> Parsed<()> {
        while ![Token::Mark(mark), Token::End].contains(&self.peek()) {
            self.advance();
        }
        self.expect_mark(mark)
    }
}
