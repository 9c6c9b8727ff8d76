//! A thread's neighbouring elements, where their number is a constant only once the kernel is inlined.

use crate::parameter::Form;
use crate::real::{bf16, f16};
use crate::{Number, pack, unroll};
use bytemuck::cast;
use core::marker::PhantomData;

/// A number in memory, and the value that rows and stencils compute with: `f32` for a 16-bit float, and else itself.
pub trait Stored: Number {
    /// The type to compute in.
    type Value: Number;
    #[doc(hidden)]
    fn value(self) -> Self::Value;
    #[doc(hidden)]
    fn stored(value: Self::Value) -> Self;

    /// Element number `lane` of those that lie in `words`.
    #[doc(hidden)]
    #[inline(always)]
    fn unpack(words: &[u32], lane: usize) -> Self::Value {
        let word = |word: usize| words[(lane * size_of::<Self>() / 4 + word) % words.len()];
        Self::value(match size_of::<Self>() {
            1 => cast((word(0) >> (lane % 4 * 8)) as u8),
            2 => cast((word(0) >> (lane % 2 * 16)) as u16),
            4 => cast(word(0)),
            _ => cast([word(0), word(1)]),
        })
    }

    /// Two elements of two bytes, in a word.
    #[doc(hidden)]
    #[inline(always)]
    fn pair([low, high]: [Self::Value; 2]) -> u32 {
        cast([Self::stored(low), Self::stored(high)])
    }
}

macro_rules! stored {
    ($($($type:ty),*: $value:ty, $stored:expr, $more:tt)*) => {$($(stored!(@one $type, $value, $stored, $more);)*)*};
    (@one $type:ty, $value:ty, $stored:expr, { $($more:tt)* }) => {
        impl Stored for $type {
            type Value = $value;
            #[inline(always)]
            fn value(self) -> $value {
                self.into()
            }
            #[inline(always)]
            fn stored(value: $value) -> Self {
                $stored(value)
            }
            $($more)*
        }
    };
}

stored! {
    f32, f64, i8, u8, i16, u16, i32, u32, i64, u64: Self, core::convert::identity, {}
    f16: f32, f16::from_f32, {}
    // Each of these is one instruction, where going through 16 bits takes three.
    bf16: f32, bf16::from_f32, {
        #[inline(always)]
        fn unpack(words: &[u32], lane: usize) -> f32 {
            let word = words[lane / 2 % words.len()];
            f32::from_bits(if lane.is_multiple_of(2) { word << 16 } else { word & 0xffff_0000 })
        }

        #[cuda_std::gpu_only]
        #[inline(always)]
        fn pair([low, high]: [f32; 2]) -> u32 {
            // On a GPU that has the instruction, the assembler drops the work that leads to this first value.
            let mut word: u32 = cast([bf16::from_f32(low), bf16::from_f32(high)]);
            // SAFETY: it touches only registers.
            unsafe {
                core::arch::asm!("// sm_80: cvt.rn.bf16x2.f32 {}, {}, {};", inout(reg32) word, in(reg32) high,
                    in(reg32) low, options(pure, nomem, nostack));
            }
            word
        }
    }
}

const WORDS: usize = 2 * Form::MOST_LANES;

/// Room for the most neighbours, of which a form has the first few.
#[derive(Clone, Copy)]
pub struct Lanes<T>([u32; WORDS], PhantomData<T>);

