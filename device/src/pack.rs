//! Wide memory accesses: several neighbouring elements in one instruction.
//!
//! A thread moves at most 16 bytes at once. Doing so quarters the instructions of an `f32` kernel and puts four times
//! the bytes in flight, which is what a memory-bound kernel needs to reach the bandwidth of the card.

use bytemuck::Pod;
use core::mem::MaybeUninit;

/// The widest access, in bytes.
pub const BYTES: usize = 16;

/// How many `T` fill the widest access; 1 for a type whose size does not divide it.
pub const fn lanes<T>() -> usize {
    if size_of::<T>().is_power_of_two() && size_of::<T>() <= BYTES { BYTES / size_of::<T>() } else { 1 }
}

/// The alignment, in bytes, that [`load`] and [`store`] need for `N` elements of `T`.
pub const fn alignment<T, const N: usize>() -> usize {
    let bytes = size_of::<[T; N]>();
    if N > 1 && bytes.is_multiple_of(BYTES) {
        BYTES
    } else if N > 1 && bytes.is_power_of_two() {
        bytes
    } else {
        align_of::<T>()
    }
}

/// Whether `N` elements can be moved as a pack at `address`.
#[inline(always)]
pub fn is_aligned<T, const N: usize>(address: *const T) -> bool {
    address.addr().is_multiple_of(const { alignment::<T, N>() })
}

/// Reads `N` neighbours in as few instructions as their size allows.
///
/// # Safety
/// They must be readable, and `from` must satisfy [`is_aligned`].
#[inline(always)]
pub unsafe fn load<T: Pod, const N: usize>(from: *const T) -> [T; N] {
    let mut values = Staged(MaybeUninit::<[T; N]>::uninit());
    // SAFETY: the caller vouches for `from`; `Staged` is aligned for any word, and the copy fills it.
    unsafe {
        copy::<T, N>(from, values.0.as_mut_ptr().cast());
        values.0.assume_init()
    }
}

/// Writes `N` neighbours in as few instructions as their size allows.
///
/// # Safety
/// They must be writable, and `to` must satisfy [`is_aligned`].
#[inline(always)]
pub unsafe fn store<T: Pod, const N: usize>(to: *mut T, values: [T; N]) {
    // SAFETY: the caller vouches for `to`, and `Staged` is aligned for any word.
    unsafe { copy::<T, N>(Staged(values).0.as_ptr(), to) }
}

/// Any four of the eight bytes of two words, in one instruction. Each hexadecimal digit of `selector` picks one: 0 to 3
/// from `low`, and 4 to 7 from `high`.
#[cuda_std::gpu_only]
#[inline(always)]
pub fn permute(low: u32, high: u32, selector: u32) -> u32 {
    let bytes;
    // SAFETY: it touches only registers.
    unsafe {
        core::arch::asm!("prmt.b32 {}, {}, {}, {};", out(reg32) bytes, in(reg32) low, in(reg32) high, in(reg32) selector,
            options(pure, nomem, nostack));
    }
    bytes
}

/// A value on its way between registers and memory.
#[repr(C, align(16))]
struct Staged<T>(T);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Quad([u32; 4]);

#[inline(always)]
unsafe fn copy<T: Pod, const N: usize>(from: *const T, to: *mut T) {
    #[inline(always)]
    unsafe fn words<T, Word: Copy>(from: *const T, to: *mut T, bytes: usize) {
        for word in 0..bytes / size_of::<Word>() {
            // SAFETY: the caller's range holds this word, aligned.
            unsafe { *to.cast::<Word>().add(word) = *from.cast::<Word>().add(word) };
        }
    }
    let bytes = size_of::<[T; N]>();
    // SAFETY: both sides hold `bytes` bytes, aligned as `alignment` says, and a `Pod` type has no padding.
    unsafe {
        match const { alignment::<T, N>() } {
            _ if N == 1 => *to = *from,
            BYTES.. => words::<T, Quad>(from, to, bytes),
            8 => words::<T, u64>(from, to, bytes),
            4 => words::<T, u32>(from, to, bytes),
            2 => words::<T, u16>(from, to, bytes),
            _ => words::<T, u8>(from, to, bytes),
        }
    }
}
