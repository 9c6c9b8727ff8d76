//! The loop of a reduction over any axes, in one launch.
//!
//! The order of the fold depends on the plan but never on timing, so a float result is the same on every run.

mod meet;

use super::plan::{BATCH, Image, SHARED_BATCH, Team, Tiles, Walk};
use super::tile::{Cursor, Offsets, Tile, every, moved, times};
use super::{Operands, Pattern, Slot, Values};
use crate::{block, grid, unroll};
use core::array::from_fn;
use cuda_std::thread;
use meet::Member;

/// Reads the terms straight from global memory. It is fastest where each thread has many.
///
/// # Safety
/// The plan, the images, the team and the launch must be the planner's for these operands. If blocks share results, the
/// `scratch` needs a total for each result of each block, and a ticket for each block, which is 0 before and after.
#[inline(always)]
pub unsafe fn reduce_direct<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    plan: (&Tiles, &[Image; K], &Team),
    scratch: (*mut P::Total, *mut u32),
) {
    if const { Slot::fold_directly(P::Operands::SLOTS) } {
        // SAFETY: the caller's promise is the same.
        unsafe { reduce::<P, K, false>(uniform, origins, plan, scratch) }
    }
}

/// Brings the terms through shared memory. Its speed is much the same however the arrays lie.
///
/// # Safety
/// As for [`reduce_direct`].
#[inline(always)]
pub unsafe fn reduce_tiles<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    plan: (&Tiles, &[Image; K], &Team),
    scratch: (*mut P::Total, *mut u32),
) {
    // SAFETY: the caller's promise is the same.
    unsafe { reduce::<P, K, true>(uniform, origins, plan, scratch) }
}

/// Folds a tile at a time, and then joins the threads that share a result, and then the blocks.
#[inline(always)]
unsafe fn reduce<P: Pattern, const K: usize, const STAGED: bool>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (plan, images, team): (&Tiles, &[Image; K], &Team),
    (partials, tickets): (*mut P::Total, *mut u32),
) {
    let slots = P::Operands::SLOTS;
    let (result, part) = team.digits.split(thread::thread_idx_x());
    let works = result < team.results && part < team.parts;
    let (mut total, mut place) = (P::identity(), None);
    for tile in Tile::each(plan, images, from_fn(|k| STAGED && slots[k].role.reads()), origins) {
        unroll(1);
        // SAFETY: the lines cover the tile once, and barriers part them from the copies on either side.
        unsafe {
            if STAGED {
                tile.load(slots);
            }
            let walk = &plan.results;
            for line in every(if works { result } else { walk.lines }, team.results, walk.lines) {
                unroll(1);
                let (mut at, count) = tile.line(walk, line, tile.origin());
                // Most threads have one line of terms, which lies alike from each result.
                let mut terms = tile.line(&team.terms, part, at);
                place = if count > 0 { Some(at) } else { place };
                // A result with few terms would spend most of its instructions on the general loop's tests.
                if STAGED && team.alone != 0 && team.terms.lines == 1 {
                    let step = tile.step(walk).map(opaque);
                    for () in times(count) {
                        unroll(1);
                        write::<P>(&at, fold_near::<P, K>((&tile, &team.terms), terms, total, uniform), uniform);
                        (at, terms.0) = (moved(at, step), moved(terms.0, step));
                    }
                    continue;
                }
                for () in times(count) {
                    unroll(1);
                    total = fold_terms::<P, K, STAGED>(&tile, team, (at, part), terms, total, uniform);
                    if team.alone != 0 {
                        write::<P>(&at, core::mem::replace(&mut total, P::identity()), uniform);
                    }
                    (at, terms.0) = (moved(at, tile.step(walk)), moved(terms.0, tile.step(walk)));
                }
            }
        }
        if STAGED {
            block::sync();
        }
    }
    grid::admit_next_kernel();
    if team.alone == 0 {
        let member = Member { team, result, part: if place.is_some() { part } else { team.parts } };
        // SAFETY: the caller vouches for the scratch and each result is left with one thread of the grid.
        unsafe {
            if let (Some(total), Some(at)) = (member.meet::<P>(total, partials, tickets), place) {
                write::<P>(&at, total, uniform);
            }
        }
    }
}

