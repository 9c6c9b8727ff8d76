//! Rows that are computed from others.

use super::team;
use crate::parameter::Form;
use crate::real::Real;
use crate::safe::lanes::{Lanes, Stored};
use crate::{Number, pack, unroll};
use bytemuck::Pod;

/// A row of values. Like an iterator, it is lazy: nothing is computed until it is reduced or stored.
///
/// A function may be called more than once for an element. All the threads of a team run the same code, and each gets
/// the same result from a reduction.
#[allow(clippy::len_without_is_empty, reason = "the host launches no empty rows")]
pub trait Row: Evaluate {
    /// The number of elements.
    #[inline(always)]
    fn len(&self) -> usize {
        self.span().len
    }

    /// Which row it is, counting over the other axes in row-major order.
    #[inline(always)]
    fn number(&self) -> usize {
        self.span().number
    }

    /// A function of each element.
    #[inline(always)]
    fn map<U, F: Fn(Self::Item) -> U>(self, function: F) -> Map<Self, F> {
        Map(self, function)
    }

    /// Each element beside that of another row, or of a slice. Panics if a slice has another length.
    #[inline(always)]
    #[track_caller]
    fn zip<B: Beside>(self, other: B) -> Zip<Self, B::Row> {
        let other = other.beside(self.span());
        Zip(self, other)
    }

    /// Each element with its column.
    #[inline(always)]
    fn enumerate(self) -> Enumerate<Self> {
        Enumerate(self)
    }

    /// Folds the row. `combine` must be associative and commutative, and the items at most 32 bytes.
    #[inline(always)]
    fn reduce(self, identity: Self::Item, combine: impl Fn(Self::Item, Self::Item) -> Self::Item) -> Self::Item
    where
        Self::Item: Pod,
    {
        let (span, mut total) = (self.span(), identity);
        span.each_part(
            #[inline(always)]
            |part @ Part { first, lanes, exists, .. }| {
                // SAFETY: it is a pack of this row.
                let loaded = unsafe { self.load(part) };
                let mut folded = self.item(&loaded, first, 0);
                for lane in 1..lanes {
                    unroll(0);
                    folded = combine(folded, self.item(&loaded, first, lane));
                }
                total = combine(total, if exists { folded } else { identity });
            },
        );
        team::reduce(total, identity, combine)
    }

    /// The sum.
    #[inline(always)]
    fn sum(self) -> Self::Item
    where
        Self::Item: Number,
    {
        self.reduce(Number::ZERO, Number::plus)
    }

    /// The mean.
    #[inline(always)]
    fn mean(self) -> Self::Item
    where
        Self::Item: Real<Wide = Self::Item>,
    {
        let len = self.len() as u64;
        let count = if size_of::<Self::Item>() == 4 { bytemuck::cast(len as f32) } else { bytemuck::cast(len as f64) };
        self.sum() / count
    }

    /// The greatest element. As `f32::max` does, it passes over NaN.
    #[inline(always)]
    fn max(self) -> Self::Item
    where
        Self::Item: Real,
    {
        self.reduce(Real::of(f64::NEG_INFINITY), crate::float::Float::max)
    }

    /// The least element, likewise.
    #[inline(always)]
    fn min(self) -> Self::Item
    where
        Self::Item: Real,
    {
        self.reduce(Real::of(f64::INFINITY), crate::float::Float::min)
    }
}

impl<E: Evaluate> Row for E {}

/// No other crate can name this, so a row's span can be trusted.
pub trait Evaluate: Sized {
    /// The type of its values.
    type Item;
    type Loaded;

    fn span(&self) -> Span;
    /// # Safety
    /// It must be a part of one of the kernel's rows.
    unsafe fn load(&self, part: Part) -> Self::Loaded;
    fn item(&self, loaded: &Self::Loaded, first: usize, lane: usize) -> Self::Item;
}

/// How a row is divided. It has at least one whole pack.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub(super) len: usize,
    /// The low half of its address, and the size of an element. They say where a peeled row's packs start.
    pub(super) address: u32,
    pub(super) size: u32,
    pub(super) number: usize,
    pub(super) form: Form,
}

/// One of a thread's packs of a row, or its element of a peeled row's ends.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The number of the row that was divided.
    pub(super) row: usize,
    /// Its number among those that stay in registers.
    pub(super) held: Option<usize>,
    pub(super) first: usize,
    pub(super) lanes: usize,
    /// Where the row is too short, its last pack stands in. So a user's function sees only real elements.
    pub(super) exists: bool,
}

/// A row or a slice.
pub trait Beside {
    type Row: Evaluate;
    fn beside(self, span: Span) -> Self::Row;
}

impl<E: Evaluate> Beside for E {
    type Row = Self;

    #[inline(always)]
    fn beside(self, _: Span) -> Self {
        self
    }
}

impl<'a, T: Stored> Beside for &'a [T] {
    type Row = Slice<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn beside(self, span: Span) -> Self::Row {
        assert!(self.len() == span.len, "the slice and the row differ in length");
        Slice(self, span)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T>(&'a [T], Span);
#[derive(Clone, Copy, Debug)]
pub struct Map<R, F>(R, F);
#[derive(Clone, Copy, Debug)]
pub struct Zip<A, B>(A, B);
#[derive(Clone, Copy, Debug)]
pub struct Enumerate<R>(R);

macro_rules! expressions {
    ($(
        [$($generics:tt)*] $type:ty: $item:ty, $loaded:ty;
        |$this:ident| $span:expr, |$part:ident| $load:expr, |$pack:pat_param, $first:ident, $lane:ident| $value:expr;
    )*) => {$(
        impl<$($generics)*> Evaluate for $type {
            type Item = $item;
            type Loaded = $loaded;

            #[inline(always)]
            fn span(&self) -> Span {
                let $this = self;
                $span
            }
            #[inline(always)]
            unsafe fn load(&self, $part: Part) -> $loaded {
                let $this = self;
                // SAFETY: its parts all have its span.
                unsafe { $load }
            }
            #[inline(always)]
            #[allow(unused_variables)]
            fn item(&self, $pack: &$loaded, $first: usize, $lane: usize) -> $item {
                let $this = self;
                $value
            }
        }
    )*};
}

expressions! {
    [R: Evaluate, U, F: Fn(R::Item) -> U] Map<R, F>: U, R::Loaded;
    |it| it.0.span(), |part| it.0.load(part), |pack, first, lane| (it.1)(it.0.item(pack, first, lane));

    [A: Evaluate, B: Evaluate] Zip<A, B>: (A::Item, B::Item), (A::Loaded, B::Loaded);
    |it| it.0.span(), |part| (it.0.load(part), it.1.load(part)),
    |(a, b), first, lane| (it.0.item(a, first, lane), it.1.item(b, first, lane));

    [R: Evaluate] Enumerate<R>: (usize, R::Item), R::Loaded;
    |it| it.0.span(), |part| it.0.load(part), |pack, first, lane| (first + lane, it.0.item(pack, first, lane));

    [T: Stored] Slice<'_, T>: T::Value, Lanes<T>;
    |it| it.1,
    |part| Lanes::load(it.0.as_ptr().add(part.first), part.lanes, !it.1.form.is_peeled && it.0.as_ptr().addr().is_multiple_of(pack::BYTES)),
    |pack, first, lane| pack.get(lane);
}
