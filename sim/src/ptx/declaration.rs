//! Declarations of variables, registers and parameters.

use super::lexer::{Cursor, Parsed, Token};
use super::{Initial, Number, Space, Type, Variable};

/// Far above what any state space holds, and small enough that sums of sizes cannot overflow.
const MAX_VARIABLE_BYTES: usize = 1 << 32;

/// What the names of one declaration share.
#[derive(Clone, Copy)]
struct Specifiers {
    space: Space,
    ty: Type,
    vector: usize,
    align: usize,
}

impl<'a> Cursor<'a> {
    /// Parses from the state space to the `;`.
    pub fn declaration(&mut self) -> Parsed<Vec<Variable<'a>>> {
        let specifiers = self.specifiers()?;
        self.list(';', |cursor| cursor.declarator(specifiers))
    }

    pub fn parameter(&mut self) -> Parsed<Variable<'a>> {
        let specifiers = self.specifiers()?;
        if !matches!(specifiers.space, Space::Param | Space::Register) {
            return self.error("a parameter must be declared `.param` or `.reg`");
        }
        self.declarator(specifiers)
    }

    fn specifiers(&mut self) -> Parsed<Specifiers> {
        let space = if let Token::Dotted(name) = self.peek() { Space::parse(name) } else { None };
        let Some(space) = space else { return self.expected("a state space such as `.param`") };
        self.advance();
        let (mut ty, mut vector, mut align, mut describes_pointee) = (None, 1, 1, false);
        while let Some(word) = self.eat_dotted() {
            match word {
                "v2" => vector = 2,
                "v4" => vector = 4,
                "ptr" => describes_pointee = true,
                "attribute" => self.skip_past(')')?,
                "align" => match self.count()? as usize {
                    bytes if !bytes.is_power_of_two() || bytes > 1 << 16 => {
                        return self.error(format!("an alignment must be a power of two up to 65536, not {bytes}"));
                    }
                    _ if describes_pointee => {}
                    bytes => align = bytes,
                },
                _ if describes_pointee && Space::parse(word).is_some() => {}
                _ if ty.is_none() && Type::parse(word).is_some() => ty = Type::parse(word),
                _ => return self.error(format!("`.{word}` is not a type that the simulator knows")),
            }
        }
        let Some(ty) = ty else { return self.expected("a type") };
        Ok(Specifiers { space, ty, vector, align: align.max(ty.bytes() * vector) })
    }

    fn declarator(&mut self, Specifiers { space, ty, vector, align }: Specifiers) -> Parsed<Variable<'a>> {
        let (line, name) = (self.line(), self.word()?);
        let mut numbered = None;
        if self.eat_mark('<') {
            numbered = Some(self.count()?);
            self.expect_mark('>')?;
        }
        let mut extents = Vec::new();
        while self.eat_mark('[') {
            extents.push(if self.peek() == Token::Mark(']') { 0 } else { self.count()? as usize });
            self.expect_mark(']')?;
        }
        if vector > 1 {
            extents.push(vector);
        }
        let mut initial = Vec::new();
        if self.eat_mark('=') {
            self.initializer(&extents, 0, &mut initial)?;
        }
        let given = initial.iter().map(|(index, _)| index.saturating_add(1)).max().unwrap_or(0);
        let elements = if extents.first() == Some(&0) { given } else { product(&extents) };
        let size = elements.saturating_mul(ty.bytes());
        if size > MAX_VARIABLE_BYTES {
            return self.error(format!("`{name}` is larger than 4 GiB"));
        }
        if given > elements {
            return self.error(format!("`{name}` has more initial values than elements"));
        }
        Ok(Variable { name, line, space, ty, vector, align, size, numbered, initial })
    }

    /// Parses a value or a braced list for the elements from `start` on. A short list leaves zeros.
    fn initializer(&mut self, extents: &[usize], start: usize, values: &mut Vec<(usize, Initial<'a>)>) -> Parsed<()> {
        if !self.eat_mark('{') {
            values.push((start, self.initial_value()?));
            return Ok(());
        }
        let inner = extents.get(1..).unwrap_or_default();
        let mut next = start;
        let item = |cursor: &mut Self| {
            let stride = if cursor.peek() == Token::Mark('{') { product(inner) } else { 1 };
            cursor.initializer(inner, next, values).map(|()| next = next.saturating_add(stride))
        };
        self.list('}', item).map(drop)
    }

    fn initial_value(&mut self) -> Parsed<Initial<'a>> {
        if let Token::Word(_) = self.peek() {
            // Global and constant addresses are already generic here, so `generic(name)` is just `name`.
            let wrapped = self.peek_ahead(1) == Token::Mark('(') && self.eat(Token::Word("generic"));
            if wrapped {
                self.advance();
            }
            let name = self.word()?;
            if wrapped {
                self.expect_mark(')')?;
            }
            return Ok(Initial::Address { name, offset: self.offset()?, shift: 0 });
        }
        let number = self.constant()?;
        let (Number::Integer(mask), true) = (number, self.eat_mark('(')) else { return Ok(Initial::Number(number)) };
        let shift = mask.trailing_zeros() % 64;
        let value = match self.nested(Self::initial_value)? {
            Initial::Address { name, offset, .. } => Initial::Address { name, offset, shift },
            Initial::Number(value) => Initial::Number(Number::Integer(value.bits(Type::U64) as i64 >> shift)),
        };
        self.expect_mark(')').map(|()| value)
    }
}

fn product(extents: &[usize]) -> usize {
    extents.iter().fold(1, |product, &extent| product.saturating_mul(extent))
}
