//! `wgmma`: four warps multiply tiles straight from shared memory, in the background. Needs `sm_90a`.
//!
//! The four warps of a warpgroup start at a multiple of four, and all their threads must make each call together.

use super::format::Kind;
use super::{Format, LINE_BYTES, Patch, TILE_ALIGNMENT, Tile};

/// The threads in a warpgroup.
pub const THREADS: u32 = 128;
/// The rows of A that a warpgroup multiplies: a patch's worth for each warp.
pub const ROWS: u32 = 64;

/// Calls `$then!` with the numbers from 1 to below 32, 64 or 128: one for each accumulator after the first.
macro_rules! registers {
    (32, $then:ident!($($before:tt)*) $($more:literal)*) => {
        $then!($($before)*;
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 $($more)*)
    };
    (64, $then:ident!($($before:tt)*) $($more:literal)*) => {
        registers!(32, $then!($($before)*)
            32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 $($more)*)
    };
    (128, $then:ident!($($before:tt)*)) => {
        registers!(64, $then!($($before)*)
            64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98
            99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120 121 122 123 124 125
            126 127)
    };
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
    let d = accumulators::<F, PATCHES>(sums);
    ptx!("wgmma.fence.sync.aligned;");
    for (term, &(a_step, b_step)) in F::TERMS.iter().enumerate() {
        let (a, b, add) = (descriptor(a, a_step), descriptor(b, b_step), u32::from(term > 0 || !fresh));
        macro_rules! instruction {
            ($n:literal, $k:literal, $type:literal, $turns:literal; $($i:literal)*) => {
                ptx!("{{ .reg .pred add; setp.ne.b32 add, {add}, 0; // A turned: {turn_a}, B turned: {turn_b}",
                    concat!("wgmma.mma_async.sync.aligned.m64n", $n, "k", $k, ".f32.", $type, ".", $type,
                        " {{{0}", $(", {", $i, "}",)* "}}, {a}, {b}, add, 1, 1", $turns, "; }}"),
                    inout(reg32) d[0], $(inout(reg32) d[$i],)* a = in(reg64) a, b = in(reg64) b, add = in(reg32) add,
                    turn_a = const !A_K_MAJOR as u32, turn_b = const !B_K_MAJOR as u32)
            };
        }
        macro_rules! of_width {
            ($n:literal, $count:tt) => {
                match F::KIND {
                    Kind::Bf16 => registers!($count, instruction!($n, 16, "bf16", ", {turn_a}, {turn_b}")),
                    Kind::F16 => registers!($count, instruction!($n, 16, "f16", ", {turn_a}, {turn_b}")),
                    _ => registers!($count, instruction!($n, 8, "tf32", "")),
                }
            };
        }
        match PATCHES {
            1 => of_width!(64, 32),
            2 => of_width!(128, 64),
            _ => of_width!(256, 128),
        }
    }
    ptx!("wgmma.commit_group.sync.aligned;");
}

/// Waits for all but the last `PENDING` calls of [`start`], whose tiles may then be refilled.
#[inline(always)]
pub fn wait<const PENDING: u32>() {
    ptx!("wgmma.wait_group.sync.aligned {};", const PENDING);
}

/// Waits for every call of [`start`], after which `sums` may be read.
#[inline(always)]
pub fn finish<F: Format, const PATCHES: usize>(sums: &mut [Patch<F::Sum>; PATCHES]) {
    let d = accumulators::<F, PATCHES>(sums);
    // Naming every accumulator keeps the compiler from reading one before the wait.
    macro_rules! wait {
        (; $($i:literal)*) => {
            ptx!(concat!("wgmma.wait_group.sync.aligned 0; // {0}", $(" {", $i, "}",)*),
                inout(reg32) d[0], $(inout(reg32) d[$i],)*)
        };
    }
    match PATCHES {
        1 => registers!(32, wait!()),
        2 => registers!(64, wait!()),
        _ => registers!(128, wait!()),
    }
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
fn accumulators<F: Format, const PATCHES: usize>(sums: &mut [Patch<F::Sum>; PATCHES]) -> &mut [f32] {
    bytemuck::cast_slice_mut(sums.as_flattened_mut().as_flattened_mut())
}

/// What `wgmma` takes in place of the address of a tile's step. Its fields count in units of 16 bytes.
#[inline(always)]
fn descriptor<F: Format, const K_MAJOR: bool>(tile: Tile<F, K_MAJOR>, step: u32) -> u64 {
    const SWIZZLE_128_BYTES: u64 = 1 << 62;
    let (step_bytes, square_bytes) =
        if K_MAJOR { (LINE_BYTES / 4, 16) } else { (F::STEP * LINE_BYTES, F::LINE * LINE_BYTES) };
    // In a cluster, an address's upper bits name the block.
    let start = (tile.address & 0x3ffff) / 16 + step * step_bytes / 16;
    u64::from(start + ((square_bytes / 16) << 16)) | u64::from(TILE_ALIGNMENT / 16) << 32 | SWIZZLE_128_BYTES
}
