//! Histograms of any type, with NumPy's edges.

use super::{Converted, Input, copy};
use crate::array::{Array, ArrayView, Item, Side, searchsorted};
use crate::error::require;
use crate::op::{DType, Value};
use crate::reduction::histogram_even;
use crate::{Result, Stream, ViewMut};
use std::ops::RangeInclusive;

/// Equal bins. Each holds its lower edge, and the last one its upper edge too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bins {
    count: usize,
    ends: [f64; 2],
    /// The float in which the edges are worked out, before they are rounded to that of the values.
    arithmetic: DType,
}

impl Bins {
    /// So many over a range of your choice.
    pub fn over(count: usize, range: RangeInclusive<f64>) -> Self {
        Self { count, ends: range.into_inner().into(), arithmetic: DType::F64 }
    }

    /// NumPy's default: so many from the least to the greatest of some values of `dtype`, with edges worked out in that
    /// type if it is a float. The range is widened if it is one point, and is 0 to 1 if it is empty.
    pub fn spanning(count: usize, extremes: RangeInclusive<f64>, dtype: DType) -> Self {
        let (arithmetic, (low, high)) = (dtype.of_mean(), extremes.into_inner());
        let margin = if low == high { 0.5 } else { 0.0 };
        let ends = [low - margin, high + margin].map(|end| rounded(arithmetic, end));
        if low > high { Self::over(count, 0.0..=1.0) } else { Self { count, ends, arithmetic } }
    }

    /// From the first edge to the last.
    pub fn range(self) -> RangeInclusive<f64> {
        self.ends[0]..=self.ends[1]
    }

    /// As `numpy.linspace` rounds them, but that nothing overflows.
    fn edges(self, dtype: DType) -> Vec<f64> {
        let round = |x: f64| Some(rounded(self.arithmetic, x)).filter(|it| it.is_finite()).unwrap_or(x);
        let [low, high] = self.ends;
        let step = round(round(high - low) / round(self.count as f64));
        let lower = (0..self.count).map(|bin| round(round(round(bin as f64) * step) + low));
        lower.chain([high]).map(|edge| rounded(dtype, edge)).collect()
    }
}

/// Queues counting the values of `x` in each of the `bins`. NaN and values outside are not counted.
///
/// Edges that are rounded to less than an `f64` as they are worked out, or to 16 bits afterwards, are uploaded, which waits.
pub fn histogram<'a, T: Item>(stream: &Stream, x: impl Into<ArrayView<'a, T>>, bins: Bins) -> Result<Array<i64>> {
    let mut counts = stream.array::<i64>(&[bins.count])?;
    count(stream, x.into().into_any(), bins, counts.view_mut().flat()?.cast()?).map(|()| counts)
}

fn count(stream: &Stream, x: Input<'_>, bins: Bins, counts: ViewMut<'_, u64>) -> Result<()> {
    let (dtype, Bins { count, ends: [low, high], .. }) = (x.dtype().of_mean(), bins);
    if bins.arithmetic == DType::F64 && dtype.bytes() >= 4 {
        let x = Converted::packed(stream, x, dtype)?;
        return match dtype {
            DType::F32 => histogram_even(stream, x.view().retyped::<f32>().flat()?, bins.range(), counts),
            _ => histogram_even(stream, x.view().retyped::<f64>().flat()?, bins.range(), counts),
        };
    }
    require!(low < high && (high - low).is_finite(), "a histogram needs a finite, rising range, not {low} to {high}");
    let mut edges = bins.edges(dtype);
    let is_rising = edges.is_sorted_by(|a, b| a < b);
    require!(is_rising, "{count} bins from {low} to {high} are too narrow for {dtype} to tell apart; use fewer");
    edges[count] = edges[count].next_up();
    // A value's place among the edges is 1 in the first bin, and beyond the last for NaN.
    let edges = stream.array_from(&edges, &[count + 1])?.into_any();
    let places = copy::cast::<f64, _>(stream, &searchsorted(stream, &edges, x, Side::Right)?)?;
    histogram_even(stream, places.view().flat()?, 0.5..=count as f64 + 0.5, counts)
}

fn rounded(dtype: DType, x: f64) -> f64 {
    let mut bytes = [0; 8];
    dtype.write(Value::Float(x), &mut bytes);
    dtype.read(&bytes).to_f64()
}
