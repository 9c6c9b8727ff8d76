//! Reading through the texture units, which filter, clamp or wrap, and convert for free.

use core::marker::PhantomData;
use cuda_std::gpu_only;

/// A kernel's handle on a texture of `D` dimensions, whose fetches give `T`.
///
/// The host's `Texture` sets the filter and the address mode. Texel `i` has its centre at coordinate `i + 0.5`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Texture<T, const D: usize> {
    handle: u64,
    sample: PhantomData<T>,
}

impl<T: Sample, const D: usize> Texture<T, D> {
    /// Samples the texture at `[x]`, `[x, y]` or `[x, y, z]`.
    #[inline(always)]
    pub fn fetch(self, at: [f32; D]) -> T {
        const { assert!(D >= 1 && D <= 3, "a texture has 1, 2 or 3 dimensions") };
        // SAFETY: only the host makes a `Texture`, from a live one.
        T::from_channels(unsafe { T::Channel::fetch(self.handle, at) })
    }
}

/// What a fetch gives: one, two or four channels of `f32`, `u32` or `i32`.
pub trait Sample: Copy {
    #[doc(hidden)]
    type Channel: Channel;
    #[doc(hidden)]
    fn from_channels(channels: [Self::Channel; 4]) -> Self;
}

#[doc(hidden)]
pub trait Channel: Copy {
    /// # Safety
    /// `handle` must be a live texture of `D` dimensions.
    unsafe fn fetch<const D: usize>(handle: u64, at: [f32; D]) -> [Self; 4];
}

#[cfg(target_os = "cuda")]
macro_rules! tex {
    ($geometry:literal $suffix:literal $coordinates:literal, $handle:ident, $($name:ident = $value:expr),*) => {{
        let (r, g, b, a);
        // SAFETY: a fetch is defined at every coordinate, and a texture does not change during a launch.
        unsafe {
            core::arch::asm!(
                concat!("tex.", $geometry, ".v4.", $suffix, ".f32 {{{}, {}, {}, {}}}, [{}, {{", $coordinates, "}}];"),
                out(reg32) r, out(reg32) g, out(reg32) b, out(reg32) a, in(reg64) $handle, $($name = in(reg32) $value,)*
                options(pure, nomem, nostack));
        }
        [r, g, b, a]
    }};
}

macro_rules! channels {
    ($($type:ty: $suffix:literal),*) => {$(
        impl Channel for $type {
            #[gpu_only]
            #[inline(always)]
            unsafe fn fetch<const D: usize>(handle: u64, at: [f32; D]) -> [Self; 4] {
                match at[..] {
                    [x] => tex!("1d" $suffix "{x}", handle, x = x),
                    [x, y] => tex!("2d" $suffix "{x}, {y}", handle, x = x, y = y),
                    [x, y, z] => tex!("3d" $suffix "{x}, {y}, {z}, {z}", handle, x = x, y = y, z = z),
                    _ => unreachable!(),
                }
            }
        }
        channels!(@sample $type, $type, |channels| channels[0]);
        channels!(@sample $type, [$type; 2], |channels| [channels[0], channels[1]]);
        channels!(@sample $type, [$type; 4], |channels| channels);
    )*};
    (@sample $channel:ty, $sample:ty, |$channels:ident| $pick:expr) => {
        impl Sample for $sample {
            type Channel = $channel;
            #[inline(always)]
            fn from_channels($channels: [$channel; 4]) -> Self {
                $pick
            }
        }
    };
}

channels!(f32: "f32", u32: "u32", i32: "s32");
