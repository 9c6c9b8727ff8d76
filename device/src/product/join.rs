//! Adding up the parts of the tiles that several blocks shared.

use super::{Divisor, Sink};
use crate::{Number, block, grid, shared, unroll};
use core::array::from_fn;
use cuda_std::thread;

/// The threads in a block.
pub const THREADS: u32 = 256;
/// The elements of a tile that a thread sums.
pub const ITEMS: usize = 4;

/// Finishes the deal's cut tiles, one for each row of the grid. The order of the additions depends on nothing but the
/// launch shape, so the result repeats bit for bit.
///
/// A block's rows share out the parts, for a tile that has many. `columns` is the width of a tile of C.
///
/// # Safety
/// The block must have [`THREADS`] threads, and the grid's rows an item for each element of a tile. A tile's rows
/// must be whole groups of sums.
#[inline(always)]
pub unsafe fn run<S: Sink>(sink: &S, columns: Divisor) {
    let (product, cut) = (sink.product(), thread::block_idx_y());
    let deal = &product.deal;
    let (x, y, across, down) =
        (thread::thread_idx_x(), thread::thread_idx_y(), thread::block_dim_x(), thread::block_dim_y());
    let ((batch, corner), parts) = (deal.place(deal.whole + cut), deal.parts_of(cut));
    let (window, rows) = (product.window(batch, corner), product.as_stored(deal.tile)[0]);
    let group =
        |item: usize| (thread::block_idx_x() * (ITEMS / S::GROUP) as u32 + (item / S::GROUP) as u32) * across + x;
    let index = |item: usize| group(item) * S::GROUP as u32 + (item % S::GROUP) as u32;
    let places: [_; ITEMS] = from_fn(|item| columns.divide(index(item)));
    let (first, len) = (sink.part(0).0, deal.tile[0] * deal.tile[1]);
    let inside = places.map(|(row, column)| row < rows.min(window.room[0]) && column < window.room[1]);

    // SAFETY: nothing above touches global memory.
    unsafe { S::begin() };
    grid::admit_next_kernel();
    let (mut sums, mut part) = ([S::Sum::ZERO; ITEMS], parts.start + y);
    while part < parts.end {
        unroll(1);
        // All the loads of several parts go ahead of their additions.
        let values: [[_; ITEMS]; 4] = from_fn(|i| {
            let part = part + i as u32 * down;
            let (exists, start) = (part < parts.end, first.wrapping_add((part * len) as usize));
            let is_read = |item: usize| exists & inside[item];
            // SAFETY: the caller vouches for the parts, and only what is inside one is read.
            from_fn(|item| if is_read(item) { unsafe { *start.add(index(item) as usize) } } else { Number::ZERO })
        });
        sums = values.iter().fold(sums, |sums, values| from_fn(|item| sums[item].plus(values[item])));
        part += 4 * down;
    }
    if down > 1 {
        let partial = shared![[S::Sum; ITEMS]; THREADS as usize];
        // SAFETY: the block has a place for each of its threads.
        unsafe { partial.set_unchecked((y * across + x) as usize, sums) };
        block::sync();
        for other in (1..down).filter(|_| y == 0) {
            // SAFETY: as above, and the barrier follows every write.
            let values = unsafe { partial.get_unchecked((other * across + x) as usize) };
            sums = from_fn(|item| sums[item].plus(values[item]));
        }
    }
    for item in (0..ITEMS / S::GROUP).map(|group| group * S::GROUP) {
        if inside[item] && y == 0 {
            // SAFETY: the element is in the window's room, and only this thread has it.
            unsafe { sink.put(window, places[item].into(), &sums[item..]) };
        }
    }
}
