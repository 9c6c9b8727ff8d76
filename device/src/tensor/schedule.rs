//! Which block computes which tile of a product.

use bytemuck::{Pod, Zeroable};
use core::num::NonZero;
use cuda_std::thread;

/// A batch of products, cut into jobs. Everything is counted in tiles, and no count is zero.
///
/// Jobs run down a band of a few rows and then across, back and forth. Blocks that run at the same time therefore cover
/// a near-square of the result, and find most of their operands in the L2 cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Schedule {
    /// Tiles down one result. The blocks of a cluster count as one tile.
    pub rows: u32,
    /// Tiles across one result.
    pub columns: u32,
    /// Tiles along K.
    pub depth: u32,
    /// The number of products.
    pub batches: u32,
    /// The jobs that share each tile of the result, each with a part of K. At most `depth`.
    pub splits: u32,
    /// The height of a band.
    pub band: u32,
}

/// One tile of a result, and the part of K to sum for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// The tile's place down the result.
    pub row: u32,
    /// Its place across the result.
    pub column: u32,
    /// Which product it belongs to.
    pub batch: u32,
    /// Which matrix of sums it goes to: `batch · splits + split`.
    pub sheet: u32,
    /// The first tile along K.
    pub first: u32,
    /// The number of tiles along K, which is at least 1.
    pub depth: u32,
}

impl Schedule {
    /// The number of jobs, which must be less than 2³¹.
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.rows * self.columns * self.batches * self.splits
    }

    /// This block's jobs, in a one-dimensional grid of any size whose clusters have `blocks` blocks.
    #[inline(always)]
    pub fn jobs(self, blocks: u32) -> impl Iterator<Item = Job> {
        let mut next = thread::block_idx_x() / blocks;
        core::iter::from_fn(move || {
            let index = next;
            next += thread::grid_dim_x() / blocks;
            (index < self.count()).then(|| self.job(index))
        })
    }

    /// Job number `index`.
    #[inline(always)]
    pub fn job(self, index: u32) -> Job {
        let (sheet, tile) = divide(index, self.rows * self.columns);
        let (band, within) = divide(tile, self.band * self.columns);
        let top = band * self.band;
        let (across, down) = divide(within, self.band.min(self.rows - top));
        let column = if band % 2 == 0 { across } else { self.columns - 1 - across };

        let (batch, split) = divide(sheet, self.splits);
        let (share, longer) = divide(self.depth, self.splits);
        let (first, depth) = (split * share + split.min(longer), share + u32::from(split < longer));
        Job { row: top + down, column, batch, sheet, first, depth }
    }
}

/// The quotient and the remainder, with no panic for a kernel to carry.
#[inline(always)]
fn divide(dividend: u32, divisor: u32) -> (u32, u32) {
    let divisor = NonZero::new(divisor).unwrap_or(NonZero::<u32>::MIN);
    (dividend / divisor, dividend % divisor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_cover_every_tile_once_when_nothing_divides_evenly() {
        let schedule = Schedule { rows: 7, columns: 3, depth: 11, batches: 2, splits: 4, band: 3 };
        let mut covered = [[[[0; 11]; 3]; 7]; 2];
        for job in (0..schedule.count()).map(|index| schedule.job(index)) {
            let along_k = &mut covered[job.batch as usize][job.row as usize][job.column as usize];
            (job.first..job.first + job.depth).for_each(|k| along_k[k as usize] += 1);
        }
        assert_eq!(covered, [[[[1; 11]; 3]; 7]; 2]);
    }
}
