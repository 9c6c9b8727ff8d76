//! `C = alpha · A · B + beta · C` in any shape. The host's planner picks one of four kernels:
//!
//! | Kernel | Loads by | Multiplies by | Suits |
//! |---|---|---|---|
//! | [`hopper`] | The copy engine | `wgmma` | 16-bit and tf32 operands, and large `f64` ones |
//! | [`ampere`] | `cp.async` | `mma.sync` | Any alignment, and `f32` summed in `f64` |
//! | [`registers`] | Threads | The CUDA cores | Integers, and `f32` where `f64` is slow |
//! | [`thin`] | Threads | The CUDA cores | Vectors, and sides of a few elements |
//!
//! All take their jobs from a [`Deal`] and hand their sums to a [`Sink`](sink::Sink). Before them, [`pack`] and
//! [`split`] rewrite operands that [`hopper`] cannot read where they lie. After them, [`join`] adds up the tiles that
//! several blocks shared.

/// Evaluates `$body` with the two `$orders` as the constants `$a` and `$b`, for instructions that want them so.
macro_rules! for_orders {
    ($orders:expr, |$a:ident, $b:ident| $body:expr) => {
        for_orders!($orders, $a, $b, $body, (true, true) (true, false) (false, true) (false, false))
    };
    ($orders:expr, $a:ident, $b:ident, $body:expr, $(($left:literal, $right:literal))*) => {
        match $orders {
            $([$left, $right] => {
                const $a: bool = $left;
                const $b: bool = $right;
                $body
            })*
        }
    };
}

pub mod ampere;
mod deal;
pub mod hopper;
pub mod join;
pub mod pack;
pub mod registers;
mod sink;
pub mod split;
pub mod thin;

pub use deal::{Deal, Divisor};
pub use sink::{Arithmetic, Plain};

use bytemuck::{Pod, Zeroable};

/// A or B: a batch of matrices whose lines, the rows of A or the columns of B, run along K.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Side {
    /// The lines in one matrix: M or N.
    pub lines: usize,
    /// Elements from one matrix to the next.
    pub batch: usize,
    /// Elements from one stored row to the next.
    pub stride: usize,
    /// 1 if the stored rows are the lines, as in a row-major A or a column-major B; otherwise 0.
    pub k_major: usize,
}

impl Side {
    /// Whether its stored rows are its lines.
    #[inline(always)]
    pub fn is_k_major(&self) -> bool {
        self.k_major != 0
    }

    /// A pair that is given for the lines and for K, as it applies to the stored rows and columns; and back.
    #[inline(always)]
    pub fn as_stored<T>(&self, [lines, k]: [T; 2]) -> [T; 2] {
        if self.is_k_major() { [lines, k] } else { [k, lines] }
    }

    /// The address of an element, in the batch at `start`.
    #[inline(always)]
    fn at<T>(&self, start: *const u8, batch: usize, line: usize, k: usize) -> *const T {
        let [row, column] = self.as_stored([line, k]);
        start.cast::<T>().wrapping_add(batch * self.batch + row * self.stride + column)
    }
}

/// A batch of products, and how it is divided. No size is zero.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Product {
    /// The left factor.
    pub a: Side,
    /// The right factor.
    pub b: Side,
    /// The length of their lines.
    pub k: usize,
    /// The number of products.
    pub batches: usize,
    /// Elements from one row of C to the next. Its matrices lie one below the other.
    pub c_stride: usize,
    /// The bits of alpha and of beta, as sums.
    pub scales: [u64; 2],
    /// 1 if the factors have changed places, so that their product is the transpose of C.
    pub swapped: usize,
    /// Which block sums what.
    pub deal: Deal,
}

impl Product {
    /// A pair that is given for `a` and for `b`, as it applies to the rows and columns of C; and back.
    #[inline(always)]
    pub fn as_stored<T>(&self, [a, b]: [T; 2]) -> [T; 2] {
        if self.swapped == 0 { [a, b] } else { [b, a] }
    }
}

/// How many of `total` things are left from `first`, up to `most`.
#[inline(always)]
fn left_of(total: usize, first: usize, most: u32) -> u32 {
    total.saturating_sub(first).min(most as usize) as u32
}
