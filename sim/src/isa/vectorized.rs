//! AVX2 forms of the commonest instructions. Each gives the same bits as the general form in its family's file.

use std::arch::x86_64::{_mm256_castsi256_ps, _mm256_loadu_si256, _mm256_movemask_ps};

use super::arithmetic::QUIET_F64;
use super::compare::Relation;
use crate::compile::{Action, Decoder};
use crate::exec::{Class, Row, Slot, Word};
use crate::float::Format;
use crate::ptx::{Kind, Type};

/// A value as one lane of a register holds it.
trait Lane: Copy + PartialOrd + 'static {
    type Word: Word;
    fn from_word(word: Self::Word) -> Self;
    fn to_word(self) -> Self::Word;
}

macro_rules! lanes {
    ($($ty:ty: $word:ty, $from:expr, $to:expr;)*) => {$(
        impl Lane for $ty {
            type Word = $word;
            #[inline(always)]
            fn from_word(word: $word) -> Self {
                $from(word)
            }
            #[inline(always)]
            fn to_word(self) -> $word {
                $to(self)
            }
        }
    )*};
}

lanes! {
    u16: u32, |word| word as u16, u32::from;
    i16: u32, |word| word as i16, |value| value as u32;
    u32: u32, u32::from, u32::from;
    i32: u32, u32::cast_signed, i32::cast_unsigned;
    u64: u64, u64::from, u64::from;
    i64: u64, u64::cast_signed, i64::cast_unsigned;
    f32: u32, f32::from_bits, |value: f32| if value.is_nan() { i32::MAX as u32 } else { value.to_bits() };
    f64: u64, f64::from_bits, f64::to_bits;
}

/// The result's register and up to three sources, of which the last is repeated to fill the array.
#[derive(Clone, Copy)]
struct Operands(Slot, [Slot; 3]);

