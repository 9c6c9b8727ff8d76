//! `mma.sync`: one warp multiplies operands that it holds in registers. Needs `sm_80`.
//!
//! All 32 lanes must make each call together.

use super::format::Kind;
use super::tile::read;
use super::{Format, Tile, lane};
use bytemuck::cast;
use core::marker::PhantomData;

/// A lane's share of 16 rows of A, or with `RIGHT` of 16 columns of B, one [`Format::STEP`] deep.
#[derive(Clone, Copy, Debug)]
pub struct Fragment<F, const RIGHT: bool>(pub(super) [u32; 4], PhantomData<F>);

impl<F: Format, const RIGHT: bool> Fragment<F, RIGHT> {
    /// Reads step number `step` of the rows or columns from `first`, a multiple of 16.
    ///
    /// # Safety
    /// The tile must be full, and hold them. Only a K-major tile will do for an 8-bit or a 32-bit format.
    #[inline(always)]
    pub unsafe fn load<const K_MAJOR: bool>(tile: Tile<F, K_MAJOR>, first: u32, step: u32) -> Self {
        if const { matches!(F::KIND, Kind::F64) } {
            // Any order along K will do if A and B agree. This one is free of bank conflicts whichever way lines run.
            let k = (lane() % 2 * 0b0011) ^ (lane() / 2 % 2 * 0b1100) ^ (step * 2);
            // SAFETY: the caller vouches for the tile.
            let values = [0, 8].map(|half| unsafe { read::<f64>(tile.element(first + half + lane() / 4, k)) });
            return Self(cast(values), PhantomData);
        }

        // Each eight lanes name the lines of one 8×8 quarter, in the order in which `mma` wants the quarters.
        let (low, high, line) = (lane() / 8 % 2, lane() / 16, lane() % 8);
        let (across, along) = if RIGHT { (high, low) } else { (low, high) };
        let (index, k) = (first + across * 8, step * F::STEP + along * (F::STEP / 2));
        // SAFETY: the caller vouches for the tile.
        Self::of(unsafe {
            if K_MAJOR {
                quarters::<false>(tile.element(index + line, k))
            } else {
                quarters::<true>(tile.element(index, k + line))
            }
        })
    }

    /// The fragment whose words lay so in memory.
    #[inline(always)]
    pub(super) fn of(words: [u32; 4]) -> Self {
        let unrounded = const { matches!(F::KIND, Kind::Tf32) && !F::SUMS_OUTSIDE };
        Self(if unrounded { words.map(round_to_tf32) } else { words }, PhantomData)
    }
}

/// Reads four 8×8 quarters of 16-bit elements, transposed with `TURN`. Each eight lanes give the lines of one quarter.
#[inline(always)]
pub(super) unsafe fn quarters<const TURN: bool>(line: u32) -> [u32; 4] {
    let (a, b, c, d): (u32, u32, u32, u32);
    macro_rules! load {
        ($turn:literal) => {
            ptx!(concat!("ldmatrix.sync.aligned.m8n8.x4", $turn, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg32) line)
        };
    }
    if TURN {
        load!(".trans")
    } else {
        load!("")
    }
    [a, b, c, d]
}

#[inline(always)]
fn round_to_tf32(bits: u32) -> u32 {
    let rounded: u32;
    ptx!("cvt.rna.tf32.f32 {}, {};", out(reg32) rounded, in(reg32) bits, options(pure, nomem, nostack));
    rounded
}

/// Adds `a · b` to one 16×16 square of a [`Patch`](super::Patch).
///
/// `SM_90` allows the larger `f64` instruction, without which Hopper runs at half its rate.
#[inline(always)]
pub fn multiply<F: Format, const SM_90: bool>(square: &mut [F::Sum; 8], a: Fragment<F, false>, b: Fragment<F, true>) {
    for half in 0..2 {
        let sums: [F::Sum; 4] = square.as_chunks().0[half];
        let b = [b.0[2 * half], b.0[2 * half + 1]];
        let sums: [F::Sum; 4] = if const { matches!(F::KIND, Kind::F64) } {
            cast(double::<SM_90>(cast(sums), cast(a.0), cast(b)))
        } else {
            cast(single::<F>(cast(sums), a.0, b))
        };
        square.as_chunks_mut().0[half] = sums;
    }
}

/// The same for two steps, which Hopper takes in one `f64` instruction.
#[inline(always)]
pub(crate) fn multiply_two<F: Format, const SM_90: bool>(
    square: &mut [F::Sum; 8],
    a: [Fragment<F, false>; 2],
    b: [Fragment<F, true>; 2],
) {
    if const { SM_90 && matches!(F::KIND, Kind::F64) } {
        let (a, b): ([f64; 4], [f64; 4]) = (cast([a[0].0, a[1].0]), cast([b[0].0, b[1].0]));
        for half in 0..2 {
            let mut d: [f64; 4] = cast(square.as_chunks::<4>().0[half]);
            ptx!("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}},",
                "{{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                inout(reg64) d[0], inout(reg64) d[1], inout(reg64) d[2], inout(reg64) d[3],
                in(reg64) a[0], in(reg64) a[1], in(reg64) a[2], in(reg64) a[3],
                in(reg64) b[half], in(reg64) b[2 + half]);
            square.as_chunks_mut::<4>().0[half] = cast(d);
        }
    } else {
        multiply::<F, SM_90>(square, a[0], b[0]);
        multiply::<F, SM_90>(square, a[1], b[1]);
    }
}

/// Sums of any 32-bit type go as their bits.
#[inline(always)]
fn single<F: Format>(mut d: [f32; 4], a: [u32; 4], b: [u32; 2]) -> [f32; 4] {
    macro_rules! mma {
        ($k:literal, $type:literal, $sum:literal) => {
            ptx!(concat!("mma.sync.aligned.m16n8k", $k, ".row.col.", $sum, ".", $type, ".", $type, ".", $sum,
                    " {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"),
                inout(reg32) d[0], inout(reg32) d[1], inout(reg32) d[2], inout(reg32) d[3],
                in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3], in(reg32) b[0], in(reg32) b[1])
        };
    }
    by_kind!(F {
        Kind::Bf16 => mma!(16, "bf16", "f32"),
        Kind::F16 => mma!(16, "f16", "f32"),
        Kind::Tf32 => mma!(8, "tf32", "f32"),
        Kind::E4m3 => mma!(32, "e4m3", "f32"),
        Kind::I8 => mma!(32, "s8", "s32"),
        Kind::F64 => unreachable!("f64 has wider registers"),
    });
    d
}

#[inline(always)]
fn double<const SM_90: bool>(mut d: [f64; 4], a: [f64; 2], b: f64) -> [f64; 4] {
    if SM_90 {
        ptx!("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}, {2}, {3}}}, {{{4}, {5}}}, {{{6}}},",
            "{{{0}, {1}, {2}, {3}}};",
            inout(reg64) d[0], inout(reg64) d[1], inout(reg64) d[2], inout(reg64) d[3],
            in(reg64) a[0], in(reg64) a[1], in(reg64) b);
    } else {
        for half in 0..2 {
            ptx!("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}};",
                inout(reg64) d[2 * half], inout(reg64) d[2 * half + 1], in(reg64) a[half], in(reg64) b);
        }
    }
    d
}
