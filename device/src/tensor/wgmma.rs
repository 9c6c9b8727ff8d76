//! `wgmma`: four warps multiply tiles straight from shared memory, in the background. Needs `sm_90a`.
//!
//! The four warps of a warpgroup start at a multiple of four, and all their threads must make each call together.

use super::format::{Kind, Tf32};
use super::tile::read;
use super::{Format, LINE_BYTES, Patch, Square, TILE_ALIGNMENT, Tile, lane};
use crate::Number;
use core::array::from_fn;
use cuda_std::thread;

/// The threads in a warpgroup.
pub const THREADS: u32 = 128;
/// The rows of A that a warpgroup multiplies: a patch's worth for each warp.
pub const ROWS: u32 = 64;

/// Calls `$then!` with a number for each accumulator of `$squares` squares, but for the first.
macro_rules! registers {
    ($squares:ident, $then:ident!$before:tt) => {
        registers!($squares, $then!$before []
            [1 2 3 4 5 6 7] [8 9 10 11 12 13 14 15] [16 17 18 19 20 21 22 23] [24 25 26 27 28 29 30 31]
            [32 33 34 35 36 37 38 39] [40 41 42 43 44 45 46 47] [48 49 50 51 52 53 54 55] [56 57 58 59 60 61 62 63]
            [64 65 66 67 68 69 70 71] [72 73 74 75 76 77 78 79] [80 81 82 83 84 85 86 87] [88 89 90 91 92 93 94 95]
            [96 97 98 99 100 101 102 103] [104 105 106 107 108 109 110 111] [112 113 114 115 116 117 118 119]
            [120 121 122 123 124 125 126 127])
    };
    ($squares:ident, $then:ident!($($before:tt)*) [$($done:literal)*] [$($next:literal)*] $($rest:tt)*) => {
        if const { 8 * $squares == 1 + [$($done,)* $($next),*].len() } {
            $then!($($before)*; $($done)* $($next)*)
        } else {
            registers!($squares, $then!($($before)*) [$($done)* $($next)*] $($rest)*)
        }
    };
    ($squares:ident, $then:ident!$before:tt $done:tt) => {
        const { assert!($squares >= 1 && $squares <= 16, "`wgmma` takes 16 to 256 columns") }
    };
}

/// One instruction: a step of the tiles that `a` and `b` describe, added to the accumulators or put in their place.
#[inline(always)]
pub(super) unsafe fn issue<F: Format, const A_K_MAJOR: bool, const B_K_MAJOR: bool, const SQUARES: usize>(
    d: *mut [f32; 128],
    a: u64,
    b: u64,
    add: bool,
) {
    macro_rules! instruction {
        ($types:literal, $settings:literal; $($i:literal)*) => {
            ptx!("{{ .reg .pred add; setp.ne.b32 add, {add}, 0; // A turned: {turn_a}, B turned: {turn_b}",
                concat!("wgmma.mma_async.sync.aligned.m64n{n}", $types, " {{{0}", $(", {", $i, "}",)*
                    "}}, {a}, {b}, add", $settings, "; }}"),
                inout(reg32) (*d)[0], $(inout(reg32) (*d)[$i],)* a = in(reg64) a, b = in(reg64) b,
                add = in(reg32) u32::from(add), n = const 16 * SQUARES, turn_a = const !A_K_MAJOR as u32,
                turn_b = const !B_K_MAJOR as u32)
        };
    }
    by_kind!(F {
        Kind::Bf16 => registers!(SQUARES, instruction!("k16.f32.bf16.bf16", ", 1, 1, {turn_a}, {turn_b}")),
        Kind::F16 => registers!(SQUARES, instruction!("k16.f32.f16.f16", ", 1, 1, {turn_a}, {turn_b}")),
        Kind::Tf32 => registers!(SQUARES, instruction!("k8.f32.tf32.tf32", ", 1, 1")),
        Kind::E4m3 => registers!(SQUARES, instruction!("k32.f32.e4m3.e4m3", ", 1, 1")),
        Kind::I8 => registers!(SQUARES, instruction!("k32.s32.s8.s8", "")),
        Kind::F64 => unreachable!("f64 has no wgmma"),
    })
}

