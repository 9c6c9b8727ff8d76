//! The softmax of rows that arrive a tile at a time.

use super::Shape;
use warpsmith_device::fast::{exp2, reciprocal};
use warpsmith_device::tensor::typed::{ByRow, Sums};

/// By how much a scaled score may exceed the one that its row's weights are relative to. With this slack, most tiles change
/// no row's, and so need not scale the sums.
const SLACK: f32 = 2.0;

/// The state of a warp's 16 queries.
pub struct Softmax<'a> {
    shape: &'a Shape,
    /// The first query.
    top: u32,
    /// The scaled score that each row's weights are relative to: nearly its greatest so far.
    greatest: ByRow<f32>,
    /// This lane's share of the sum of each row's weights.
    total: ByRow<f32>,
}

impl<'a> Softmax<'a> {
    #[inline(always)]
    pub fn new(shape: &'a Shape, top: u32) -> Self {
        // Starting from a finite number spares a row whose first scores are all −∞ from subtracting two infinities.
        Self { shape, top, greatest: ByRow::from_fn(|_| f32::MIN), total: ByRow::from_fn(|_| 0.0) }
    }

    /// Turns the scores of the keys from `first` into weights. Gives the factors by which the earlier weights shrink.
    #[inline(always)]
    pub fn weigh<const N: usize>(&mut self, scores: &mut Sums<f32, N>, first: u32) -> ByRow<f32> {
        let (shape, scale) = (self.shape, self.shape.log2_scale);
        if first + 16 * N as u32 > shape.seen_by(self.top) {
            let seen = ByRow::from_fn(|row| shape.seen_by(self.top + row).saturating_sub(first));
            *scores = scores.map_with(seen, |score, seen, key| if key < seen { score } else { f32::NEG_INFINITY });
        }
        let raise = |new: f32, old| if new * scale > old + SLACK { new * scale } else { old };
        let greatest = scores.reduce_rows(f32::max).zip(self.greatest, raise);
        let shrink = self.greatest.zip(greatest, |old, new| exp2(old - new));
        *scores = scores.map_with(greatest, |score, greatest, _| exp2(score * scale - greatest));
        let earlier = self.total.zip(shrink, |total, shrink| total * shrink);
        (self.greatest, self.total) = (greatest, earlier.zip(scores.partial_rows(|a, b| a + b), |a, b| a + b));
        shrink
    }

    /// Divides the weighted sums of the values by the sums of their weights.
    #[inline(always)]
    pub fn finish<const N: usize>(self, sums: &Sums<f32, N>) -> Sums<f32, N> {
        sums.map_with(self.total.complete(|a, b| a + b).map(reciprocal), |sum, factor, _| sum * factor)
    }
}

/// Scales each row of `sums` by the factor that [`Softmax::weigh`] gave.
#[inline(always)]
pub fn shrink<const N: usize>(sums: &mut Sums<f32, N>, factors: ByRow<f32>) {
    if factors.any(|factor| factor != 1.0) {
        *sums = sums.map_with(factors, |sum, factor, _| sum * factor);
    }
}
