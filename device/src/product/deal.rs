//! Which block sums which steps of which tile.

use crate::tensor::multiply_high;
use bytemuck::{Pod, Zeroable};
use core::ops::Range;
use cuda_std::thread;

/// A number to divide by in three instructions, where a division takes twenty.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Divisor {
    value: u32,
    magic: u32,
    shift: u32,
}

impl Divisor {
    /// `value` must be from 1 to 2³¹.
    pub fn new(value: u32) -> Self {
        let shift = value.next_power_of_two().ilog2();
        Self { value, magic: ((u64::from((1 << shift) - value) << 32) / u64::from(value)) as u32 + 1, shift }
    }

    /// The quotient and the remainder of a `dividend` below 2³¹.
    #[inline(always)]
    pub fn divide(self, dividend: u32) -> (u32, u32) {
        let quotient = (multiply_high(dividend, self.magic) + dividend) >> self.shift;
        (quotient, dividend - quotient * self.value)
    }
}

/// A batch of products, cut into tiles of C and steps along K.
///
/// The first tiles go whole to one block each. The others, which would leave the last wave part-filled, are laid end
/// to end and cut into equal shares, as in stream-K (arXiv 2301.03598). A share's sums wait in memory for
/// [`join`](super::join), so no block ever waits for another.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Deal {
    /// The lines of `a` and of `b` in a tile. The blocks of a cluster have one tile between them.
    pub tile: [u32; 2],
    /// The steps in a tile.
    pub depth: u32,
    /// The tiles that an earlier launch has taken.
    taken: u32,
    /// The tiles that are not cut, and those.
    pub whole: u32,
    /// The tiles that are.
    pub cut: u32,
    /// The shares that they are cut into.
    pub shares: u32,
    /// The steps in a share.
    span: Divisor,
    /// The steps from one cut tile to the next. Beyond `depth` they are padding, which keeps shares from crossing.
    pitch: Divisor,
    columns: u32,
    full_bands: u32,
    in_batch: Divisor,
    in_band: Divisor,
    band: Divisor,
    last_band: Divisor,
    padding: u32,
}

/// Some steps of one tile.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub batch: usize,
    /// The tile's first line of `a` and of `b`.
    pub corner: [usize; 2],
    pub first: u32,
    /// At least 1.
    pub steps: u32,
    /// For a cut tile, which of the parts in memory its sums are.
    pub part: Option<u32>,
}

/// The rows of C in a band. A full card's tiles then make a near-square, and find their operands in the L2 cache.
const BAND_ROWS: u32 = 2048;

impl Deal {
    /// Whole tiles, `rows × columns` in each of `batches`. They must number less than 2³¹, and no count may be zero.
    pub fn new(tile: [u32; 2], [batches, rows, columns]: [u32; 3], depth: u32) -> Self {
        let (band, one) = ((BAND_ROWS / tile[0]).clamp(1, rows), Divisor::new(1));
        Self {
            tile,
            depth,
            taken: 0,
            whole: batches * rows * columns,
            cut: 0,
            shares: 0,
            span: one,
            pitch: one,
            columns,
            full_bands: rows / band,
            in_batch: Divisor::new(rows * columns),
            in_band: Divisor::new(band * columns),
            band: Divisor::new(band),
            last_band: Divisor::new((rows % band).max(1)),
            padding: 0,
        }
    }

    /// Cuts the last `tiles` into shares of `span` steps, which is at most the depth. With `crossing`, a share may run
    /// on into the next tile. Twice their steps must number less than 2³¹.
    pub fn cutting(self, tiles: u32, span: u32, crossing: bool) -> Self {
        let pitch = if crossing { self.depth } else { self.depth.next_multiple_of(span) };
        let (shares, span, pitch) = ((tiles * pitch).div_ceil(span), Divisor::new(span), Divisor::new(pitch));
        Self { whole: self.whole - tiles, cut: tiles, shares, span, pitch, ..self }
    }

    /// Only these `tiles` of a deal that cuts none, each as a single part. Twice their steps must number less than 2³¹.
    pub fn in_parts(self, tiles: Range<u32>) -> Self {
        Self { taken: tiles.start, whole: tiles.end, ..self }.cutting(tiles.end - tiles.start, self.depth, false)
    }

    /// The steps in a share.
    pub fn span(&self) -> u32 {
        self.span.value
    }

    /// Whether some shares run on from one tile into the next.
    pub fn crosses(&self) -> bool {
        self.cut * self.depth.div_ceil(self.span.value) != self.shares
    }

