//! Random expressions, made by filling the holes of the forms in `forms.txt`.

use fastrand::Rng;

const WIDTHS: [u32; 5] = [8, 16, 32, 64, 128];
const FLOATS: &str = "0.0 0.0 -0.0 -0.0 1.0 -1.0 0.5 2.0 3.0 0.1 255.0 -128.0 65536.0 2147483648.0 1e-40 1e30";

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    /// A float that may be the result of arithmetic, so that Rust leaves the sign and payload of a NaN open.
    Float,
    /// A float whose every bit is settled.
    Exact,
    Bool,
}
use Class::*;

#[derive(Clone, Copy, PartialEq)]
struct Type(Class, u32);

impl Type {
    fn name(self) -> String {
        match self {
            Self(Signed, bits) => format!("i{bits}"),
            Self(Unsigned, bits) => format!("u{bits}"),
            Self(Float | Exact, bits) => format!("f{bits}"),
            Self(Bool, _) => "bool".into(),
        }
    }

    /// Whether a form under this heading gives the type.
    fn is(self, heading: &str) -> bool {
        match (heading, self.0) {
            ("any", _) | ("integer", Signed | Unsigned) | ("signed", Signed) | ("unsigned", Unsigned) => true,
            ("narrow", Signed | Unsigned) => self.1 < 128,
            ("float", Float) | ("exact", Exact | Float) | ("bool", Bool) => true,
            _ => false,
        }
    }
}

pub struct Generator {
    random: Rng,
    /// Each form, after its heading.
    forms: Vec<(&'static str, &'static str)>,
    /// How many functions it has made.
    made: usize,
}

/// What an expression may be made of.
#[derive(Clone, Copy)]
struct Scope {
    depth: u32,
    /// The type of `acc`, inside a loop.
    accumulator: Option<Type>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let (mut forms, mut heading) = (Vec::new(), "");
        for line in include_str!("forms.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
            match line.strip_suffix(':') {
                Some(name) => heading = name,
                None => forms.push((heading, line)),
            }
        }
        Self { random: Rng::with_seed(seed), forms, made: 0 }
    }

    /// A result type, and an expression of it in `a`, `b` and `c`. The forms take turns to be outermost.
    pub fn function(&mut self) -> (String, String) {
        let (heading, form) = self.forms[self.made % self.forms.len()];
        self.made += 1;
        let result = std::iter::repeat_with(|| self.any_type()).find(|ty| ty.is(heading));
        let (result, depth) = (result.expect("the search never ends"), self.random.u32(0..3));
        let body = self.fill(form, result, Scope { depth, accumulator: None });
        (result.name(), if result.0 == Float { format!("settle!({body})") } else { body })
    }

    fn any_type(&mut self) -> Type {
        match self.random.u32(0..10) {
            0 => Type(Bool, 1),
            1 => self.float(),
            2 => Type(Exact, self.float().1),
            _ => self.integer(),
        }
    }

    fn integer(&mut self) -> Type {
        // 128 bits are the slowest to compile, and are made of the others.
        Type(self.pick(&[Signed, Unsigned]), self.pick(&[8, 8, 16, 16, 32, 32, 32, 64, 64, 128]))
    }

    fn float(&mut self) -> Type {
        Type(Float, self.pick(&[32, 64]))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn expression(&mut self, ty: Type, scope: Scope) -> String {
        if scope.depth == 0 || self.random.u32(0..3) == 0 {
            return self.leaf(ty, scope);
        }
        let forms = Vec::from_iter(self.forms.iter().filter(|(heading, _)| ty.is(heading)).map(|&(_, form)| form));
        let form = self.pick(&forms);
        format!("({})", self.fill(form, ty, Scope { depth: scope.depth - 1, ..scope }))
    }

    fn leaf(&mut self, ty: Type, scope: Scope) -> String {
        let operand = self.pick(&["a", "b", "a", "b", "c"]);
        match (self.random.u32(0..8), ty.0) {
            (..4, _) if scope.accumulator == Some(ty) => "acc".into(),
            (_, Bool) => format!("({operand}.{} & 1 == 1)", self.integer().name()),
            (7, _) => self.literal(ty),
            _ => format!("{operand}.{}", ty.name()),
        }
    }

    fn literal(&mut self, ty: Type) -> String {
        if let Type(Float | Exact, _) = ty {
            return format!("({}{})", self.pick(&Vec::from_iter(FLOATS.split(' '))), ty.name());
        }
        let power = 1u128 << self.shift(ty);
        let choices = [power, power - 1, power + 1, self.random.u128(..12), self.random.u128(..)];
        let magnitude = self.pick(&choices);
        let (value, spare) = (self.pick(&[magnitude, magnitude, magnitude.wrapping_neg()]), 128 - ty.1);
        match ty.0 {
            Signed => format!("({}{})", (value << spare).cast_signed() >> spare, ty.name()),
            _ => format!("({}{})", value << spare >> spare, ty.name()),
        }
    }

    /// A number of bits below the type's width, and often next to that of a narrower type.
    fn shift(&mut self, ty: Type) -> u32 {
        let (width, any) = (self.pick(&WIDTHS), self.random.u32(..));
        self.pick(&[width - 1, width, ty.1 - 1, any, any]) % ty.1
    }

    /// Replaces each hole of `form`, as the top of `forms.txt` describes.
    fn fill(&mut self, form: &str, result: Type, scope: Scope) -> String {
        let (integer, float) = (self.integer(), self.float());
        let named = |letter| match letter {
            'T' => result,
            'S' => Type(Signed, result.1),
            'U' => Type(Unsigned, result.1),
            'W' => Type(result.0, 2 * result.1),
            'L' => Type(Float, result.1),
            'X' => Type(Exact, result.1),
            'I' => integer,
            'J' => Type(Unsigned, integer.1),
            'N' => Type(Unsigned, 32),
            'F' => float,
            'E' => Type(Exact, float.1),
            'B' => Type(Bool, 1),
            _ => panic!("`{letter}` names no type, in the form {form}"),
        };
        let (mut text, mut characters) = (String::new(), form.chars());
        while let Some(sigil) = characters.next() {
            let mut ty = || named(characters.next().unwrap_or_default());
            text += &match sigil {
                '$' => self.expression(ty(), scope),
                '~' => self.expression(ty(), Scope { depth: scope.depth.max(1), accumulator: Some(result) }),
                '#' => self.literal(ty()),
                '\\' => format!("{}u32", self.shift(ty())),
                '@' => ty().name(),
                other => other.into(),
            };
        }
        text
    }
}
