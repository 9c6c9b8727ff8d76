use warpsmith_device::Output;
use warpsmith_device::prelude::*;

#[kernel]
pub fn count_visits(visits: Elements<u32>) {
    visits.for_each(|(index, visits)| *visits += 1 + index as u32);
}

#[kernel(N in [1, 3, 4])]
pub fn add_packs<const N: usize>(x: &[u32], y: Packs<u32, N>) {
    for y in y {
        let (x, old) = (y.read(x), y.get());
        y.store(core::array::from_fn(|i| x[i].wrapping_add(old[i])));
    }
}

/// Its constant changes the result, so tuning must not take one instance for another.
#[kernel(FACTOR in [2, 3])]
pub fn multiply<const FACTOR: u32>(values: Elements<u32>) {
    values.for_each(|(_, value)| *value *= FACTOR);
}

#[kernel(T in [i32, u64, f32, f64])]
pub fn extremes<T: warpsmith_device::safe::Ordered>(x: &[T], found: Atomics<T>) {
    for i in grid::indices(x.len()) {
        found.add(0, x[i]);
        found.min(1, x[i]);
        found.max(2, x[i]);
    }
}

#[kernel]
pub fn sum_in_blocks(x: &[u32], leaver: u32, sum: Atomics<u32>) {
    if block::rank() == leaver {
        return;
    }
    let total = block::reduce(grid::indices(x.len()).map(|i| x[i]).sum(), u32::wrapping_add);
    if block::rank() == 0 {
        sum.add(0, total);
    }
}

/// Each element becomes its neighbour to the lower right, through a tile with a halo.
#[kernel(THREADS in [32, 256])]
pub fn shift<const THREADS: usize>(x: Input<u32, 3>, y: Tiles<u32, 5, 40, THREADS>) {
    let mut shared = tile![u32; 6, 41];
    for out in y {
        let [top, left] = out.corner();
        let halo = shared.fill(&out, |[i, j]| x.get_or([out.matrix(), top + i, left + j], 0));
        out.fill(|[i, j]| halo.get([i + 1, j + 1]));
    }
}

#[kernel]
pub fn fill_different_tiles(y: Tiles<u32, 8, 32>) {
    let (mut one, mut another) = (tile![u32; 8, 32], tile![u32; 8, 32]);
    for out in y {
        let filled = if block::rank() < 32 { one.fill(&out, |_| 1) } else { another.fill(&out, |_| 2) };
        out.fill(|[i, j]| filled.get([7 - i, j]));
    }
}

/// Masks what lies past the diagonal, and takes the sum of each row. Odd rows make a reduction that even ones do not.
#[kernel(T in [u8, i16, i64])]
pub fn masked<T: warpsmith_device::safe::Stored<Value = T> + Into<i64>>(
    x: Rows<T>,
    shifts: &[i32],
    y: RowsMut<i64>,
    sums: PerRow<i64>,
) {
    for ((row, out), sum) in x.zip(y).zip(sums) {
        let number = row.number();
        let kept = row
            .zip(&shifts[1..])
            .enumerate()
            .map(|(column, (v, shift))| if column > 3 * number { 0 } else { v.into() + i64::from(shift) });
        let odd = if number % 2 == 1 { kept.reduce(i64::MIN, i64::max) } else { 0 };
        sum.store(kept.sum() + odd);
        out.store(kept);
    }
}

#[kernel]
pub fn weighted(x: Rows<f16>, weights: Rows<f32>, y: RowsMut<bf16>) {
    for ((row, weights), out) in x.zip(weights).zip(y) {
        let least = row.min();
        out.store(row.zip(weights).map(|(v, weight)| (v - least) * weight));
    }
}

#[kernel]
pub fn scrambled(x: Rows<i16>, y: RowsMut<i16>) {
    for (row, out) in x.zip(y) {
        let sum = row.sum();
        out.store(row.enumerate().map(|(column, v)| v ^ sum ^ column as i16));
    }
}

/// In a grid of one team, each row but the last becomes the next less itself.
#[kernel]
pub fn out_of_step(x: Rows<f32>, y: RowsMut<f32>) {
    for ((next, row), out) in x.clone().skip(1).zip(x).zip(y) {
        out.store(next.zip(row).map(|(next, own)| next - own));
    }
}

#[derive(Clone, Copy, Debug, Parameter)]
pub enum Rule {
    Clamp,
    Wrap,
    Mirror,
    Constant(i32),
}

/// The neighbour at an offset that is known only at run time, plus 1,000 times the sum of the cell's indices.
#[kernel(N in [1, 2, 3], local_memory)]
pub fn neighbour<const N: usize>(x: Neighbours<i32, N>, offset: [isize; N], rule: Rule, y: Cells<i32, N>) {
    let edge = match rule {
        Rule::Clamp => Edge::Clamp,
        Rule::Wrap => Edge::Wrap,
        Rule::Mirror => Edge::Mirror,
        Rule::Constant(value) => Edge::Constant(value),
    };
    y.fill(|cell| x.around(cell, edge)(offset) + 1000 * cell.index().iter().sum::<usize>() as i32);
}

#[kernel(ITEMS in [1, 2, 4])]
pub fn halve_by_hand<const ITEMS: usize>(x: &[f32], y: Output<f32>) {
    (grid::index() * ITEMS..y.len()).take(ITEMS).for_each(|i| y.set(i, x[i] / 2.0));
}
