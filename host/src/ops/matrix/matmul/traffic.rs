//! What a plan asks of the memory system for one operand.

use super::operand::packed_stride;
use super::plan::{Packing, Plan, Settings};
use super::task::Task;
use warpsmith_device::product::Side;

/// The bytes in a line of the cache, and in a row of the copy engine's boxes.
const LINE: usize = 128;

pub(super) struct Traffic {
    /// Whether it runs along K, once packed.
    pub is_k_major: bool,
    /// Whether two blocks load it together.
    pub is_shared: bool,
    /// The tiles along its lines.
    pub tiles: f64,
    /// Its size as it was given.
    pub bytes: f64,
    /// The size of its packed copy, if it has one, before any split.
    pub packed: f64,
    /// The bytes that all the tiles read of it.
    pub read: f64,
    /// The bytes that a block loads in a step.
    pub in_step: f64,
    /// What each row of those starts at a multiple of, up to a line.
    pub alignment: usize,
    /// The further cache lines that rows touch by straddling them, for each that they fill.
    pub skew: f64,
    /// The rows in a step that the copy engine must fill up with zeros.
    pub padded_rows: f64,
    /// The rows that share a cache line.
    pub rows_in_line: f64,
}

impl Traffic {
    /// That of the kernel's left (0) or right (1) factor.
    pub fn of(task: &Task, plan: &Plan, index: usize) -> Self {
        let (given, packing, size) =
            (plan.ordered(task.sides)[index], plan.ordered(plan.packing)[index], task.dtype.bytes());
        let is_k_major = given.is_k_major() || matches!(packing, Packing::Turn | Packing::Split);
        let side = Side { k_major: is_k_major.into(), ..given };
        let (tile, depth) = (plan.block_tile()[index] as usize, plan.depth as usize);
        let present = side.lines.min(tile);
        let [stored, row] =
            [[side.lines, task.k], [present, depth.min(task.k)]].map(|sizes| side.as_stored(sizes)[1] * size);
        let stride = if packing == Packing::None { side.stride.saturating_mul(size) } else { packed_stride(stored) };
        let corners = if !is_k_major && side.lines > tile { tile * size } else { 0 };
        let alignment = 1 << (stride | corners | LINE).trailing_zeros();
        let is_straddling = stride > row && alignment < row.min(LINE);

        let (loaded, is_shared, padded_rows, waste) = match plan.settings {
            Settings::Ring(ring) if is_k_major => {
                (present, ring.sharers[index] > 1, if stored < LINE { present as f64 } else { 0.0 }, 1.0)
            }
            Settings::Ring(ring) => {
                let (boxes, steps) = ((present * size).div_ceil(LINE), plan.deal.depth as usize);
                let past_k = ((steps * depth - task.k) * boxes) as f64 / steps as f64;
                let short = if stored < LINE { depth.min(task.k) } else { 0 };
                (
                    boxes * LINE / size,
                    ring.sharers[index] > 1,
                    past_k + short as f64,
                    (boxes * LINE) as f64 / (present * size) as f64,
                )
            }
            _ => (tile, false, 0.0, 1.0),
        };
        let growth = if packing == Packing::Split && !plan.halves { 2.0 } else { 1.0 };
        let tiles =
            |index: usize| plan.ordered(task.sides)[index].lines.div_ceil(plan.deal.tile[index] as usize) as f64;
        let bytes: f64 = [task.batches, side.lines, task.k, size].iter().map(|&count| count as f64).product();
        Self {
            is_k_major,
            is_shared,
            tiles: tiles(index),
            bytes,
            packed: if packing == Packing::None { 0.0 } else { bytes * stride as f64 / stored as f64 },
            read: bytes * growth * waste * tiles(1 - index),
            in_step: (loaded * size) as f64 * growth * plan.mean_depth(task),
            alignment,
            skew: if is_straddling { (LINE - alignment) as f64 / row.max(LINE / 4) as f64 } else { 0.0 },
            padded_rows,
            rows_in_line: (LINE as f64 / stride as f64).max(1.0),
        }
    }
}
