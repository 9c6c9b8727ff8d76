//! Kernels that use the parts of Rust whose PTX differs most from C++'s.
//!
//! Each is given thousands of random words at `input`, and one word for each thread at `output`.
#![no_std]
#![allow(clippy::missing_safety_doc, reason = "the crate's comment states the one contract")]

use core::fmt::Write;

use cuda_std::thread;
use warpsmith_device::{kernel, shared};

/// Gives `rule` this thread's eight words, and stores what it returns.
#[inline(always)]
unsafe fn each_thread(input: *const u32, output: *mut u32, rule: impl FnOnce([u32; 8]) -> u32) {
    let index = (thread::block_idx_x() * thread::block_dim_x() + thread::thread_idx_x()) as usize;
    // SAFETY: the crate's contract.
    unsafe { output.add(index).write(rule(input.add(8 * index).cast::<[u32; 8]>().read())) }
}

/// Folds many results into one word, so that any wrong bit shows.
fn digest(values: impl IntoIterator<Item = u64>) -> u32 {
    values
        .into_iter()
        .fold(1u64, |state, value| (state ^ value ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        .rotate_left(32) as u32
}

/// Checked, saturating and 128-bit arithmetic.
#[kernel]
pub unsafe fn integers(input: *const u32, output: *mut u32) {
    let rule = |[a, b, c, d, ..]: [u32; 8]| {
        let (x, y) = (u64::from(a) << 32 | u64::from(b), u64::from(c) << (d % 33));
        let wide = (u128::from(x) * u128::from(y)).wrapping_sub(u128::from(d) << 90).rotate_left(a);
        digest([
            x.checked_div(y).unwrap_or(7),
            (x as i64).checked_rem_euclid(y as i64).unwrap_or(-1) as u64,
            x.checked_mul(y >> 40).unwrap_or(3),
            (a as i16).saturating_add(b as i16) as u64,
            (c as u8).saturating_sub(d as u8).into(),
            (a as i8).wrapping_abs().rotate_right(b) as u64,
            x.swap_bytes().reverse_bits() ^ u64::from(y.trailing_zeros() + y.leading_zeros() + x.count_ones()),
            (a as i32).abs_diff(b as i32).into(),
            a.isqrt().into(),
            (wide >> 64) as u64 ^ wide as u64,
        ])
    };
    // SAFETY: the crate's contract.
    unsafe { each_thread(input, output, rule) }
}

/// Saturating casts and comparisons, on floats made of any bits.
#[kernel]
pub unsafe fn floats(input: *const u32, output: *mut u32) {
    let rule = |[a, b, c, d, ..]: [u32; 8]| {
        let (x, y, z) = (f32::from_bits(a), f32::from_bits(b), f64::from_bits(u64::from(c) << 32 | u64::from(d)));
        let singles = [x / y, x.max(y), x.clamp(-1.0, 1e9), z as f32, c as f32, x.copysign(y)]
            .map(|value| value.to_bits().into());
        let casts = [x as i32 as u64, y as u8 as u64, z as i64 as u64, x as u64, z as i16 as u64];
        digest(singles.into_iter().chain(casts).chain([
            x.total_cmp(&y) as u64,
            (z / f64::from(y)).to_bits(),
            x.classify() as u64,
        ]))
    };
    // SAFETY: the crate's contract.
    unsafe { each_thread(input, output, rule) }
}

/// Its variants leave different bytes unwritten.
#[derive(Clone, Copy)]
enum Token {
    Nothing,
    Byte(u8),
    Pair(u16, u64),
}

#[inline(never)]
fn tokenize(word: u32) -> Token {
    match word % 3 {
        0 => Token::Nothing,
        1 => Token::Byte(word as u8),
        _ => Token::Pair(word as u16, u64::from(word) << 7),
    }
}

/// Enums with padding, copied through local memory, and calls through a vtable.
#[kernel(local_memory)]
pub unsafe fn enums_and_traits(input: *const u32, output: *mut u32) {
    let rule = |words: [u32; 8]| {
        let mut tokens = words.map(tokenize);
        tokens.swap(words[0] as usize % 8, words[1] as usize % 8);
        let rules: [&dyn Fn(u64) -> u64; 3] =
            [&|x| x ^ 5, &|x| x.wrapping_mul(words[2].into()), &|x| x >> (words[3] % 64)];
        let value = |token| match token {
            Token::Nothing => 0,
            Token::Byte(byte) => byte.into(),
            Token::Pair(small, large) => large + u64::from(small),
        };
        digest(tokens.map(value).map(core::hint::black_box(rules[words[4] as usize % 3])))
    };
    // SAFETY: the crate's contract.
    unsafe { each_thread(input, output, rule) }
}

/// `core`'s own sort and search, which use uninitialized scratch space.
#[kernel(local_memory)]
pub unsafe fn sorting(input: *const u32, output: *mut u32) {
    let rule = |words: [u32; 8]| {
        let mut bytes: [u8; 32] = core::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4]);
        let some = &mut bytes[..words[0] as usize % 33];
        some.sort_unstable();
        let (Ok(position) | Err(position)) = some.binary_search(&100);
        digest(bytes.map(u64::from)) ^ position as u32
    };
    // SAFETY: the crate's contract.
    unsafe { each_thread(input, output, rule) }
}

struct Digester(u32);

impl Write for Digester {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.0 = text.bytes().fold(self.0, |state, byte| digest([state.into(), byte.into()]));
        Ok(())
    }
}

/// `core::fmt`, with its tables of function pointers.
#[kernel(local_memory)]
pub unsafe fn formatting(input: *const u32, output: *mut u32) {
    let rule = |[a, b, c, ..]: [u32; 8]| {
        let mut digester = Digester(0);
        write!(digester, "{a:>12} {:+} {c:#010x} {:?}", b as i32, a.checked_sub(b)).map_or(0, |()| digester.0)
    };
    // SAFETY: the crate's contract.
    unsafe { each_thread(input, output, rule) }
}

/// A scan of 64 values in shared memory.
#[kernel]
pub unsafe fn block_scan(input: *const u32, output: *mut u32) {
    let (tile, mine) = (shared![u32; 64], thread::thread_idx_x() as usize);
    let rule = |[first, ..]: [u32; 8]| {
        [1, 2, 4, 8, 16, 32].into_iter().fold(first, |sum, distance| {
            tile.set(mine, sum);
            thread::sync_threads();
            let before = mine.checked_sub(distance).map_or(0, |other| tile.get(other));
            thread::sync_threads();
            sum.wrapping_add(before)
        })
    };
    // SAFETY: the crate's contract.
    unsafe { each_thread(input, output, rule) }
}
