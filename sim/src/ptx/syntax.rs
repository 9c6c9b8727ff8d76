//! The syntax tree, which borrows its names from the text.

use std::collections::HashMap;

use super::{Space, Type};

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub version: (u32, u32),
    pub target: &'a str,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Pairs of (alias, function).
    pub aliases: Vec<(&'a str, &'a str)>,
    pub files: HashMap<u32, String>,
    pub source_marks: Vec<SourceMark>,
}

/// A `.loc` directive.
#[derive(Clone, Copy, Debug)]
pub struct SourceMark {
    pub file: u32,
    pub line: u32,
    /// An earlier entry of [`Module::source_marks`].
    pub inlined_at: Option<u32>,
}

#[derive(Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub line: u32,
    pub space: Space,
    pub ty: Type,
    /// 2 or 4 for a vector type, else 1.
    pub vector: usize,
    pub align: usize,
    /// Zero for an array of unknown size.
    pub size: usize,
    /// The `N` of `%r<N>`.
    pub numbered: Option<u32>,
    /// Each value with its index, in elements of `ty`.
    pub initial: Vec<(usize, Initial<'a>)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Initial<'a> {
    Number(Number),
    /// The address of a variable or function, shifted right by `shift` bits for the form `0xff00(name)`.
    Address {
        name: &'a str,
        offset: i64,
        shift: u32,
    },
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// Directives such as `.maxntid`, each with its numbers.
    pub tuning: Vec<(&'a str, Vec<u32>)>,
    pub body: Option<Body<'a>>,
}

/// A function's statements, with its braces turned into numbered scopes. Scope 0 is the outermost.
#[derive(Debug, Default)]
pub struct Body<'a> {
    /// The parent of each scope, which always has a lower number, except that scope 0 is its own.
    pub parents: Vec<u32>,
    pub variables: Vec<(u32, Variable<'a>)>,
    pub labels: Vec<Label<'a>>,
    /// The last is always a `ret`, so that no path runs off the end.
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Debug)]
pub struct Label<'a> {
    pub name: &'a str,
    pub line: u32,
    pub scope: u32,
    /// The index of the instruction that follows.
    pub instruction: u32,
    /// The labels of a `.branchtargets` list.
    pub targets: Vec<&'a str>,
}

#[derive(Debug, Default)]
pub struct Instruction<'a> {
    pub line: u32,
    pub scope: u32,
    pub source_mark: Option<u32>,
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    /// Without their dots.
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

impl Instruction<'_> {
    /// The opcode with its modifiers, such as `ld.global.f32`.
    pub fn mnemonic(&self) -> String {
        self.modifiers.iter().fold(self.opcode.to_owned(), |text, modifier| text + "." + modifier)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    /// The bits of a `0f` literal.
    Single(u32),
    Double(f64),
}

impl Number {
    /// The bits of this literal as an operand of type `ty`.
    pub fn bits(self, ty: Type) -> u64 {
        match self {
            Self::Integer(value) if ty == Type::F32 => (value as f32).to_bits().into(),
            Self::Integer(value) if ty == Type::F64 => (value as f64).to_bits(),
            Self::Integer(value) => value as u64,
            Self::Single(bits) if ty == Type::F64 => f64::from(f32::from_bits(bits)).to_bits(),
            Self::Single(bits) => bits.into(),
            Self::Double(value) if ty.bits == 32 => (value as f32).to_bits().into(),
            Self::Double(value) => value.to_bits(),
        }
    }
}

/// A register, variable, label or function, as in `!%p`, `%tid.x` or `table+8`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Name<'a> {
    pub text: &'a str,
    pub component: Option<&'a str>,
    pub offset: i64,
    pub negated: bool,
}

#[derive(Debug, PartialEq)]
pub enum Operand<'a> {
    Name(Name<'a>),
    Number(Number),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<Operand<'a>>),
    /// `[a]`, or `[texture, {x, y}]`
    Brackets(Vec<Operand<'a>>),
    /// `a|b`
    Pair(Box<[Operand<'a>; 2]>),
}
