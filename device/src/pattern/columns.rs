//! The loop of a scan along any axis of any arrays: a thread walks down each line.
//!
//! Where the lines are too few to fill the GPU, they are cut into runs. One launch then folds each run, further ones scan
//! those totals in the same way, and a last one scans each run from its carry.

use super::plan::Columns;
use super::tile::{Cursor, moved, nth};
use super::{Operands, Pattern};
use crate::array::MAX_AXES;
use crate::grid::{self, Stride};
use crate::parameter::global;
use crate::unroll;
use core::array::from_fn;

/// # Safety
/// The plan must be the planner's for these operands. Unless it has one run, `totals` must have one for each thread.
#[inline(always)]
pub unsafe fn scan_direct<P: Pattern, const K: usize>(
    uniform: P::Uniform,
    origins: Cursor<K>,
    (plan, strides): (&Columns, &[[isize; MAX_AXES]; K]),
    totals: *mut P::Total,
) {
    for place in grid::indices(plan.lines * plan.len.div_ceil(plan.run)) {
        unroll(1);
        let (first, line) = (place / plan.lines * plan.run, place % plan.lines);
        let (len, total) = ((plan.len - first).min(plan.run), totals.wrapping_add(place));
        let (step, mut rest) = (from_fn::<_, K, _>(|k| strides[k][0]), line);
        let mut start = moved(origins, step.map(|step| step * first as isize));
        for axis in 1..plan.rank {
            unroll(1);
            let size = *nth(&plan.sizes, axis);
            start = moved(start, from_fn(|k| (rest % size) as isize * nth(&strides[k], axis)));
            rest /= size;
        }
        // SAFETY: each run has one thread, and one total.
        unsafe {
            let carry = if plan.folds == 0 && plan.run < plan.len { *total } else { P::identity() };
            let sum = if plan.earlier == 0 {
                let at = |index: usize| moved(start, step.map(|step| step * index as isize));
                let load = |index| P::Operands::load::<1>(&at(index), &[0; K])[0];
                let write = |index, total| super::reduce::write::<P>(&at(index), total, uniform);
                walk::<P, _>(plan, (len, carry), load, |mut values| P::apply(&mut values, uniform), write)
            } else {
                let at = |index: usize| global::<P::Total>(plan.earlier).add((first + index) * plan.lines + line);
                walk::<P, _>(plan, (len, carry), |index| *at(index), |total| total, |index, total| *at(index) = total)
            };
            if plan.folds != 0 {
                *total = sum;
            }
        }
    }
}

/// A batch's loads all go before its stores, which the compiler could not otherwise pass.
#[inline(always)]
fn walk<P: Pattern, V: Copy>(
    plan: &Columns,
    (len, mut total): (usize, P::Total),
    load: impl Fn(usize) -> V,
    term: impl Fn(V) -> P::Total,
    write: impl Fn(usize, P::Total),
) -> P::Total {
    let items = if size_of::<V>() <= 16 { 8 } else { 2 };
    for first in Stride::new(0, len, items as usize) {
        unroll(1);
        let last = (len - 1 - first).min(items as usize) as u32;
        let batch = super::strip::each(items, |item| load(first + item.min(last) as usize));
        super::strip::each(items, |item| {
            if item <= last {
                // SAFETY: it has been loaded.
                let (before, term) = (total, term(unsafe { batch[item as usize].assume_init() }));
                total = P::combine(before, term);
                if plan.folds == 0 {
                    write(first + item as usize, if plan.exclusive != 0 { before } else { total });
                }
            }
        });
    }
    total
}
