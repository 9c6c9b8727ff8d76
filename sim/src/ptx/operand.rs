//! Operands and constant expressions.

use super::lexer::{Cursor, Parsed, Token};
use super::{Name, Number, Operand};

fn literal(text: &str) -> Option<Number> {
    let integer = |digits: &str, radix| {
        u64::from_str_radix(digits.trim_end_matches('U'), radix).ok().map(|value| Number::Integer(value as i64))
    };
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(&text[2..], 16),
        [b'0', b'b' | b'B', ..] => integer(&text[2..], 2),
        [b'0', b'f' | b'F', ..] => u32::from_str_radix(&text[2..], 16).ok().map(Number::Single),
        [b'0', b'd' | b'D', ..] => u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Number::Double),
        _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Number::Double),
        [b'0', b'0'..=b'9', ..] => integer(text, 8),
        _ => integer(text, 10),
    }
}

fn apply(operator: char, left: Number, right: Number) -> Option<Number> {
    match (left, right) {
        (Number::Integer(a), Number::Integer(b)) => Some(Number::Integer(match operator {
            '|' => a | b,
            '^' => a ^ b,
            '&' => a & b,
            '<' => a.wrapping_shl(b as u32),
            '>' => a.wrapping_shr(b as u32),
            '+' => a.wrapping_add(b),
            '-' => a.wrapping_sub(b),
            '*' => a.wrapping_mul(b),
            '/' => a.checked_div(b)?,
            _ => a.checked_rem(b)?,
        })),
        (Number::Double(a), Number::Double(b)) => Some(Number::Double(match operator {
            '+' => a + b,
            '-' => a - b,
            '*' => a * b,
            '/' => a / b,
            _ => return None,
        })),
        _ => None,
    }
}

/// Binary operators, loosest first. `<` and `>` stand for the shifts.
const PRECEDENCE: [&str; 6] = ["|", "^", "&", "<>", "+-", "*/%"];

impl<'a> Cursor<'a> {
    pub fn constant(&mut self) -> Parsed<Number> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Parsed<Number> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.nested(Self::unary) };
        let mut value = self.binary(level + 1)?;
        while let Token::Mark(operator) = self.peek()
            && operators.contains(operator)
            && (!"<>".contains(operator) || self.peek_ahead(1) == self.peek())
        {
            self.advance();
            if "<>".contains(operator) {
                self.advance();
            }
            let Some(result) = apply(operator, value, self.binary(level + 1)?) else {
                return self.error(format!("`{operator}` has no value for these constants"));
            };
            value = result;
        }
        Ok(value)
    }

    fn unary(&mut self) -> Parsed<Number> {
        let value = match self.peek() {
            Token::Number(text) => literal(text),
            Token::Word("WARP_SZ") => Some(Number::Integer(32)),
            Token::Mark('(') => {
                self.advance();
                let value = self.constant()?;
                return self.expect_mark(')').map(|()| value);
            }
            Token::Mark(operator @ ('-' | '+' | '~' | '!')) => {
                self.advance();
                return Ok(match (operator, self.nested(Self::unary)?) {
                    ('+', value) => value,
                    ('-', Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
                    ('-', Number::Single(bits)) => Number::Single(bits ^ (1 << 31)),
                    ('-', Number::Double(value)) => Number::Double(-value),
                    ('~', Number::Integer(value)) => Number::Integer(!value),
                    (_, Number::Integer(value)) => Number::Integer((value == 0).into()),
                    _ => return self.error(format!("`{operator}` needs an integer")),
                });
            }
            _ => None,
        };
        let Some(value) = value else { return self.expected("a number") };
        self.advance();
        Ok(value)
    }

    pub fn integer(&mut self) -> Parsed<i64> {
        match self.constant()? {
            Number::Integer(value) => Ok(value),
            _ => self.error("expected an integer, found a float"),
        }
    }

    pub fn count(&mut self) -> Parsed<u32> {
        let value = self.integer()?;
        u32::try_from(value).or_else(|_| self.error(format!("{value} is out of range here")))
    }

    /// The `+8` or `-8` after a name, or else zero.
    pub fn offset(&mut self) -> Parsed<i64> {
        if matches!(self.peek(), Token::Mark('+' | '-')) { self.integer() } else { Ok(0) }
    }

    pub fn name(&mut self) -> Parsed<Name<'a>> {
        let negated = self.eat_mark('!');
        Ok(Name { negated, text: self.word()?, component: self.eat_dotted(), offset: self.offset()? })
    }

    pub fn operand(&mut self) -> Parsed<Operand<'a>> {
        let is_name = |token| matches!(token, Token::Word(word) if word != "WARP_SZ");
        let (first, second) = (self.peek(), self.peek_ahead(1));
        let operand = if self.eat_mark('{') {
            Operand::Vector(self.list('}', Self::operand)?)
        } else if self.eat_mark('[') {
            Operand::Brackets(self.list(']', Self::operand)?)
        } else if first == Token::Mark('(') && (is_name(second) || second == Token::Mark(')')) {
            self.advance();
            Operand::List(self.list(')', Self::operand)?)
        } else if is_name(first) || (first == Token::Mark('!') && is_name(second)) {
            Operand::Name(self.name()?)
        } else if matches!(first, Token::Number(_) | Token::Word(_) | Token::Mark('(' | '-' | '+' | '~' | '!')) {
            Operand::Number(self.constant()?)
        } else {
            return self.expected("an operand");
        };
        if self.eat_mark('|') {
            return Ok(Operand::Pair(Box::new([operand, Operand::Name(self.name()?)])));
        }
        Ok(operand)
    }
}