/// Adds to `total` this thread's lines of the terms that the tile has for a `result`, of which it is given the first.
#[inline(always)]
unsafe fn fold_terms<P: Pattern, const K: usize, const STAGED: bool>(
    tile: &Tile<K>,
    team: &Team,
    (result, mut line): (Cursor<K>, u32),
    (mut at, mut count): (Cursor<K>, u32),
    mut total: P::Total,
    uniform: P::Uniform,
) -> P::Total {
    loop {
        unroll(1);
        // SAFETY: the line has that many elements.
        total = unsafe {
            if STAGED {
                fold_near::<P, K>((tile, &team.terms), (at, count), total, uniform)
            } else {
                fold_far::<P, K>((at, tile.step(&team.terms), count), total, uniform)
            }
        };
        line += team.parts;
        if line >= team.terms.lines {
            return total;
        }
        (at, count) = tile.line(&team.terms, line, result);
    }
}

/// Adds a line in shared memory, where it is the instructions that take time.
#[inline(always)]
unsafe fn fold_near<P: Pattern, const K: usize>(
    (tile, walk): (&Tile<K>, &Walk),
    (mut at, count): (Cursor<K>, u32),
    mut total: P::Total,
    uniform: P::Uniform,
) -> P::Total {
    // SAFETY: it is called for the elements of the line.
    let term = |at: Cursor<K>| P::apply(&mut unsafe { P::Operands::load::<1>(&at, &[0; K]) }[0], uniform);
    let after = |at, n| tile.after(walk, at, n);
    // Pairs shorten both the chain of dependent instructions and the chain of roundings.
    for () in times(count / SHARED_BATCH as u32) {
        unroll(1);
        let [a, b, c, d] = [at, after(at, 1), after(at, 2), after(at, 3)];
        at = after(at, SHARED_BATCH);
        total = P::combine(total, P::combine(P::combine(term(a), term(b)), P::combine(term(c), term(d))));
    }
    for n in 0..SHARED_BATCH - 1 {
        unroll(0);
        if n < count as usize % SHARED_BATCH {
            total = P::combine(total, term(if n == 0 { at } else { after(at, n) }));
        }
    }
    total
}

/// Adds a line in global memory, where it is each wait for a load that takes time. Each turn of the loop folds what the
/// last one loaded, so that no compiler can put a term's use among the loads of its batch.
#[inline(always)]
unsafe fn fold_far<P: Pattern, const K: usize>(
    (mut at, mut step, mut left): (Cursor<K>, Offsets<K>, u32),
    mut total: P::Total,
    uniform: P::Uniform,
) -> P::Total {
    // SAFETY: the values are all `Pod`.
    let (mut batch, mut loaded): ([Values<P>; BATCH], _) = (unsafe { core::mem::zeroed() }, 0);
    loop {
        unroll(1);
        let mut sum = P::identity();
        for (values, place) in batch.iter_mut().zip(0..) {
            unroll(0);
            if place < loaded {
                sum = P::combine(sum, P::apply(values, uniform));
            }
        }
        total = P::combine(total, sum);
        for (values, place) in batch.iter_mut().zip(0..) {
            unroll(0);
            if place < left {
                // SAFETY: it is one of the line's elements.
                [*values] = unsafe { P::Operands::load(&at, &[0; K]) };
            }
            step = step.map(opaque);
            at = moved(at, step);
        }
        (loaded, left) = (left, left.saturating_sub(BATCH as u32));
        // With this test before the loads, ptxas would turn the loop round.
        if loaded == 0 {
            return total;
        }
    }
}

/// The same number. With a step that it knew to be constant, the optimiser would keep a cursor for each term of a batch.
#[cuda_std::gpu_only]
#[inline(always)]
fn opaque(number: isize) -> isize {
    let mut number = number;
    // SAFETY: it is no instruction.
    unsafe { core::arch::asm!("// {}", inout(reg64) number, options(nomem, nostack)) };
    number
}

#[inline(always)]
pub(super) unsafe fn write<P: Pattern>(at: &[*mut u8], total: P::Total, uniform: P::Uniform) {
    // SAFETY: the values are all `Pod`, and the caller vouches for the outputs.
    unsafe {
        let mut values = core::mem::zeroed();
        P::finish(total, &mut values, uniform);
        P::Operands::store(at, [values]);
    }
}