impl<T: Stored> Lanes<T> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> T::Value {
        T::unpack(&self.0, lane)
    }

    /// Rounds `count` values.
    #[inline(always)]
    pub fn from_fn(count: usize, mut value: impl FnMut(usize) -> T::Value) -> Self {
        let (mut words, mut previous) = ([0; WORDS], T::Value::ZERO);
        for lane in 0..count {
            unroll(0);
            let value = value(lane);
            let (lane, bits) = match lane % 2 {
                _ if size_of::<T>() != 2 || count == 1 => (lane, bits(T::stored(value))),
                0 => (lane, 0),
                _ => (lane - 1, T::pair([previous, value]).into()),
            };
            previous = value;
            let byte = lane * size_of::<T>();
            words[byte / 4 % WORDS] |= (bits as u32) << (byte % 4 * 8);
            words[(byte / 4 + 1) % WORDS] |= (bits >> 32) as u32;
        }
        Self(words, PhantomData)
    }

    /// Loads as a pure function of the address, so the compiler drops a load that is not used, and merges those that
    /// are the same.
    ///
    /// # Safety
    /// They must be at most 16 bytes of global memory, aligned to their size, which nothing writes during the launch.
    #[cuda_std::gpu_only]
    #[inline(always)]
    pub unsafe fn fetch(from: *const T, count: usize) -> Self {
        let (mut words, from) = ([0u32; WORDS], from.expose_provenance());
        macro_rules! load {
            ($form:literal, $($word:literal)*) => {
                // SAFETY: the caller vouches for the memory. A global address is the same in the generic space.
                unsafe {
                    core::arch::asm!(concat!("ld.global.nc.", $form, ", [{}];"),
                        $(out(reg32) words[$word],)* in(reg64) from, options(pure, nomem, nostack))
                }
            };
        }
        match count * size_of::<T>() {
            1 => load!("u8 {}", 0),
            2 => load!("u16 {}", 0),
            4 => load!("b32 {}", 0),
            8 => load!("v2.b32 {{{}, {}}}", 0 1),
            _ => load!("v4.b32 {{{}, {}, {}, {}}}", 0 1 2 3),
        }
        Self(words, PhantomData)
    }

    /// Loads from any memory.
    ///
    /// # Safety
    /// There must be `count` elements, and if `is_aligned` they must be aligned to their size or to 16 bytes.
    #[inline(always)]
    pub unsafe fn load(from: *const T, count: usize, is_aligned: bool) -> Self {
        let (mut words, bytes) = ([0; WORDS], count * size_of::<T>());
        // SAFETY: the caller vouches for the elements.
        unsafe {
            if count == 1 {
                words[..2].copy_from_slice(&cast::<u64, [u32; 2]>(bits(*from)));
            } else if bytes < size_of::<u64>() || !is_aligned {
                // The bytes are shifted in from the last. Unrolled, this would be predicated, and slow the aligned case.
                for byte in (0..bytes).rev() {
                    unroll(1);
                    let mut carry = u32::from(*from.cast::<u8>().add(byte));
                    for word in &mut words[..bytes.div_ceil(4)] {
                        unroll(0);
                        (*word, carry) = (*word << 8 | carry, *word >> 24);
                    }
                }
            } else if bytes == size_of::<u64>() {
                words[..2].copy_from_slice(&pack::load::<u32, 2>(from.cast()));
            } else {
                for (chunk, words) in words.as_chunks_mut::<4>().0[..bytes / pack::BYTES].iter_mut().enumerate() {
                    unroll(0);
                    *words = pack::load(from.cast::<u32>().add(4 * chunk));
                }
            }
        }
        Self(words, PhantomData)
    }

    /// Stores under a predicate. With a branch, the compiler would sink into it the loads that lead to the values.
    ///
    /// # Safety
    /// If `condition` holds, `to` must be at most 16 bytes of writable global memory, aligned to their size.
    #[cuda_std::gpu_only]
    #[inline(always)]
    pub unsafe fn store_if(self, condition: bool, to: *mut T, count: usize) {
        macro_rules! store {
            ($type:literal, $values:literal, $($word:literal)*) => {
                // SAFETY: the caller vouches for the memory.
                unsafe {
                    core::arch::asm!(
                        concat!("{{ .reg .pred p; setp.ne.u32 p, {}, 0; @p st.global.", $type, " [{}], ", $values, "; }}"),
                        in(reg32) u32::from(condition), in(reg64) to, $(in(reg32) self.0[$word],)* options(nostack))
                }
            };
        }
        match count * size_of::<T>() {
            1 => store!("u8", "{}", 0),
            2 => store!("u16", "{}", 0),
            4 => store!("b32", "{}", 0),
            8 => store!("v2.b32", "{{{}, {}}}", 0 1),
            _ => store!("v4.b32", "{{{}, {}, {}, {}}}", 0 1 2 3),
        }
    }
}

#[inline(always)]
fn bits<T: Number>(element: T) -> u64 {
    match size_of::<T>() {
        1 => cast::<T, u8>(element).into(),
        2 => cast::<T, u16>(element).into(),
        4 => cast::<T, u32>(element).into(),
        _ => cast(element),
    }
}
