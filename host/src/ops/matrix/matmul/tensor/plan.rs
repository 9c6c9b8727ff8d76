//! Cutting a product into jobs for one kernel, and guessing how long they will take.

use super::Kernel;
use warpsmith_device::tensor::{LINE_BYTES, Schedule};
use warpsmith_kernels::matrix::matmul::Shape;

/// The most memory for the partial sums of a split K.
const MOST_PARTS_BYTES: usize = 16 << 20;
/// The rows of C in a band of the schedule. A full card's tiles then make a near-square.
const BAND_ROWS: u32 = 2048;

// An H100's rates for one multiprocessor and one cycle, fitted to its times. Only their ratios matter: they rank the plans.
/// Sums advanced by a 16-bit tile's depth.
const SUMS_MULTIPLIED: f64 = 32.0;
/// Bytes from the L2 cache.
const BYTES_LOADED: f64 = 38.0;
/// Sums written out.
const SUMS_WRITTEN: f64 = 16.0;
/// Bytes of partial sums, written and read again.
const PARTS_BYTES_JOINED: f64 = 3.0;
/// The cycles that a further launch adds.
const LAUNCH_CYCLES: f64 = 5000.0;

/// How one kernel is to run one product.
pub(super) struct Plan {
    pub(super) schedule: Schedule,
    /// The blocks to launch.
    pub(super) grid: u32,
    /// The blocks in a cluster.
    cluster: u32,
    /// The time that it should take.
    pub(super) cycles: f64,
}

/// Whether there is anything to sum, and the kernels' 32-bit coordinates and job numbers can reach it all.
pub(super) fn is_possible(Shape { batches, m, n, k, .. }: Shape) -> bool {
    const LIMIT: usize = 1 << 29;
    let tiles = batches.saturating_mul(m.div_ceil(64)).saturating_mul(n.div_ceil(64));
    k > 0 && m.max(n).max(k).max(tiles) < LIMIT
}

impl Plan {
    /// The better of keeping K whole and splitting it among the multiprocessors that would idle.
    pub(super) fn new(kernel: &Kernel, shape: Shape, multiprocessors: u32) -> Self {
        let (tiling, cluster) = (kernel.tiling, kernel.tiling.blocks);
        let rows = (shape.m as u32).div_ceil(tiling.rows * cluster);
        let whole = Schedule {
            rows,
            columns: (shape.n as u32).div_ceil(tiling.columns),
            depth: (shape.k as u32).div_ceil(kernel.depth),
            batches: shape.batches as u32,
            splits: 1,
            band: (BAND_ROWS / (tiling.rows * cluster)).min(rows),
        };
        let (slots, part_bytes) =
            ((multiprocessors / cluster).max(1), shape.batches * shape.m * shape.n * kernel.sum_bytes);
        let splits = (slots / whole.count()).min(whole.depth).min((MOST_PARTS_BYTES / part_bytes) as u32).max(1);

        let sums = f64::from(tiling.rows * tiling.columns);
        let loaded = f64::from((tiling.rows + tiling.columns / cluster) * LINE_BYTES);
        let step = (sums * kernel.effort / SUMS_MULTIPLIED).max(loaded / BYTES_LOADED);
        let join =
            LAUNCH_CYCLES + f64::from(splits) * part_bytes as f64 / (PARTS_BYTES_JOINED * f64::from(multiprocessors));
        let plan = |schedule: Schedule, extra: f64| {
            let job = f64::from(schedule.depth.div_ceil(schedule.splits)) * step + sums / SUMS_WRITTEN;
            let waves = schedule.count().div_ceil(slots);
            // Hopper's blocks stay and overlap one job's loads with another's stores. The fewest that need no further
            // wave leave each the most bandwidth and power. Ampere's gain nothing by staying.
            let clusters = if kernel.on_hopper { schedule.count().div_ceil(waves) } else { schedule.count() };
            let cycles = f64::from(waves) * job + extra;
            Self { schedule, grid: clusters * cluster, cluster, cycles }
        };
        let (whole, split) = (plan(whole, 0.0), plan(Schedule { splits, ..whole }, join));
        if split.cycles < whole.cycles { split } else { whole }
    }

    /// Limits the blocks, though not to less than one cluster.
    pub(super) fn with_grid(self, most: Option<u32>) -> Self {
        let most = most.map_or(u32::MAX, |blocks| (blocks / self.cluster).max(1) * self.cluster);
        Self { grid: self.grid.min(most), ..self }
    }
}
