//! A matrix in a warp's registers.

use super::Half;
use crate::Number;
use crate::tensor::format::pair;
use crate::tensor::mma::Fragment;
use crate::tensor::{Square, afresh, lane};
use crate::warp::{Source, shuffle_lanes};
use bytemuck::Pod;
use core::array::from_fn;

/// A warp's 16 rows of sums, `COLUMNS` squares wide. A warpgroup's four lie one below the other.
#[derive(Clone, Copy, Debug)]
pub struct Sums<S, const COLUMNS: usize>(pub(crate) [Square<S>; COLUMNS]);

/// A warp's 16 rows of a left factor, `COLUMNS` squares wide.
#[derive(Clone, Copy, Debug)]
pub struct Fragments<T: Half, const COLUMNS: usize>(pub(super) [Fragment<T::Format, false>; COLUMNS]);

/// A value for each row of a warp's [`Sums`]. A lane has a part in two rows, and three other lanes share those.
#[derive(Clone, Copy, Debug)]
pub struct ByRow<T>([T; 2]);

impl<S: Number, const COLUMNS: usize> Sums<S, COLUMNS> {
    /// All zeros.
    pub const ZERO: Self = Self([[S::ZERO; 8]; COLUMNS]);

    /// Applies `f` to each sum and its `[row, column]`.
    #[inline(always)]
    pub fn map(&self, f: impl Fn(S, [u32; 2]) -> S) -> Self {
        self.map_with(ByRow::from_fn(|row| row), |sum, row, column| f(sum, [row, column]))
    }

    /// Applies `f` to each sum, its row's value and its column.
    #[inline(always)]
    pub fn map_with<T: Copy>(&self, rows: ByRow<T>, f: impl Fn(S, T, u32) -> S) -> Self {
        let (mut sums, first) = (*self, afresh(lane() % 4 * 2));
        for (i, sum) in (0..).zip(sums.0.as_flattened_mut()) {
            crate::unroll(0);
            *sum = f(*sum, rows.0[i as usize / 2 % 2], first + i / 4 * 8 + i % 2);
        }
        sums
    }

    /// Combines each row's sums. `combine` must be associative and commutative.
    #[inline(always)]
    pub fn reduce_rows(&self, combine: impl Fn(S, S) -> S) -> ByRow<S> {
        self.partial_rows(&combine).complete(combine)
    }

    /// Combines only this lane's share of each row. A loop can leave [`ByRow::complete`] until its end.
    #[inline(always)]
    pub fn partial_rows(&self, combine: impl Fn(S, S) -> S) -> ByRow<S> {
        // Four chains hide the latency of each other's instructions.
        let (mut chains, rest) =
            self.0.as_flattened().as_chunks::<4>().0.split_first().map(|it| (*it.0, it.1)).unwrap();
        for sums in rest {
            crate::unroll(0);
            chains = from_fn(|i| combine(chains[i], sums[i]));
        }
        ByRow([combine(chains[0], chains[1]), combine(chains[2], chains[3])])
    }
}

impl<const COLUMNS: usize> Sums<f32, COLUMNS> {
    /// Rounds them, to be the left factor of another product. They stay in their lanes.
    #[inline(always)]
    pub fn narrow<T: Half>(&self) -> Fragments<T, COLUMNS> {
        Fragments(self.0.map(|square| Fragment::of(from_fn(|i| pair::<T::Format>(square[2 * i], square[2 * i + 1])))))
    }
}

impl<T: Copy> ByRow<T> {
    /// `f` of each row's number, from 0 to 15.
    #[inline(always)]
    pub fn from_fn(f: impl Fn(u32) -> T) -> Self {
        Self([f(lane() / 4), f(lane() / 4 + 8)])
    }

    /// Applies `f` to each row's value.
    #[inline(always)]
    pub fn map<U>(self, f: impl Fn(T) -> U) -> ByRow<U> {
        ByRow([f(self.0[0]), f(self.0[1])])
    }

    /// Applies `f` to each row's two values.
    #[inline(always)]
    pub fn zip<U: Copy, V>(self, other: ByRow<U>, f: impl Fn(T, U) -> V) -> ByRow<V> {
        ByRow([f(self.0[0], other.0[0]), f(self.0[1], other.0[1])])
    }

    /// Whether `f` holds for any row of the warp.
    #[inline(always)]
    pub fn any(self, f: impl Fn(T) -> bool) -> bool {
        let (mine, any): (u32, u32);
        mine = u32::from(f(self.0[0]) | f(self.0[1]));
        ptx!("{{ .reg .pred p; setp.ne.b32 p, {1}, 0; vote.sync.any.pred p, p, -1; selp.b32 {0}, 1, 0, p; }}",
            out(reg32) any, in(reg32) mine);
        any != 0
    }
}

impl<T: Pod> ByRow<T> {
    /// Combines the shares that [`Sums::partial_rows`] left in the lanes of each row.
    #[inline(always)]
    pub fn complete(self, combine: impl Fn(T, T) -> T) -> Self {
        let with = |value: T, mask| combine(value, shuffle_lanes::<T, 32>(u32::MAX, value, Source::Xor(mask)));
        self.map(|value| with(with(value, 1), 2))
    }
}