impl Operands {
    #[target_feature(enable = "avx2,fma,f16c")]
    fn three<A: Lane, B: Lane, C: Lane, D: Lane>(
        self,
        rule: impl Fn(A, B, C) -> D + Send + Sync + 'static,
    ) -> Option<Action> {
        let Self(target, [a, b, c]) = self;
        let classes = [D::Word::CLASS, A::Word::CLASS, B::Word::CLASS, C::Word::CLASS];
        if [target, a, b, c].map(Slot::class) != classes {
            return None;
        }
        Some(Action::run(move |cx| {
            let (a, b, c) = (cx.registers.row(a), cx.registers.row(b), cx.registers.row(c));
            let mut results = [D::Word::default(); 32];
            for lane in 0..32 {
                results[lane] = rule(A::from_word(a[lane]), B::from_word(b[lane]), C::from_word(c[lane])).to_word();
            }
            cx.registers.set_row(target, cx.lanes, &results);
            Ok(())
        }))
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    fn two<A: Lane, B: Lane, D: Lane>(self, rule: impl Fn(A, B) -> D + Send + Sync + 'static) -> Option<Action> {
        self.three(move |a, b, _: B| rule(a, b))
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    fn one<A: Lane, D: Lane>(self, rule: impl Fn(A) -> D + Send + Sync + 'static) -> Option<Action> {
        self.three(move |a, _: A, _: A| rule(a))
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    fn select<W: Word>(self) -> Action {
        let Self(target, [a, b, choice]) = self;
        Action::run(move |cx| {
            let (a, b, chosen) = (cx.registers.row::<W>(a), cx.registers.row::<W>(b), cx.registers.predicate(choice));
            let mut results = *b;
            for lane in 0..32 {
                let (first, second) = (a[lane], b[lane]);
                results[lane] = if chosen & 1 << lane != 0 { first } else { second };
            }
            cx.registers.set_row(target, cx.lanes, &results);
            Ok(())
        })
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    fn compare<T: Lane>(self, relation: Relation) -> Option<Action> {
        let Self(target, [a, b, _]) = self;
        let [less, equal, greater, unordered] = relation.map(|holds| u32::from(holds) << 31);
        if [a, b].map(Slot::class) != [T::Word::CLASS; 2] {
            return None;
        }
        Some(Action::run(move |cx| {
            let (a, b, mut outcomes) = (cx.registers.row(a), cx.registers.row(b), [0; 32]);
            for lane in 0..32 {
                let (a, b) = (T::from_word(a[lane]), T::from_word(b[lane]));
                outcomes[lane] = if a < b {
                    less
                } else if a == b {
                    equal
                } else if a > b {
                    greater
                } else {
                    unordered
                };
            }
            cx.registers.set_predicate(target, cx.lanes, sign_bits(&outcomes));
            Ok(())
        }))
    }
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn sign_bits(row: &Row<u32>) -> u32 {
    let mut bits = 0;
    for (index, eight) in row.as_chunks::<8>().0.iter().enumerate() {
        // SAFETY: eight words are the 256 bits that this loads.
        let vector = unsafe { _mm256_loadu_si256(eight.as_ptr().cast()) };
        bits |= (_mm256_movemask_ps(_mm256_castsi256_ps(vector)) as u32) << (8 * index);
    }
    bits
}

/// The vectorized form of a lanewise instruction, if it has one and the host can run it.
pub fn find(d: &Decoder, target: Slot, sources: &[(Slot, Type)]) -> Option<Action> {
    let last = sources.len().checked_sub(1).filter(|_| d.may_vectorize())?;
    let (name, operands) =
        (d.instruction.mnemonic(), Operands(target, [0, 1, 2].map(|index| sources[index.min(last)].0)));
    // SAFETY: `may_vectorize` is true only if the host has the features.
    unsafe {
        moves(&name, last + 1, operands)
            .or_else(|| integers(&name, operands))
            .or_else(|| floats(&name.replace(".rn.", "."), operands))
            .or_else(|| conversions(&name, operands))
    }
}

pub fn find_comparison(d: &Decoder, ty: Type, relation: Relation, target: Slot, [a, b]: [Slot; 2]) -> Option<Action> {
    let operands = (d.may_vectorize() && !ty.paired).then_some(Operands(target, [a, b, b]))?;
    // SAFETY: `may_vectorize` is true only if the host has the features.
    unsafe {
        match (ty.kind, ty.bits) {
            (Kind::Signed, 16) => operands.compare::<i16>(relation),
            (Kind::Signed, 32) => operands.compare::<i32>(relation),
            (Kind::Signed, 64) => operands.compare::<i64>(relation),
            (Kind::Unsigned | Kind::Bits, 16) => operands.compare::<u16>(relation),
            (Kind::Unsigned | Kind::Bits, 32) => operands.compare::<u32>(relation),
            (Kind::Unsigned | Kind::Bits, 64) => operands.compare::<u64>(relation),
            (Kind::Float(Format::F32), _) => operands.compare::<f32>(relation),
            (Kind::Float(Format::F64), _) => operands.compare::<f64>(relation),
            _ => None,
        }
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn moves(name: &str, sources: usize, o: Operands) -> Option<Action> {
    let (opcode, ty) = name.split_once('.')?;
    let class = Class::of(Type::parse(ty)?);
    let is_uniform = [o.0, o.1[0], o.1[1]].map(Slot::class) == [class; 3];
    match (opcode, sources, class) {
        ("mov", 1, Class::Narrow) => o.one(|a: u32| a),
        ("mov", 1, Class::Wide) => o.one(|a: u64| a),
        ("mov", 2, Class::Narrow) if ty == "b32" => o.two(|low: u16, high: u32| high << 16 | u32::from(low)),
        ("mov", 2, Class::Wide) => o.two(|low: u32, high: u32| u64::from(high) << 32 | u64::from(low)),
        ("selp", _, Class::Narrow) if is_uniform => Some(o.select::<u32>()),
        ("selp", _, Class::Wide) if is_uniform => Some(o.select::<u64>()),
        _ => None,
    }
}

/// A 16-bit instruction shares the 32-bit form where the bits above 16 cannot reach those below.
#[target_feature(enable = "avx2,fma,f16c")]
fn integers(name: &str, o: Operands) -> Option<Action> {
    match name.rsplit_once('.')? {
        ("add", "s32" | "u32" | "s16" | "u16") => o.two(u32::wrapping_add),
        ("add", "s64" | "u64") => o.two(u64::wrapping_add),
        ("sub", "s32" | "u32" | "s16" | "u16") => o.two(u32::wrapping_sub),
        ("sub", "s64" | "u64") => o.two(u64::wrapping_sub),
        ("neg", "s32") => o.one(u32::wrapping_neg),
        ("neg", "s64") => o.one(u64::wrapping_neg),
        ("mul.lo", "s32" | "u32" | "s16" | "u16") => o.two(u32::wrapping_mul),
        ("mul.lo", "s64" | "u64") => o.two(u64::wrapping_mul),
        ("mul.hi", "u32") => o.two(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        ("mul.wide", "u32") => o.two(|a: u32, b: u32| u64::from(a) * u64::from(b)),
        ("mul.wide", "s32") => o.two(|a: i32, b: i32| i64::from(a) * i64::from(b)),
        ("mad.lo", "s32" | "u32") => o.three(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        ("mad.lo", "s64" | "u64") => o.three(|a: u64, b: u64, c: u64| a.wrapping_mul(b).wrapping_add(c)),
        ("mad.wide", "u32") => o.three(|a: u32, b: u32, c: u64| c.wrapping_add(u64::from(a) * u64::from(b))),
        ("min", "s32") => o.two(i32::min),
        ("max", "s32") => o.two(i32::max),
        ("min", "u32") => o.two(u32::min),
        ("max", "u32") => o.two(u32::max),
        ("min", "u64") => o.two(u64::min),
        ("max", "u64") => o.two(u64::max),
        ("and", "b32" | "b16") => o.two(|a: u32, b: u32| a & b),
        ("and", "b64") => o.two(|a: u64, b: u64| a & b),
        ("or", "b32" | "b16") => o.two(|a: u32, b: u32| a | b),
        ("or", "b64") => o.two(|a: u64, b: u64| a | b),
        ("xor", "b32" | "b16") => o.two(|a: u32, b: u32| a ^ b),
        ("xor", "b64") => o.two(|a: u64, b: u64| a ^ b),
        ("not", "b32" | "b16") => o.one(|a: u32| !a),
        ("not", "b64") => o.one(|a: u64| !a),
        ("shl", "b32" | "b16") => o.two(u32::unbounded_shl),
        ("shl", "b64") => o.two(u64::unbounded_shl),
        ("shr", "u32" | "b32") => o.two(u32::unbounded_shr),
        ("shr", "u64" | "b64") => o.two(u64::unbounded_shr),
        ("shr", "s32") => o.two(|a: i32, by: u32| a >> by.min(31)),
        ("shr", "s64") => o.two(|a: i64, by: u32| a >> by.min(63)),
        _ => None,
    }
}

/// Gives an `f64` result the NaN that the GPU would: the first among `operands`, or else its own.
#[inline(always)]
fn with_nan_of(result: f64, operands: [f64; 3]) -> f64 {
    let pick = |first: f64, otherwise: u64| if first.is_nan() { first.to_bits() | QUIET_F64 } else { otherwise };
    let nan = pick(operands[0], pick(operands[1], pick(operands[2], Format::F64.nan())));
    if result.is_nan() { f64::from_bits(nan) } else { result }
}

/// `name` has lost any `.rn`, which is the default.
#[target_feature(enable = "avx2,fma,f16c")]
fn floats(name: &str, o: Operands) -> Option<Action> {
    // The host's minimum and maximum may pick either zero, so equal operands are settled by their sign bits.
    let both = |a: f32, b: f32, join: fn(u32, u32) -> u32| f32::from_bits(join(a.to_bits(), b.to_bits()));
    match name {
        "add.f32" => o.two(|a: f32, b: f32| a + b),
        "sub.f32" => o.two(|a: f32, b: f32| a - b),
        "mul.f32" => o.two(|a: f32, b: f32| a * b),
        "fma.f32" => o.three(f32::mul_add),
        "div.f32" | "div.full.f32" => o.two(|a: f32, b: f32| a / b),
        "rcp.f32" | "rcp.approx.f32" => o.one(f32::recip),
        "sqrt.f32" | "sqrt.approx.f32" => o.one(f32::sqrt),
        "rsqrt.approx.f32" => o.one(|a: f32| f64::from(a).sqrt().recip() as f32),
        "abs.f32" => o.one(f32::abs),
        "neg.f32" => o.one(|a: f32| -a),
        "min.f32" => o.two(move |a: f32, b: f32| if a == b { both(a, b, |a, b| a | b) } else { a.min(b) }),
        "max.f32" => o.two(move |a: f32, b: f32| if a == b { both(a, b, |a, b| a & b) } else { a.max(b) }),
        "add.f64" => o.two(|a: f64, b: f64| with_nan_of(a + b, [b, a, a])),
        "sub.f64" => o.two(|a: f64, b: f64| with_nan_of(a - b, [b, a, a])),
        "mul.f64" => o.two(|a: f64, b: f64| with_nan_of(a * b, [b, a, a])),
        "div.f64" => o.two(|a: f64, b: f64| with_nan_of(a / b, [a, b, b])),
        "fma.f64" => o.three(|a: f64, b: f64, c: f64| with_nan_of(a.mul_add(b, c), [b, c, a])),
        "sqrt.f64" => o.one(|a: f64| with_nan_of(a.sqrt(), [a; 3])),
        _ => None,
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn conversions(name: &str, o: Operands) -> Option<Action> {
    match name.strip_prefix("cvt.")? {
        "u64.u32" | "s64.u32" => o.one(|a: u32| u64::from(a)),
        "s64.s32" | "u64.s32" => o.one(|a: i32| i64::from(a)),
        "u32.u64" | "s32.s64" => o.one(|a: u64| a as u32),
        "u32.u16" | "u16.u32" => o.one(|a: u16| a),
        "rn.f32.s32" => o.one(|a: i32| a as f32),
        "rn.f32.u32" => o.one(|a: u32| a as f32),
        "rn.f32.u16" => o.one(|a: u16| f32::from(a)),
        "rzi.s32.f32" => o.one(|a: f32| a as i32),
        "rzi.u32.f32" => o.one(|a: f32| a as u32),
        "rmi.f32.f32" => o.one(f32::floor),
        "rzi.f32.f32" => o.one(f32::trunc),
        "rni.f32.f32" => o.one(f32::round_ties_even),
        "f64.f32" => o.one(|a: f32| f64::from(a)),
        "rn.f32.f64" => o.one(|a: f64| (a as f32).to_bits()),
        _ => None,
    }
}
