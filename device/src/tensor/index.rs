//! Index arithmetic that leaves the registers to the sums.

/// `value`, as if it were new at this point.
///
/// The compiler hoists out of a loop all that does not change in it. Addresses that are cheap to make and seldom used
/// would then hold registers throughout, beside the sums.
#[inline(always)]
pub fn afresh<T: bytemuck::Pod>(value: T) -> T {
    if const { size_of::<T>() == 4 } {
        let mut word: u32 = bytemuck::cast(value);
        ptx!("mov.b32 {0}, {0};", inout(reg32) word, options(nostack));
        bytemuck::cast(word)
    } else {
        let mut word: u64 = bytemuck::cast(value);
        ptx!("mov.b64 {0}, {0};", inout(reg64) word, options(nostack));
        bytemuck::cast(word)
    }
}

/// This thread's place in a one-dimensional block, read [`afresh`].
#[inline(always)]
pub fn rank() -> u32 {
    let rank: u32;
    ptx!("mov.u32 {}, %tid.x;", out(reg32) rank, options(nostack));
    rank
}

/// The upper 32 bits of `a · b`. Written with `u64`s, this often compiles to several wide multiplications.
#[inline(always)]
pub fn multiply_high(a: u32, b: u32) -> u32 {
    #[cfg(target_os = "cuda")]
    {
        let high;
        // SAFETY: it touches only registers.
        unsafe {
            core::arch::asm!("mul.hi.u32 {}, {}, {};", out(reg32) high, in(reg32) a, in(reg32) b,
                options(pure, nomem, nostack));
        }
        high
    }
    #[cfg(not(target_os = "cuda"))]
    a.carrying_mul(b, 0).1
}