/// The same with a fragment of `a` that each warp holds in registers.
#[inline(always)]
pub(super) unsafe fn issue_held<F: Format, const B_K_MAJOR: bool, const SQUARES: usize>(
    d: *mut [f32; 128],
    [w, x, y, z]: [u32; 4],
    b: u64,
    add: bool,
) {
    macro_rules! instruction {
        ($types:literal, $turn:literal; $($i:literal)*) => {
            ptx!("{{ .reg .pred add; setp.ne.b32 add, {add}, 0; // B turned: {turn_b}",
                concat!("wgmma.mma_async.sync.aligned.m64n{n}", $types, " {{{0}", $(", {", $i, "}",)*
                    "}}, {{{w}, {x}, {y}, {z}}}, {b}, add, 1, 1", $turn, "; }}"),
                inout(reg32) (*d)[0], $(inout(reg32) (*d)[$i],)* w = in(reg32) w, x = in(reg32) x, y = in(reg32) y,
                z = in(reg32) z, b = in(reg64) b, add = in(reg32) u32::from(add), n = const 16 * SQUARES,
                turn_b = const !B_K_MAJOR as u32)
        };
    }
    by_kind!(F {
        Kind::Bf16 => registers!(SQUARES, instruction!("k16.f32.bf16.bf16", ", {turn_b}")),
        Kind::F16 => registers!(SQUARES, instruction!("k16.f32.f16.f16", ", {turn_b}")),
        Kind::Tf32 => registers!(SQUARES, instruction!("k8.f32.tf32.tf32", "")),
        Kind::F64 | Kind::E4m3 | Kind::I8 => unreachable!("no tile of these is read into registers"),
    })
}

/// Begins a group of instructions, and gives their accumulators.
#[inline(always)]
pub(super) fn open<const SQUARES: usize>(sums: &mut [Square<impl Number>; SQUARES]) -> *mut [f32; 128] {
    ptx!("wgmma.fence.sync.aligned;");
    accumulators(sums)
}

/// Ends the group, which is what [`wait`] counts.
#[inline(always)]
pub(super) fn commit() {
    ptx!("wgmma.commit_group.sync.aligned;");
}

/// [`start`] for 1 to 16 squares side by side.
#[inline(always)]
pub(super) unsafe fn start_squares<F: Format, const A_K_MAJOR: bool, const B_K_MAJOR: bool, const SQUARES: usize>(
    sums: &mut [Square<impl Number>; SQUARES],
    a: Tile<F, A_K_MAJOR>,
    b: Tile<F, B_K_MAJOR>,
    fresh: bool,
) {
    let d = open(sums);
    for (term, &(a_step, b_step)) in F::TERMS.iter().enumerate() {
        let (a, b) = (descriptor(a, a_step), descriptor(b, b_step));
        // SAFETY: the caller vouches for the tiles and the sums.
        unsafe { issue::<F, A_K_MAJOR, B_K_MAJOR, SQUARES>(d, a, b, term > 0 || !fresh) };
    }
    commit();
}

/// [`start_squares`] for a tf32 `a` that does not run along K. `wgmma` cannot read that, so it goes through registers,
/// one `half` of the line at a time.
///
/// # Safety
/// As for [`start_squares`], and the last call for the same half must be done.
#[inline(always)]
pub(super) unsafe fn start_turned<const SQUARES: usize>(
    sums: &mut [Square<f32>; SQUARES],
    (a, b): (Tile<Tf32, false>, Tile<Tf32, true>),
    half: u32,
    fresh: bool,
) {
    // The upper lanes read their two depths in the other order, which keeps each read free of bank conflicts.
    let (row, upper) = (thread::thread_idx_x() % THREADS / 32 * 16 + lane() / 4, lane() / 16);
    let fragments: [[f32; 4]; 2] = from_fn(|step| {
        let k = |second| (2 * half + step as u32) * Tf32::STEP + lane() % 4 + 4 * (second ^ upper);
        // SAFETY: the caller vouches for the tile.
        let [w, x, y, z] = from_fn(|i| unsafe { read(a.element(row + i as u32 % 2 * 8, k(i as u32 / 2))) });
        if upper == 0 { [w, x, y, z] } else { [y, z, w, x] }
    });
    let d = open(sums);
    for (step, &a) in (0..).zip(&fragments) {
        let (a, b) = (a.map(f32::to_bits), descriptor(b, 2 * half + step));
        // SAFETY: the caller vouches for the tile and the sums.
        unsafe { issue_held::<Tf32, true, SQUARES>(d, a, b, step > 0 || !fresh) };
    }
    commit();
}

/// Starts adding a line's depth of `a · b` to `sums`, or with `fresh` putting it in their place.
///
/// `sums` is 1, 2 or 4 patches side by side, and `b` has as many columns.
///
/// # Safety
/// The tiles must be full, and stay so until [`wait`] has seen this call done. Nothing else may touch `sums` until
/// [`finish`]. Only 16-bit formats may have tiles that are not K-major, and `f64` has no `wgmma`.
#[inline(always)]
pub unsafe fn start<F: Format, const A_K_MAJOR: bool, const B_K_MAJOR: bool, const PATCHES: usize>(
    sums: &mut [Patch<F::Sum>; PATCHES],
    a: Tile<F, A_K_MAJOR>,
    b: Tile<F, B_K_MAJOR>,
    fresh: bool,
) {
    // SAFETY: the caller keeps the same rules.
    unsafe {
        match PATCHES {
            1 => start_squares::<F, A_K_MAJOR, B_K_MAJOR, 4>(squares(sums), a, b, fresh),
            2 => start_squares::<F, A_K_MAJOR, B_K_MAJOR, 8>(squares(sums), a, b, fresh),
            _ => start_squares::<F, A_K_MAJOR, B_K_MAJOR, 16>(squares(sums), a, b, fresh),
        }
    }
}

