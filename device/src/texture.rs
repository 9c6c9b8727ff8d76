//! Reading through the texture units, which filter, clamp or wrap, and convert for free; and writing their memory.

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
        self.fetch_with(at, None)
    }

    /// Samples a mipmap, whose `level` 0 is its largest. A linear filter blends the two levels around a fraction.
    #[inline(always)]
    pub fn fetch_level(self, at: [f32; D], level: f32) -> T {
        self.fetch_with(at, Some(level))
    }

    #[inline(always)]
    fn fetch_with(self, at: [f32; D], level: Option<f32>) -> T {
        const { assert!(D >= 1 && D <= 3, "a texture has 1, 2 or 3 dimensions") };
        // SAFETY: only the host makes a `Texture`, from a live one.
        T::from_channels(unsafe { T::Channel::fetch(self.handle, at, level) })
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
    unsafe fn fetch<const D: usize>(handle: u64, at: [f32; D], level: Option<f32>) -> [Self; 4];
}

#[cfg(target_os = "cuda")]
macro_rules! tex {
    ($geometry:literal $suffix:literal $coordinates:literal, $handle:ident, $level:ident, $($name:ident = $value:expr),*) => {
        match $level {
            None => tex!(@ "" $geometry $suffix $coordinates "", $handle, $($name = $value),*),
            Some(level) => tex!(@ "level." $geometry $suffix $coordinates ", {level}", $handle, level = level, $($name = $value),*),
        }
    };
    (@ $mode:literal $geometry:literal $suffix:literal $coordinates:literal $level:literal, $handle:ident, $($name:ident = $value:expr),*) => {{
        let (r, g, b, a);
        // SAFETY: a fetch is defined at every coordinate, and a texture does not change during a launch.
        unsafe {
            core::arch::asm!(
                concat!("tex.", $mode, $geometry, ".v4.", $suffix, ".f32 {{{}, {}, {}, {}}}, [{}, {{", $coordinates, "}}]", $level, ";"),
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
            unsafe fn fetch<const D: usize>(handle: u64, at: [f32; D], level: Option<f32>) -> [Self; 4] {
                match at[..] {
                    [x] => tex!("1d" $suffix "{x}", handle, level, x = x),
                    [x, y] => tex!("2d" $suffix "{x}, {y}", handle, level, x = x, y = y),
                    [x, y, z] => tex!("3d" $suffix "{x}, {y}, {z}, {z}", handle, level, x = x, y = y, z = z),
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

/// A kernel's handle on one level of a mipmap, to write its texels `T` as they are stored.
///
/// Any thread may write any texel, so a kernel that takes one is launched in `unsafe`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Surface<T, const D: usize> {
    handle: u64,
    texel: PhantomData<T>,
}

impl<T: bytemuck::Pod, const D: usize> Surface<T, D> {
    /// Writes the texel at `[x]`, `[x, y]` or `[x, y, z]`, or nothing if that lies outside.
    #[gpu_only]
    #[inline(always)]
    pub fn write(self, at: [u32; D], texel: T) {
        const { assert!(D >= 1 && D <= 3 && matches!(size_of::<T>(), 1 | 2 | 4 | 8 | 16), "no surface is of this kind") };
        let mut words = [0u32; 4];
        bytemuck::bytes_of_mut(&mut words)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&texel));
        // The instruction counts x in bytes, and takes every coordinate as signed.
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis % D].min(1 << 26));
        macro_rules! store {
            ($type:literal, $values:literal $($value:tt)*) => {
                match D {
                    1 => store!(@ "1d" "{x}" $type $values $($value)*),
                    2 => store!(@ "2d" "{x}, {y}" $type $values $($value)*),
                    _ => store!(@ "3d" "{x}, {y}, {z}, {z}" $type $values $($value)*),
                }
            };
            (@ $geometry:literal $place:literal $type:literal $values:literal $($value:tt)*) => {
                // SAFETY: only the host makes a `Surface`, from a live one, and a write outside it is dropped.
                unsafe {
                    core::arch::asm!(
                        concat!("sust.b.", $geometry, $type, ".zero [{handle}, {{", $place, "}}], {{", $values, "}}; // {y} {z}")
                        $($value)*, handle = in(reg64) self.handle, x = in(reg32) x * size_of::<T>() as u32, y = in(reg32) y,
                        z = in(reg32) z, options(nostack))
                }
            };
        }
        let [a, b, c, d] = words;
        match size_of::<T>() {
            1 => store!(".b8", "{}", in(reg16) a as u16),
            2 => store!(".b16", "{}", in(reg16) a as u16),
            4 => store!(".b32", "{}", in(reg32) a),
            8 => store!(".v2.b32", "{}, {}", in(reg32) a, in(reg32) b),
            _ => store!(".v4.b32", "{}, {}, {}, {}", in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d),
        }
    }
}
