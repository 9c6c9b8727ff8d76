//! How long a plan should take, in cycles.
//!
//! Five limits bear on the product itself: the busiest multiprocessor's work, the waits of the longest-lived block, the
//! L2 cache, the memory, and a line that all blocks want at once. They overlap, but never wholly, so the estimate is
//! the root of the sum of their squares. Starting, packing and joining come on top.
//!
//! The counts follow from the plan and the device. The constants are fitted to the times that
//! `warpsmith-versus --plans` prints, so they rank plans and are no facts about the hardware.

use super::Precision;
use super::catalogue::Family;
use super::plan::{Packing, Plan, Settings};
use super::task::Task;
use super::thin;
use super::traffic::Traffic;
use warpsmith_kernels::matrix::product::thin::{SIDE, THREADS};

/// What one kind of kernel achieves on a multiprocessor.
struct Rates {
    /// Multiply-adds a cycle.
    multiply: f64,
    /// The multiply-adds that each of a tile's lines is worth, in being read from shared memory.
    line: f64,
    /// Bytes loaded a cycle. For a thin kernel, cache lines.
    load: f64,
    /// What a load of less than 16 bytes adds, as a share of its bytes.
    narrow: f64,
    /// Cycles for a step, however small.
    step: f64,
    /// Cycles to set up a job.
    job: f64,
    /// Elements of C stored a cycle.
    store: f64,
    /// Cycles that a step's loads take to arrive, which the stages share.
    latency: f64,
    /// Cycles until a pipeline is full.
    fill: f64,
}

impl Rates {
    #[rustfmt::skip]
    fn of(plan: &Plan) -> Self {
        let kernel = plan.kernel;
        let kind = (kernel.family, kernel.dtype.bytes(), kernel.sum_bytes);
        let [multiply, line, load, narrow, step, job, store, latency, fill] = match kind {
            (Family::Hopper, ..) if kernel.precision == Precision::Split
                                       => [ 617.0,  3.39,  70.9,   0.0,  60.0,  300.0,  2.81,  248.0, 19_500.0],
            (Family::Hopper, 2, _)     => [2310.0, 0.819,  53.7,   0.0, 129.0,  346.0,  10.1,  270.0,   413.0],
            (Family::Hopper, 4, _)     => [1280.0,  3.25,  52.3,   0.0,  60.9,  221.0,  4.95,  202.0,  1140.0],
            (Family::Hopper, ..)       => [ 150.0,  8.97,  41.4,   0.0,  60.0,  325.0,  4.39,  118.0,   975.0],
            (Family::Ampere(..), 2, _) => [2710.0,  4.64,  82.6,  1.08, 109.0,  492.0,  7.03,  138.0,  2050.0],
            (Family::Ampere(..), 4, 4) => [1280.0,  4.04,  47.0, 0.751,  62.6,  398.0,  10.5,  342.0,  2370.0],
            (Family::Ampere(..), 4, _) => [ 269.0,  19.8, 105.0,  1.05,  14.9,  483.0,  7.15,  314.0,  2730.0],
            (Family::Ampere(..), ..)   => [ 365.0,  2.47, 496.0, 0.303, 422.0,  374.0,  18.5,  176.0,   932.0],
            (Family::Registers(..), ..)
                                       => [ 191.0,  29.7, 134.0, 0.262,  8.18,  409.0,  2.89,  114.0,   273.0],
            (Family::Thin, ..) if kernel.tile[1] == 1
                                       => [  14.0,   0.0,  1.73,   0.0,   0.0,  432.0,   2.8,  762.0,  1010.0],
            (Family::Thin, ..)         => [  48.0,   0.0,  2.82,   0.0,   0.0, 1570.0,  23.7,  962.0,  1680.0],
        };
        Self { multiply, line, load, narrow, step, job, store, latency, fill }
    }
}

