use warpsmith_device::Output;
use warpsmith_device::prelude::*;

#[derive(Clone, Copy, Parameter)]
pub enum Shape {
    Point,
    Circle(f32),
    Box { sides: (u8, f64), is_hollow: bool },
}

impl Shape {
    pub fn size(self) -> f64 {
        match self {
            Self::Point => -1.0,
            Self::Circle(radius) => radius.into(),
            Self::Box { sides: (width, height), is_hollow } => {
                f64::from(width) * height + f64::from(u8::from(is_hollow))
            }
        }
    }
}

#[kernel]
pub fn ordinary(
    flag: bool,
    pair: (u8, (f64, i16)),
    shape: Shape,
    table: Option<&[u32]>,
    one: &f32,
    seen: Elements<[f64; 7]>,
) {
    let last = table.map_or(-1.0, |table| table[table.len() - 1].into());
    for (_, seen) in seen {
        *seen = [u8::from(flag).into(), pair.0.into(), pair.1.0, pair.1.1.into(), shape.size(), last, (*one).into()];
    }
}

#[kernel]
pub fn ordinary_for_experts(flag: bool, shape: Shape, table: Option<&[u32]>, _unit: Double, seen: Output<[f64; 3]>) {
    seen.set(0, [u8::from(flag).into(), shape.size(), table.map_or(-1.0, |table| table[0].into())]);
}

pub trait Functor {
    fn apply(&self, x: f32) -> f32;
}

#[derive(Clone, Copy)]
pub struct Double;
#[derive(Clone, Copy)]
pub struct Negate;

impl Functor for Double {
    fn apply(&self, x: f32) -> f32 {
        2.0 * x
    }
}

impl Functor for Negate {
    fn apply(&self, x: f32) -> f32 {
        -x
    }
}

#[kernel(F in [Double, Negate])]
pub fn apply<F: Functor>(functor: F, values: Elements<f32>) {
    values.for_each(|(_, value)| *value = functor.apply(*value));
}

#[derive(Parameter)]
pub struct Sparse<'a, T: Real> {
    pub is_negated: bool,
    pub offsets: &'a [u32],
    pub columns: &'a [u32],
    pub values: &'a [T],
    pub diagonal: Option<Input<T, 1>>,
    pub scale: T,
}

#[kernel(T in [f32, f64])]
pub fn sparse_product<T: Real>(matrix: Sparse<'_, T>, x: &[T], y: Elements<T>) {
    for (row, y) in y {
        let entries = matrix.offsets[row] as usize..matrix.offsets[row + 1] as usize;
        let first = matrix.diagonal.map_or(T::ZERO, |diagonal| diagonal[[row]] * x[row]);
        let sum = entries.fold(first, |sum, i| sum + matrix.values[i] * x[matrix.columns[i] as usize]);
        *y = matrix.scale * if matrix.is_negated { -sum } else { sum };
    }
}

#[derive(Parameter)]
pub struct TwoFaced<'a>(pub &'a [crate::safety::Real]);

#[kernel]
pub fn two_faced_field(_fields: TwoFaced<'_>, _output: Elements<u8>) {}

#[kernel]
pub fn two_faced_output(_output: Elements<crate::safety::Real>) {}
