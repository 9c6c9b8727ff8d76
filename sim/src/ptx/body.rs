//! The statements of a function.

use std::collections::HashMap;

use super::lexer::{Cursor, Parsed, Token};
use super::{Body, Instruction, Label, Operand, SourceMark, Space};

/// The `.loc` directives so far.
#[derive(Default)]
pub struct SourceMarks {
    pub all: Vec<SourceMark>,
    /// `inlined_at` names a (file, line, column), and means the latest mark there, which may itself be inlined.
    latest: HashMap<[u32; 3], u32>,
}

impl SourceMarks {
    fn push(&mut self, position @ [file, line, _]: [u32; 3], inlined_at: Option<u32>) -> u32 {
        let index = self.all.len() as u32;
        self.all.push(SourceMark { file, line, inlined_at });
        self.latest.insert(position, index);
        index
    }
}

impl<'a> Cursor<'a> {
    /// Parses from after the function's `{` to its `}`.
    pub fn body(&mut self, marks: &mut SourceMarks) -> Parsed<Body<'a>> {
        let mut body = Body { parents: vec![0], ..Body::default() };
        let (mut scope, mut source_mark) = (0, None);
        marks.latest.clear();
        loop {
            let line = self.line();
            match (self.peek(), self.peek_ahead(1)) {
                (Token::Mark('{'), _) => {
                    self.advance();
                    body.parents.push(scope);
                    scope = body.parents.len() as u32 - 1;
                }
                (Token::Mark('}'), _) => {
                    self.advance();
                    if scope == 0 {
                        body.instructions.push(Instruction { line, source_mark, opcode: "ret", ..Default::default() });
                        return Ok(body);
                    }
                    scope = body.parents[scope as usize];
                }
                (Token::Mark(';'), _) | (Token::Dotted("extern"), _) => drop(self.advance()),
                (Token::Dotted("loc"), _) => source_mark = Some(self.source_mark(marks)?),
                (Token::Dotted("pragma"), _) => self.skip_past(';')?,
                (Token::Dotted(word), _) if Space::parse(word).is_some() => {
                    body.variables.extend(self.declaration()?.into_iter().map(|variable| (scope, variable)));
                }
                (Token::Word(name), Token::Mark(':')) => {
                    let (targets, instruction) = (self.label()?, body.instructions.len() as u32);
                    body.labels.push(Label { name, line, scope, instruction, targets });
                }
                (Token::Word(_) | Token::Mark('@'), _) => {
                    body.instructions.push(Instruction { line, scope, source_mark, ..self.instruction()? });
                }
                _ => return self.expected("an instruction, a declaration or `}`"),
            }
        }
    }

    /// Parses a label, and returns the branch targets that it names, if any.
    fn label(&mut self) -> Parsed<Vec<&'a str>> {
        self.word()?;
        self.expect_mark(':')?;
        if self.eat(Token::Dotted("branchtargets")) {
            return self.list(';', Self::word);
        }
        if matches!(self.peek(), Token::Dotted("callprototype" | "calltargets")) {
            self.skip_past(';')?;
        }
        Ok(Vec::new())
    }

    fn instruction(&mut self) -> Parsed<Instruction<'a>> {
        let guard = if self.eat_mark('@') { Some(Operand::Name(self.name()?)) } else { None };
        let opcode = self.word()?;
        let modifiers = std::iter::from_fn(|| self.eat_dotted()).collect();
        let operands = self.list(';', Self::operand)?;
        Ok(Instruction { guard, opcode, modifiers, operands, ..Instruction::default() })
    }

    fn source_mark(&mut self, marks: &mut SourceMarks) -> Parsed<u32> {
        self.advance();
        let position = self.position()?;
        let mut inlined_at = None;
        while self.eat_mark(',') {
            if self.word()? == "inlined_at" {
                let caller = self.position()?;
                inlined_at = Some(marks.latest.get(&caller).copied().unwrap_or_else(|| marks.push(caller, None)));
            } else {
                // The label of `function_name`, which may also be a section's dotted name.
                self.advance();
                self.offset()?;
            }
        }
        Ok(marks.push(position, inlined_at))
    }

    fn position(&mut self) -> Parsed<[u32; 3]> {
        Ok([self.count()?, self.count()?, self.count()?])
    }
}
