//! Pixels of one to four samples, and the form in which they can be blended.

use crate::float::Float;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use warpsmith_device::matrix::Layout;
use warpsmith_device::{Number, Output};

/// One channel of a pixel: `u8`, `u16`, `f32` or `f64`.
pub trait Sample: Pod {
    /// The type in which samples are blended.
    type Float: Float;
    /// The greatest level of an integer. A float has none, and its channels are all alike: none is alpha.
    const FULL: Option<f32>;

    /// The same value.
    fn to_real(self) -> Self::Float;
    /// The nearest sample. For an integer, `value` must be within its range.
    fn from_real(value: Self::Float) -> Self;
}

/// From here to twice this, the low bits of an `f32` count whole numbers. Adding it converts at the full rate, where
/// the conversion instructions run at an eighth of that.
pub(super) const WHOLE: f32 = (1 << 23) as f32;

macro_rules! samples {
    ($($type:ty: $real:ty, $full:expr, |$sample:ident| $to_real:expr, |$value:ident| $from_real:expr;)*) => {$(
        impl Sample for $type {
            type Float = $real;
            const FULL: Option<f32> = $full;
            #[inline(always)]
            fn to_real(self) -> $real {
                let $sample = self;
                $to_real
            }
            #[inline(always)]
            fn from_real($value: $real) -> Self {
                $from_real
            }
        }
    )*};
}

samples! {
    u8: f32, Some(255.0), |level| from_level(level.into()), |value| (value + WHOLE).to_bits() as u8;
    u16: f32, Some(65535.0), |level| from_level(level.into()), |value| (value + WHOLE).to_bits() as u16;
    f32: f32, None, |value| value, |value| value;
    f64: f64, None, |value| value, |value| value;
}

#[inline(always)]
fn from_level(level: u32) -> f32 {
    f32::from_bits(WHOLE.to_bits() | level) - WHOLE
}

/// Whether the last of so many channels is alpha: it is for grey and for RGB integers with one channel more.
#[inline(always)]
pub const fn has_alpha<T: Sample>(channels: usize) -> bool {
    T::FULL.is_some() && channels.is_multiple_of(2)
}

/// A pixel that can be blended. Alpha is always in the last place, and the colours have been multiplied by it, so that
/// what cannot be seen leaves no fringe.
pub type Color<T> = [<T as Sample>::Float; 4];

/// Where a picture's samples lie: row by row, with each pixel's channels together.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    /// Pixels in a row.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// Samples in a pixel, from 1 to 4.
    pub channels: usize,
    /// Samples from the start of one row to the start of the next.
    pub stride: usize,
}

impl Frame {
    /// The longest side, with which twice a coordinate still fits in 31 bits.
    pub const MAX_SIDE: usize = 1 << 29;

    /// The index of a pixel's first sample.
    #[inline(always)]
    pub fn offset(self, x: usize, y: usize) -> usize {
        y * self.stride + x * self.channels
    }

    /// Whether it has pixels, no side too long, and no sample beyond the first `len`.
    #[inline(always)]
    pub(super) fn lies_within(self, len: usize) -> bool {
        let samples = Layout { rows: self.height, columns: self.width * self.channels, stride: self.stride };
        ((self.width.wrapping_sub(1) | self.height.wrapping_sub(1)) < Self::MAX_SIDE) & (samples.span() <= len)
    }

    /// The channel that goes in each place of a [`Color`], if any does.
    #[inline(always)]
    fn places<T: Sample>(self) -> [Option<usize>; 4] {
        let alpha = has_alpha::<T>(self.channels);
        let colors = self.channels - usize::from(alpha);
        from_fn(|place| if alpha && place == 3 { Some(colors) } else { (place < colors).then_some(place) })
    }

    /// Reads a pixel to blend it.
    #[inline(always)]
    pub(super) fn load<T: Sample>(self, samples: &[T], x: usize, y: usize) -> Color<T> {
        let sample = |channel: usize| samples[self.offset(x, y) + channel].to_real();
        let [r, g, b, a] = self.places::<T>().map(|channel| channel.map_or(T::Float::ZERO, sample));
        if has_alpha::<T>(self.channels) { [r * a, g * a, b * a, a] } else { [r, g, b, a] }
    }

    /// Writes a blend, cutting off whatever overshoots an integer's range.
    #[inline(always)]
    pub(super) fn store<T: Sample>(self, samples: Output<T>, x: usize, y: usize, mut color: Color<T>) {
        let zero = T::Float::ZERO;
        if has_alpha::<T>(self.channels) {
            let [r, g, b, a] = color;
            let scale = if a > zero { T::Float::from(1.0) / a } else { zero };
            color = [r * scale, g * scale, b * scale, a];
        }
        let within = |value, full| {
            if value > full {
                full
            } else if value > zero {
                value
            } else {
                zero
            }
        };
        for (channel, &value) in self.places::<T>().iter().zip(&color) {
            if let Some(channel) = channel {
                let value = T::FULL.map_or(value, |full| within(value, full.into()));
                samples.set(self.offset(x, y) + channel, T::from_real(value));
            }
        }
    }
}