// Cycles to start any kernel, then a Hopper kernel that fills the device, then its clusters.
const LAUNCH: f64 = 917.0;
const SETUP: f64 = 2170.0;
const CLUSTER_SETUP: f64 = 3040.0;
// Cycles for each packing kernel; its bytes a cycle in the cache; and the bytes that it moves for each beyond that.
const PACK: f64 = 3230.0;
const PACK_BYTES: f64 = 2110.0;
const PACK_MISSES: f64 = 1.5;
// What a split costs: its packing against a plain one, and its tf32 form against its `f16` one.
const SPLIT_PASSES: f64 = 2.22;
const SPLIT_IN_TF32: f64 = 1.51;
// Cycles for a join, and more if it misses the cache; its bytes a cycle; and the sums that a block spills in a cycle.
const JOIN: f64 = 2030.0;
const JOIN_MISSES: f64 = 2370.0;
const JOIN_BYTES: f64 = 1820.0;
const SPILL: f64 = 5.46;
// The share of the L2 cache that a product may fill with no misses, and the further share at which all reads miss.
const ALL_CACHED: f64 = 0.481;
const CACHE_RAMP: f64 = 1.08;
// Weights of a first read from memory, of a later wave's, and of a crossing share's; and what a miss adds to a latency.
const READ: f64 = 0.75;
const READ_AGAIN: f64 = 1.1;
const STRAY: f64 = 0.475;
const MISS_LATENCY: f64 = 2.48;
// How much slower the memory is when blocks read at several depths at once.
const SCATTERED: f64 = 1.28;
// The L2 cache's bytes a cycle, and its cycles for each block that wants the same line.
const CACHE_BYTES: f64 = 59_000.0;
const HOT_LINE: f64 = 0.907;
// Weights of skew in the cache, in a block, and in an operand that runs across K.
const SKEW_IN_CACHE: f64 = 3.88;
const SKEW: f64 = 0.426;
const SKEW_ACROSS: f64 = 2.12;
// Weights of a byte that two blocks share, and of loading 2 bytes at a time.
const SHARED: f64 = 0.593;
const BY_HALVES: f64 = 14.4;
// Cycles for a row that the copy engine pads, and for a line of tf32 that is turned in registers.
const PADDED_ROW: f64 = 1.19;
const TURN: f64 = 1.15;
// How much slower 16-bit elements are stored by threads than by the copy engine, and swapped than not.
const BY_ELEMENTS: f64 = 2.34;
const SWAPPED: f64 = 0.805;
// How much of its own work a block waits for, and a warpgroup; and how likely blocks are to double up needlessly.
const ALONE: f64 = 1.84;
const GROUP_ALONE: f64 = 0.931;
const CROWDING: f64 = 0.537;

/// The work of whichever takes the most of a deal's pieces.
struct Load {
    steps: f64,
    /// The jobs that end in C, and those that end in a part.
    jobs: [f64; 2],
}

impl Load {
    fn among(takers: u32, plan: &Plan) -> Self {
        let deal = plan.deal;
        let [whole, shares] = [deal.whole, deal.shares].map(|pieces| f64::from(pieces.div_ceil(takers)));
        let steps = whole * f64::from(deal.depth) + shares * f64::from(deal.span());
        Self { steps, jobs: [whole, if deal.crosses() { 2.0 * shares } else { shares }] }
    }

    fn ends(&self, cycles: [f64; 2]) -> f64 {
        self.jobs[0] * cycles[0] + self.jobs[1] * cycles[1]
    }
}

fn skew(side: &Traffic) -> f64 {
    if side.is_k_major { side.skew } else { SKEW_ACROSS * side.skew }
}

pub(super) fn cycles(task: &Task, plan: &Plan) -> f64 {
    let (deal, machine, slots) = (plan.deal, task.machine, plan.slots(task));
    let operands = [0, 1].map(|index| Traffic::of(task, plan, index));
    let total = |count: &dyn Fn(&Traffic) -> f64| operands.iter().map(count).sum::<f64>();
    let ([m, n, _], [a, b]) = (task.sizes().map(|size| size as f64), &operands);

    let given = total(&|side| side.bytes) + m * n * task.batches as f64 * task.dtype.bytes() as f64;
    let (packed, parts) = (total(&|side| side.packed), plan.parts_bytes() as f64);
    let missed =
        (((given + packed + parts) / machine.l2_cache.max(1) as f64 - ALL_CACHED) / CACHE_RAMP).clamp(0.0, 1.0);
    let per_byte = missed / f64::from(machine.bandwidth);

    // A wave of tiles covers a band's height, and as much of its width as it can. Each wave reads its operands anew,
    // and shares that cross tiles are out of step with each other, so they find nothing in the cache.
    let (tiles, band) = (f64::from(deal.whole + deal.cut), f64::from(deal.band()));
    let running = tiles.min(f64::from(slots));
    let again =
        a.bytes * (b.tiles / (running / band).clamp(1.0, b.tiles) - 1.0) + b.bytes * ((a.tiles / band).ceil() - 1.0);
    let strays = if deal.crosses() { f64::from(deal.cut) / tiles * total(&|side| side.read - side.bytes) } else { 0.0 };
    let scatter = if deal.cut > 0 { SCATTERED } else { 1.0 };
    let memory = per_byte * scatter * (READ * given + READ_AGAIN * again + STRAY * strays);
    let cache = total(&|side| side.read * (1.0 + SKEW_IN_CACHE * skew(side))) / CACHE_BYTES;
    let longest = Load::among(slots, plan);
    let crowd = (b.tiles.min(running) * a.rows_in_line).max(a.tiles.min(running) * b.rows_in_line);
    let hot = if task.batches == 1 { HOT_LINE * crowd * longest.steps } else { 0.0 };
    let [work, waits] = in_blocks(task, plan, &operands, missed);
    let product = [work, waits, cache, memory, hot].iter().map(|limit| limit * limit).sum::<f64>().sqrt();

    // A kernel sets up beside the end of the one before it, as far as that leaves it room.
    let filled = (f64::from(deal.whole + deal.shares) / f64::from(slots)).min(1.0);
    let setup = if plan.cluster > 1 { SETUP + CLUSTER_SETUP } else { SETUP };
    let start = if let Settings::Ring(_) = plan.settings { LAUNCH + filled * setup } else { LAUNCH };
    let passes = if plan.packing[0] == Packing::Split { SPLIT_PASSES } else { 1.0 };
    let pack =
        PACK * f64::from(plan.packing_launches()) + passes * packed * (1.0 / PACK_BYTES + PACK_MISSES * per_byte);
    let join = if deal.cut > 0 { JOIN + JOIN_MISSES * missed + parts / JOIN_BYTES } else { 0.0 };
    let rounds = if plan.round == 0 { 0.0 } else { f64::from(deal.whole.div_ceil(plan.round)) };
    let sums = tiles * f64::from(deal.tile[0] * deal.tile[1] * plan.kernel.sum_bytes);
    start + pack + product + join + rounds * (start + JOIN) + rounds.min(1.0) * (2.0 * sums / JOIN_BYTES - start)
}