    /// The whole tiles and the shares, which blocks take one at a time.
    pub fn pieces(&self) -> u32 {
        self.whole - self.taken + self.shares
    }

    /// The rows of tiles in a band.
    pub fn band(&self) -> u32 {
        self.band.value
    }

    /// The tiles of sums that the shares need room for.
    pub fn parts(&self) -> u32 {
        self.shares + self.cut
    }

    /// This block's jobs, in a one-dimensional grid of any size whose clusters have `blocks` blocks.
    #[inline(always)]
    pub fn jobs(&self, blocks: u32) -> impl Iterator<Item = Job> {
        self.jobs_from(self.taken + thread::block_idx_x() / blocks, thread::grid_dim_x() / blocks)
    }

    #[inline(always)]
    fn jobs_from(&self, mut next: u32, stride: u32) -> impl Iterator<Item = Job> {
        // The steps of the present share that earlier jobs took.
        let mut done = 0;
        core::iter::from_fn(
            #[inline(always)]
            move || {
                if next >= self.whole + self.shares {
                    return None;
                }
                let (mut tile, mut first, mut steps, mut part) = (next, 0, self.depth, None);
                if let Some(share) = next.checked_sub(self.whole) {
                    let cut;
                    (cut, first) = self.pitch.divide(share * self.span.value + done);
                    steps = (self.span.value - done).min(self.pitch.value - first);
                    done = if done + steps < self.span.value && cut + 1 < self.cut { done + steps } else { 0 };
                    (tile, steps, part) = (self.whole + cut, steps.min(self.depth - first), Some(share + cut));
                }
                if done == 0 {
                    next += stride;
                }
                let (batch, corner) = self.place(tile);
                Some(Job { batch, corner, first, steps, part })
            },
        )
    }

    /// A tile's product and its corner. Tiles run down a band and then across it, back and forth.
    #[inline(always)]
    pub(super) fn place(&self, tile: u32) -> (usize, [usize; 2]) {
        let (batch, tile) = self.in_batch.divide(tile);
        let (band, tile) = self.in_band.divide(tile);
        let (across, down) = if band < self.full_bands { self.band.divide(tile) } else { self.last_band.divide(tile) };
        let (row, column) =
            (band * self.band.value + down, if band % 2 == 0 { across } else { self.columns - 1 - across });
        (batch as usize, [row as usize * self.tile[0] as usize, column as usize * self.tile[1] as usize])
    }

    /// The parts that add up to cut tile number `cut`, in their order along K.
    #[inline(always)]
    pub(super) fn parts_of(&self, cut: u32) -> Range<u32> {
        let part = |step| self.span.divide(cut * self.pitch.value + step).0 + cut;
        part(0)..part(self.depth - 1) + 1
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;
    use std::collections::BTreeMap;
    use std::vec::Vec;

    #[test]
    fn a_divisor_agrees_with_division_at_the_edges() {
        for value in [1, 2, 3, 7, 132, 641, 65_537, (1 << 30) + 1, (1 << 31) - 1, 1 << 31] {
            for dividend in [0, 1, value - 1, value, 123_456_789, (1 << 31) - 1].map(|n: u32| n % (1 << 31)) {
                assert_eq!(Divisor::new(value).divide(dividend), (dividend / value, dividend % value));
            }
        }
    }

    #[test]
    fn every_step_has_one_job_and_the_join_finds_every_part() {
        let whole = Deal::new([600, 1], [2, 7, 3], 11);
        let cuts = (1..=11).flat_map(|span| [(5, span, true), (5, span, false), (42, span, true)]);
        for deal in cuts.map(|(tiles, span, crossing)| whole.cutting(tiles, span, crossing)).chain([whole]) {
            let mut tiles: BTreeMap<_, Vec<Job>> = BTreeMap::new();
            for job in (0..4).flat_map(|block| deal.jobs_from(block, 4)) {
                tiles.entry((job.batch, job.corner)).or_default().push(job);
            }
            assert_eq!(tiles.len(), 42);
            for tile in 0..42u32 {
                let jobs = tiles.get_mut(&deal.place(tile)).unwrap();
                jobs.sort_by_key(|job| job.first);
                assert!(jobs.iter().flat_map(|job| job.first..job.first + job.steps).eq(0..11), "{deal:?}");
                let parts = tile.checked_sub(deal.whole).map_or(0..0, |cut| deal.parts_of(cut));
                assert!(parts.end <= deal.parts() && jobs.iter().filter_map(|job| job.part).eq(parts), "{deal:?}");
            }
        }
    }
}
