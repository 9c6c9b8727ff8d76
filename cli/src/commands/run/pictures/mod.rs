//! The ops of the texture family: `heat`, `resize`, `rotate` and `volume`.

mod animation;
mod colors;
pub mod heat;
mod plate;
pub mod resample;
pub mod volume;

use std::str::FromStr;

use warpsmith::Stream;

use crate::error::{Error, Result};
use crate::files::{Array, Dtype, Kind, Order};
use crate::units;

/// `--size`: `WxH`, or `Wx` or `xH` to keep the proportions.
#[derive(Clone, Copy)]
pub struct Size([Option<usize>; 2]);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "give a width and a height from 1 up, as in 800x600; 800x or x600 keeps the proportions";
        let side = |text: &str| match text.parse::<u32>() {
            _ if text.is_empty() => Ok(None),
            Ok(side @ 1..) => Ok(Some(side as usize)),
            _ => Err(FORMS),
        };
        let (width, height) = text.split_once(['x', 'X', '×']).filter(|sides| *sides != ("", "")).ok_or(FORMS)?;
        Ok(Self([side(width)?, side(height)?]))
    }
}

impl Size {
    /// The width and height, for a picture that is now of this width and height.
    fn of(self, now: [usize; 2]) -> [usize; 2] {
        let scale = |axis: usize| self.0[axis].map_or(1.0, |side| side as f64 / now[axis] as f64);
        [0, 1].map(|axis| self.0[axis].unwrap_or(((now[axis] as f64 * scale(1 - axis)).round() as usize).max(1)))
    }
}

/// Zeros for a result of this shape, unless the host or the device has no room for them.
fn result_array(stream: &Stream, dtype: Dtype, shape: &[usize]) -> Result<Array> {
    let len = shape.iter().fold(1usize, |len, &side| len.saturating_mul(side));
    let (needed, free) = (len.saturating_mul(dtype.size()), stream.device().free_memory()?);
    let zeros = (needed <= free).then(|| Array::try_zeros(dtype, len)).flatten().ok_or_else(|| {
        let (height, width, [needed, free]) =
            (shape[0], shape[1], [needed, free].map(|count| units::bytes(count as u64)));
        Error::input(format!(
            "a result of {width}×{height} needs {needed} here and on the device, which has {free} free"
        ))
    })?;
    Ok(zeros.reshaped(shape, Order::RowMajor))
}

/// A blend, back in the type of its input. An integer takes the nearest value in its range.
fn narrowed(blend: Array, dtype: Dtype) -> Array {
    let bits = 8 * dtype.size() as i32;
    let (least, beyond) = match dtype.kind() {
        _ if blend.dtype() == dtype => return blend,
        Kind::Float => return blend.cast(dtype),
        Kind::Bool => (0.0, 2.0),
        Kind::Unsigned => (0.0, 2f64.powi(bits)),
        Kind::Signed => (-(2f64.powi(bits - 1)), 2f64.powi(bits - 1)),
    };
    let mut wide = blend.cast(Dtype::F64);
    wide.values_mut::<f64>().iter_mut().for_each(|value| *value = value.round().clamp(least, beyond.next_down()));
    wide.cast(dtype)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_side_keeps_the_proportions() {
        let size = |text: &str| text.parse::<Size>().map(|size| size.of([400, 300]));
        assert_eq!(["8x9", "100x", "x600", "1x"].map(size), [Ok([8, 9]), Ok([100, 75]), Ok([800, 600]), Ok([1, 1])]);
        assert!(["x", "800", "0x5", "-1x5", "1x2x3"].map(size).iter().all(Result::is_err));
    }

    #[test]
    fn an_overshoot_stops_at_the_end_of_an_integers_range() {
        let narrow = narrowed(Array::from_slice(&[-140.0f32, -0.6, 1.5, 127.9]), Dtype::I8);
        assert_eq!(narrow.values::<i8>(), [-128, -1, 2, 127]);
    }
}
