//! Softmax over each row of a matrix, in one kernel.

use bytemuck::{Pod, Zeroable};
use warpsmith_device::{Output, block, fast, grid, kernel};

/// The largest of some numbers, and the sum of e^(x − that largest), which cannot overflow.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Normaliser {
    max: f32,
    sum: f32,
}

impl Normaliser {
    /// The least finite maximum, so that masked scores of −∞ never make −∞ − (−∞).
    const EMPTY: Self = Self { max: f32::MIN, sum: 0.0 };

    /// Rescaling both sums to the new maximum is what finds the maximum and the sum in a single pass.
    fn merge(self, other: Self) -> Self {
        let max = self.max.max(other.max);
        Self { max, sum: self.sum * fast::exp(self.max - max) + other.sum * fast::exp(other.max - max) }
    }
}

/// A block takes a row at a time. It reads the row twice, the second time from the cache, and writes it once.
#[kernel]
pub fn softmax(scores: &[f32], columns: usize, probabilities: Output<f32>) {
    for row in grid::blocks(scores.len() / columns) {
        let first = row * columns;
        let row = &scores[first..][..columns];
        let mine = block::indices(row.len()).map(|column| Normaliser { max: row[column], sum: 1.0 });
        let Normaliser { max, sum } = block::reduce(mine.fold(Normaliser::EMPTY, Normaliser::merge), Normaliser::merge);
        let scale = 1.0 / sum;
        for column in block::indices(row.len()) {
            probabilities.set(first + column, fast::exp(row[column] - max) * scale);
        }
    }
}
