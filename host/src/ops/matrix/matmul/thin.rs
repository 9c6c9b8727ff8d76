//! Fitting the thin kernel's tile to a product.

use super::plan::Plan;
use super::task::Task;
use warpsmith_device::product::Side;
use warpsmith_kernels::matrix::product::thin::{Axis, Cut, THREADS};

/// A cut and its tile for each number of threads that could share out K, if a thread has `each` lines of the two
/// `sides`.
pub(super) fn cuts(sides: [Side; 2], k: usize, each: [u32; 2]) -> impl Iterator<Item = (Cut, [u32; 2])> {
    let [m, n] = sides.map(|side| side.lines);
    let slices = (0..=THREADS.ilog2()).map(|bits| 1 << bits).take_while(move |&slices| slices as usize / 2 < k);
    slices.map(move |slices: u32| {
        let needed =
            |lines: usize, each: u32| lines.div_ceil(each as usize).min(THREADS as usize).next_power_of_two() as u32;
        let mut threads = [needed(m, each[0]), if each[1] == 1 { 1 } else { needed(n, each[1]) }];
        while threads[0] * threads[1] * slices > THREADS {
            threads[usize::from(threads[1] > threads[0])] /= 2;
        }
        let tile = [0, 1].map(|i| sides[i].lines.min((each[i] * threads[i]) as usize) as u32);
        if tile.map(|lines| lines as usize) != [m, n] {
            threads[0] = THREADS / (threads[1] * slices);
        }

        // Neighbouring threads read neighbouring elements of the larger operand. The threads that are left over, if
        // the tile holds a whole product, take further ones.
        let (larger, other) = if m > n { (0, 1) } else { (1, 0) };
        let order = if sides[larger].is_k_major() { [2, other, larger, 3] } else { [larger, other, 2, 3] };
        let counts = [threads[0], threads[1], slices, THREADS / (threads[0] * threads[1] * slices)];
        let (mut axes, mut shift) = (counts.map(|threads| Axis { threads, shift: 0 }), 0);
        for index in order {
            axes[index].shift = shift;
            shift += counts[index].ilog2();
        }
        (Cut { lines: [axes[0], axes[1]], slices: axes[2], products: axes[3] }, tile)
    })
}

/// The cache lines that a block's loads touch in a step.
pub(super) fn cache_lines(task: &Task, plan: &Plan, cut: &Cut) -> f64 {
    let in_warp = |axis: Axis| axis.threads.min((32 >> axis.shift).max(1)) as usize;
    let (slices, products, size) = (in_warp(cut.slices), in_warp(cut.products) as f64, task.dtype.bytes());
    let in_load = |index: usize| {
        let side = plan.ordered(task.sides)[index];
        let [rows, columns] = side.as_stored([in_warp(cut.lines[index]).min(side.lines), slices]);
        let spanned = ((rows - 1) * side.stride + columns) * size;
        let in_product = (rows * (columns * size).div_ceil(128)).min(spanned.div_ceil(128)) as f64;
        // Tiny products share lines.
        let lines =
            (products * side.lines as f64 * (task.k * size) as f64 / 128.0).clamp(in_product, products * in_product);
        lines * f64::from(plan.kernel.tile[index])
    };
    (in_load(0) + in_load(1)) * f64::from(4 * THREADS / 32)
}