/// Waits for all but the last `PENDING` starts, whose tiles may then be refilled.
#[inline(always)]
pub fn wait<const PENDING: u32>() {
    ptx!("wgmma.wait_group.sync.aligned {};", const PENDING);
}

/// Waits for all but the last `PENDING` starts, after which `sums` may be read if none of those is theirs.
#[inline(always)]
pub(super) fn wait_for<const PENDING: u32, const SQUARES: usize>(sums: &mut [Square<impl Number>; SQUARES]) {
    let d = accumulators(sums);
    // Naming every accumulator keeps the compiler from reading one before the wait.
    macro_rules! wait {
        (; $($i:literal)*) => {
            ptx!(concat!("wgmma.wait_group.sync.aligned {pending}; // {0}", $(" {", $i, "}",)*),
                inout(reg32) (*d)[0], $(inout(reg32) (*d)[$i],)* pending = const PENDING)
        };
    }
    registers!(SQUARES, wait!())
}

/// Has the compiler finish computing `sums` here, and not after the next start or wait.
#[inline(always)]
pub(super) fn settle(sums: &mut [Square<impl Number>]) {
    for [a, b, c, d, e, f, g, h] in bytemuck::cast_slice_mut::<_, Square<f32>>(sums) {
        crate::unroll(0);
        ptx!(
            "// {} {} {} {} {} {} {} {}",
            inout(reg32) * a,
            inout(reg32) * b,
            inout(reg32) * c,
            inout(reg32) * d,
            inout(reg32) * e,
            inout(reg32) * f,
            inout(reg32) * g,
            inout(reg32) * h
        );
    }
}

/// Waits for every start, after which `sums` may be read.
#[inline(always)]
pub fn finish<F: Format, const PATCHES: usize>(sums: &mut [Patch<F::Sum>; PATCHES]) {
    match PATCHES {
        1 => wait_for::<0, 4>(squares(sums)),
        2 => wait_for::<0, 8>(squares(sums)),
        _ => wait_for::<0, 16>(squares(sums)),
    }
}

/// Waits for this thread's warpgroup, and orders its memory accesses. It takes the named barriers from 1.
#[inline(always)]
pub fn sync() {
    ptx!("bar.sync {}, {};", in(reg32) 1 + thread::thread_idx_x() / THREADS, const THREADS);
}

/// Gives up all but `COUNT` registers for each thread of the warpgroup.
///
/// # Safety
/// `COUNT` must be a multiple of 8 from 24, no more than the threads have, and enough for the code that follows.
#[inline(always)]
pub unsafe fn shrink_registers<const COUNT: u32>() {
    ptx!("setmaxnreg.dec.sync.aligned.u32 {};", const COUNT);
}

/// Waits until each thread of the warpgroup can have `COUNT` registers.
///
/// # Safety
/// `COUNT` must be a multiple of 8 up to 256, and the block's other warpgroups must give up enough.
#[inline(always)]
pub unsafe fn grow_registers<const COUNT: u32>() {
    ptx!("setmaxnreg.inc.sync.aligned.u32 {};", const COUNT);
}

#[inline(always)]
fn squares<T: Number, const SQUARES: usize>(sums: &mut [Patch<T>]) -> &mut [Square<f32>; SQUARES] {
    bytemuck::cast_slice_mut(sums).first_chunk_mut().expect("`wgmma` takes 1, 2 or 4 patches")
}

/// 32-bit sums, as the start of the most that there can be. A constant index into that has no bounds check, and thousands
/// of those in the arms of `registers!` would be most of the code that LLVM is given for a kernel.
#[inline(always)]
fn accumulators<const SQUARES: usize>(sums: &mut [Square<impl Number>; SQUARES]) -> *mut [f32; 128] {
    sums.as_mut_ptr().cast()
}

/// What `wgmma` takes in place of the address of a tile's step.
#[inline(always)]
fn descriptor<F: Format, const K_MAJOR: bool>(tile: Tile<F, K_MAJOR>, step: u32) -> u64 {
    match K_MAJOR {
        true => describe(tile.address, step * LINE_BYTES / 4, 16),
        false => describe(tile.address, step * F::STEP * LINE_BYTES, F::LINE * LINE_BYTES),
    }
}

/// A descriptor, whose fields count in units of 16 bytes. Where lines run across K, a `pitch` leads to the next line's
/// worth of rows or columns.
#[inline(always)]
pub(super) fn describe(tile: u32, offset: u32, pitch: u32) -> u64 {
    const SWIZZLE_128_BYTES: u64 = 1 << 62;
    // In a cluster, an address's upper bits name the block.
    let start = (tile & 0x3ffff) / 16 + offset / 16;
    u64::from(start + ((pitch / 16) << 16)) | u64::from(TILE_ALIGNMENT / 16) << 32 | SWIZZLE_128_BYTES
}
