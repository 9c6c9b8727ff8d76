//! `f32` functions of one or two instructions, as CUDA C's `__expf` and its kin. They need no libdevice.
//!
//! They trade the last bits for speed: expect an error of a few parts in 10⁷, more for large arguments. For full
//! accuracy use `cuda_std::GpuFloat`, which is what these are on the host.

use core::f32::consts::{LN_2, LOG2_E};
use cuda_std::GpuFloat;

macro_rules! instructions {
    ($($(#[$about:meta])* $name:ident: $intrinsic:ident, |$x:ident| $on_host:expr;)*) => {$(
        $(#[$about])*
        #[inline(always)]
        pub fn $name($x: f32) -> f32 {
            #[cfg(target_os = "cuda")]
            // SAFETY: it is arithmetic on a register.
            return unsafe { cuda_std::intrinsics::$intrinsic($x) };
            #[cfg(not(target_os = "cuda"))]
            return $on_host;
        }
    )*};
}

instructions! {
    /// The base-2 logarithm.
    log2: fast_log2f, |x| x.log2();
    /// The sine. Its error is absolute, and grows outside −π to π.
    sin: fast_sinf, |x| x.sin();
    /// The cosine. Its error is absolute, and grows outside −π to π.
    cos: fast_cosf, |x| x.cos();
    /// 1 / √x.
    rsqrt: rsqrtf, |x| x.sqrt().recip();
}

/// eˣ.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    GpuFloat::exp2(x * LOG2_E)
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

macro_rules! flushing {
    ($($(#[$about:meta])* $name:ident: $instruction:literal, |$x:ident| $on_host:expr;)*) => {$(
        $(#[$about])*
        #[inline(always)]
        pub fn $name($x: f32) -> f32 {
            #[cfg(target_os = "cuda")]
            // SAFETY: it is arithmetic on a register.
            return unsafe {
                let result;
                core::arch::asm!(concat!($instruction, ".approx.ftz.f32 {}, {};"), out(reg32) result, in(reg32) $x,
                    options(pure, nomem, nostack));
                result
            };
            #[cfg(not(target_os = "cuda"))]
            return $on_host;
        }
    )*};
}

flushing! {
    /// 2ˣ, with a subnormal result taken as zero. That saves the three instructions in which [`exp`] scales one.
    exp2: "ex2", |x| x.exp2();
    /// 1 / x, with subnormal numbers taken as zero.
    reciprocal: "rcp", |x| x.recip();
    /// 1 / √x, with subnormal numbers taken as zero. That saves the three instructions in which [`rsqrt`] scales them.
    reciprocal_root: "rsqrt", |x| x.sqrt().recip();
}
