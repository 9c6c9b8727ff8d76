//! The two loops of a map.

use super::plan::{Direct, Image, SHARED_BATCH, Tiles};
use super::tile::{Cursor, Tile, every, nth, times};
use super::{Operands, Pattern, Slot, Values};
use crate::array::MAX_AXES;
use crate::skeleton::with_lanes;
use crate::{grid, unroll};
use core::array::from_fn;
use cuda_std::thread;

/// Gives each thread a pack or an element, straight from global memory. It is fastest where the arrays run alike.
///
/// # Safety
/// The plan must be the planner's for these operands, and the launch one-dimensional.
#[inline(always)]
pub unsafe fn map_direct<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    plan: &Direct,
    strides: &[[isize; MAX_AXES]; K],
) {
    let (lanes, along_row) = (const { Slot::lanes(P::Operands::SLOTS) }, from_fn::<_, K, _>(|k| strides[k][0]));
    grid::admit_next_kernel();
    let Direct { grid: places, head, packs } = plan;
    for place in every(grid::index() as u32, grid::threads() as u32, places.len) {
        unroll(1);
        let (mut row, item) = places.counts[0].split(place);
        let (packs_before, singles_before) = match item.checked_sub(*packs) {
            None => (item, *head),
            Some(single) => (if single < *head { 0 } else { *packs }, single),
        };
        let column = (packs_before as usize * lanes + singles_before as usize) as isize;
        let mut at: Cursor<K> = from_fn(|k| origins[k].wrapping_offset(column * along_row[k]));
        for axis in 1..places.rank {
            unroll(1);
            let index;
            (row, index) = nth(&places.counts, axis).split(row);
            at = from_fn(|k| at[k].wrapping_offset(index as isize * nth(&strides[k], axis)));
        }
        // SAFETY: every place lies within the arrays and has one thread, and packs are planned only where all align.
        unsafe {
            if lanes > 1 && item < *packs {
                with_lanes!(Slot::lanes(P::Operands::SLOTS), N => apply::<P, N>(&at, &along_row, uniform));
            } else {
                apply::<P, 1>(&at, &along_row, uniform);
            }
        }
    }
}

/// Gives each block a tile, by way of shared memory. Its speed is much the same however the arrays lie.
///
/// # Safety
/// The plan, the images and the launch must be the planner's for these operands.
#[inline(always)]
pub unsafe fn map_tiles<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    plan: &Tiles,
    images: &[Image; K],
) {
    let (slots, walk) = (P::Operands::SLOTS, &plan.results);
    grid::admit_next_kernel();
    for tile in Tile::each(plan, images, from_fn(|k| slots[k].role.is_array()), origins) {
        unroll(1);
        // SAFETY: the lines cover the tile once, and barriers part them from the copies on either side.
        unsafe {
            tile.load(slots);
            for line in every(thread::thread_idx_x(), thread::block_dim_x(), walk.lines) {
                unroll(1);
                let (mut at, count) = tile.line(walk, line, tile.origin());
                let after = |at, n| tile.after(walk, at, n);
                // A load cannot pass a store that may be to the same place, so a batch's loads all go first.
                for () in times(count / SHARED_BATCH as u32) {
                    unroll(1);
                    let places = [at, after(at, 1), after(at, 2), after(at, 3)];
                    at = after(at, SHARED_BATCH);
                    let values = places.map(|at| applied::<P, 1>(&at, &[0; K], uniform));
                    places.iter().zip(values).for_each(|(at, values)| P::Operands::store(at, values));
                }
                for () in times(count % SHARED_BATCH as u32) {
                    unroll(1);
                    apply::<P, 1>(&at, &[0; K], uniform);
                    at = after(at, 1);
                }
            }
            tile.store(slots);
        }
    }
}

#[inline(always)]
unsafe fn apply<P: Pattern, const N: usize>(at: &[*mut u8], strides: &[isize], uniform: P::Uniform) {
    // SAFETY: the caller vouches for the elements.
    unsafe { P::Operands::store(at, applied::<P, N>(at, strides, uniform)) }
}

#[inline(always)]
unsafe fn applied<P: Pattern, const N: usize>(
    at: &[*mut u8],
    strides: &[isize],
    uniform: P::Uniform,
) -> [Values<P>; N] {
    // SAFETY: the caller vouches for the elements.
    let mut values = unsafe { P::Operands::load::<N>(at, strides) };
    for values in &mut values {
        unroll(0);
        P::apply(values, uniform);
    }
    values
}
