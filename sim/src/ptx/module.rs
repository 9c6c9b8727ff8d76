//! The top level of a module.

use super::body::SourceMarks;
use super::lexer::{Cursor, Parsed, Token};
use super::{Function, Module};

pub fn parse(text: &str) -> Parsed<Module<'_>> {
    let mut cursor = Cursor::new(text)?;
    let mut module = Module { version: cursor.version()?, target: cursor.target()?, ..Module::default() };
    let mut marks = SourceMarks::default();
    while cursor.peek() != Token::End {
        cursor.item(&mut module, &mut marks)?;
    }
    Ok(Module { source_marks: marks.all, ..module })
}

/// Undoes the escapes in a path: `\\`, `\"`, and three octal digits for any other byte.
fn unescape(text: &str) -> String {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, tail) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail)
            }
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}

impl<'a> Cursor<'a> {
    fn version(&mut self) -> Parsed<(u32, u32)> {
        if !self.eat(Token::Dotted("version")) {
            return self.expected("`.version`, which starts every PTX module");
        }
        let parts = if let Token::Number(text) = self.peek() { text.split_once('.') } else { None };
        let Some((Ok(major), Ok(minor))) = parts.map(|(major, minor)| (major.parse(), minor.parse())) else {
            return self.expected("a version such as `8.0`");
        };
        self.advance();
        Ok((major, minor))
    }

    fn target(&mut self) -> Parsed<&'a str> {
        if !self.eat(Token::Dotted("target")) {
            return self.expected("`.target`");
        }
        let target = self.word()?;
        while self.eat_mark(',') {
            self.word()?;
        }
        Ok(target)
    }

    fn item(&mut self, module: &mut Module<'a>, marks: &mut SourceMarks) -> Parsed<()> {
        let Token::Dotted(directive) = self.peek() else { return self.expected("a directive such as `.entry`") };
        if matches!(directive, "global" | "const" | "shared") {
            module.variables.extend(self.declaration()?);
            return Ok(());
        }
        let line = self.line();
        self.advance();
        match directive {
            "visible" | "extern" | "weak" | "common" => {}
            "entry" | "func" => module.functions.push(self.function(directive == "entry", marks)?),
            "pragma" => self.skip_past(';')?,
            "section" => self.skip_past('}')?,
            "file" => module.files.extend([self.file()?]),
            "address_size" if self.count()? == 64 => {}
            "address_size" => return Err(crate::ParseError::new(line, "only `.address_size 64` is supported")),
            "alias" => match self.list(';', Self::word)?[..] {
                [alias, function] => module.aliases.push((alias, function)),
                _ => return Err(crate::ParseError::new(line, "`.alias` takes two names")),
            },
            _ => return Err(crate::ParseError::new(line, format!("`.{directive}` is not a directive of a module"))),
        }
        Ok(())
    }

    fn file(&mut self) -> Parsed<(u32, String)> {
        let index = self.count()?;
        let mut path = std::path::PathBuf::new();
        // Either a whole path, or a folder and then a name.
        while let Token::Text(part) = self.peek() {
            self.advance();
            path.push(unescape(part));
        }
        while self.eat_mark(',') {
            self.integer()?;
        }
        Ok((index, path.to_string_lossy().into_owned()))
    }

    fn function(&mut self, is_kernel: bool, marks: &mut SourceMarks) -> Parsed<Function<'a>> {
        let results = if !is_kernel && self.eat_mark('(') { self.list(')', Self::parameter)? } else { Vec::new() };
        let (line, name) = (self.line(), self.word()?);
        let parameters = if self.eat_mark('(') { self.list(')', Self::parameter)? } else { Vec::new() };
        let mut tuning = Vec::new();
        while let Some(directive) = self.eat_dotted() {
            if directive == "pragma" {
                self.skip_past(';')?;
            }
            let mut numbers = Vec::new();
            while matches!(self.peek(), Token::Number(_)) {
                numbers.push(self.count()?);
                self.eat_mark(',');
            }
            tuning.push((directive, numbers));
        }
        let body = if self.eat_mark(';') { None } else { Some(self.expect_mark('{').and_then(|()| self.body(marks))?) };
        Ok(Function { name, line, is_kernel, results, parameters, tuning, body })
    }
}
