//! The element-wise loop.

use super::{Inputs, Tiling, with_lanes};
use crate::Output;
use bytemuck::Pod;
use core::array::from_fn;

/// Sets each element of `output` to `function` of the inputs' elements there, up to the shortest length.
///
/// A thread loads `ITEMS` packs before it stores any, so that their latencies overlap.
#[inline(always)]
pub fn map<const ITEMS: usize, I: Inputs, T: Pod>(inputs: I, output: Output<T>, function: impl Fn(I::Item) -> T) {
    with_lanes!(<(I, Output<T>)>::LANES, N => map_packs::<ITEMS, N, I, T>(inputs, output, function));
}

#[inline(always)]
fn map_packs<const ITEMS: usize, const N: usize, I: Inputs, T: Pod>(
    inputs: I,
    output: Output<T>,
    function: impl Fn(I::Item) -> T,
) {
    let all = (output, inputs);
    let head = all.head::<N>();
    let tiling = Tiling::new(all.len(), head, N, all.is_aligned::<N>(head));

    // SAFETY: the tiling names only elements below every length, and packs only where all are aligned.
    unsafe {
        let load = |turn, item| inputs.load::<N>(tiling.element(turn, item));
        let store = |turn, item, pack: [I::Item; N]| {
            output.set_pack::<N>(tiling.element(turn, item), from_fn(|lane| function(pack[lane])));
        };
        for turn in tiling.turns(ITEMS) {
            crate::unroll(1);
            if tiling.has(turn, ITEMS - 1) {
                let packs: [_; ITEMS] = from_fn(|item| load(turn, item));
                (0..ITEMS).for_each(|item| store(turn, item, packs[item]));
            } else {
                (0..ITEMS - 1)
                    .filter(|&item| tiling.has(turn, item))
                    .for_each(|item| store(turn, item, load(turn, item)));
            }
        }
        for index in tiling.singles() {
            crate::unroll(1);
            output.set_unchecked(index, function(inputs.load::<1>(index)[0]));
        }
    }
}