/// The busiest multiprocessor's work, and the waits of the block that lives longest.
fn in_blocks(task: &Task, plan: &Plan, operands: &[Traffic; 2], missed: f64) -> [f64; 2] {
    let (kernel, rates, slots) = (plan.kernel, Rates::of(plan), plan.slots(task));
    let (busiest, longest) = (Load::among((slots / plan.resident).max(1), plan), Load::among(slots, plan));
    let [rows, columns] = plan.block_tile().map(f64::from);
    let slowdown = match (kernel.family, kernel.precision) {
        (Family::Hopper, Precision::Split) if !plan.halves => SPLIT_IN_TF32,
        (Family::Ampere(..), Precision::Split) => 3.0,
        // Only Hopper has the larger `f64` instruction.
        (Family::Ampere(..), _) if kernel.sum_bytes == 8 && !kernel.is_hoppers() => {
            f64::from(task.machine.f64_slowdown.max(2))
        }
        _ if kernel.dtype.bytes() == 8 => f64::from(task.machine.f64_slowdown.max(2)) / 2.0,
        _ => 1.0,
    };
    let multiply = (rows * columns + rates.line * (rows + columns)) * plan.mean_depth(task) * slowdown / rates.multiply;
    let load = operands.iter().map(|side| {
        let bytes = (1.0 + SKEW * skew(side)) * if side.is_shared { SHARED } else { 1.0 };
        let narrow = match side.alignment {
            _ if matches!(plan.settings, Settings::Ring(_)) => 0.0,
            16.. => 0.0,
            8 => 0.5,
            4 => 1.0,
            _ => BY_HALVES,
        };
        side.in_step * (bytes + rates.narrow * narrow) / rates.load
    });
    let (load, sums): (f64, _) = (load.sum(), rows * columns);
    let (store, spill, latency) = (sums / rates.store, sums / SPILL, rates.latency * (1.0 + MISS_LATENCY * missed));

    let (step, ends) = match plan.settings {
        Settings::Ring(ring) => {
            let is_turned = task.dtype.bytes() == 4 && !operands[0].is_k_major;
            let load = load + PADDED_ROW * (operands[0].padded_rows + operands[1].padded_rows);
            let step = multiply.max(if is_turned { load + TURN * rows } else { load }).max(rates.step);
            let by_threads =
                if task.dtype.bytes() == 2 { BY_ELEMENTS } else { 1.0 } * if plan.swapped { SWAPPED } else { 1.0 };
            let ends = [if ring.boxes == 0 { by_threads * store } else { store }, spill];
            // Blocks that start as a packing kernel ends take what room there is, and so may share a multiprocessor.
            let doubled = longest.steps * f64::from(plan.resident) / busiest.steps - 1.0;
            let crowding = if plan.packing == [Packing::None; 2] { 1.0 } else { 1.0 + CROWDING * doubled };
            let work = crowding * (busiest.steps * step + busiest.ends(ends.map(|end| rates.job + end)));
            let wait = latency / f64::from(ring.stages) + GROUP_ALONE * multiply / f64::from(ring.groups);
            return [work, rates.fill + longest.steps * wait + ALONE * longest.ends(ends)];
        }
        Settings::Cut(cut) => {
            let multiply = f64::from(4 * THREADS * SIDE as u32 * kernel.tile[1]) * slowdown / rates.multiply;
            let store = store * f64::from(cut.products.threads * cut.slices.threads);
            (multiply + thin::cache_lines(task, plan, &cut) / rates.load, [store; 2])
        }
        Settings::None => (multiply + load + rates.step, [store, spill]),
    };
    let work = busiest.steps * step + busiest.ends(ends.map(|end| rates.job + end));
    [work, longest.steps * (latency / 3.0 + ALONE * step) + longest.ends(ends.map(|end| rates.fill + ALONE * end))]
}
