//! Gives registers that are never live together the same row.
//!
//! Compilers name thousands of registers and use each briefly. Packed, a warp's registers stay in the host's cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Op;
use crate::exec::{Class, RegisterCounts};

pub struct Assignment {
    /// The row of each register, among those of its class.
    pub rows: Vec<u32>,
    pub counts: RegisterCounts,
    /// The most 32-bit words live at once.
    pub pressure: u32,
}

/// The first and last op at which each register holds anything. `inputs` are written before the first op.
fn live_ranges(ops: &[Op], registers: usize, inputs: &[u32]) -> Vec<Option<(u32, u32)>> {
    let mut predecessors = vec![Vec::new(); ops.len()];
    let mut uses = vec![Vec::new(); registers];
    let mut ranges = vec![None; registers];
    let mut cover = |register: u32, at: u32| {
        let (first, last) = ranges[register as usize].get_or_insert((at, at));
        (*first, *last) = (at.min(*first), at.max(*last));
    };
    inputs.iter().for_each(|&register| cover(register, 0));
    for (at, op) in (0..).zip(ops) {
        op.successors(at).for_each(|next| predecessors[next as usize].push(at));
        op.reads.iter().chain(&op.guard).filter_map(|slot| slot.row()).for_each(|id| uses[id as usize].push(at));
        op.writes.iter().filter_map(|slot| slot.row()).for_each(|id| cover(id, at));
    }

    let mut visited_for = vec![u32::MAX; ops.len()];
    for (register, mut pending) in (0..).zip(uses) {
        while let Some(at) = pending.pop() {
            if std::mem::replace(&mut visited_for[at as usize], register) == register {
                continue;
            }
            cover(register, at);
            // A guarded write may leave the old value, so it does not end the walk.
            let defines = |op: &Op| op.guard.is_none() && op.writes.iter().any(|slot| slot.row() == Some(register));
            pending.extend(predecessors[at as usize].iter().filter(|&&before| !defines(&ops[before as usize])));
        }
    }
    ranges
}

/// `ops` come from the first pass, in which a slot's row is its register's id.
pub fn assign(ops: &[Op], classes: &[Class], inputs: &[u32]) -> Assignment {
    let ranges = live_ranges(ops, classes.len(), inputs);
    let mut by_start: Vec<_> = ranges.into_iter().enumerate().filter_map(|(id, range)| Some((range?, id))).collect();
    by_start.sort_unstable();

    let mut assignment = Assignment { rows: vec![0; classes.len()], counts: [0; 3], pressure: 0 };
    let (mut live, mut free, mut words) = (BinaryHeap::<Reverse<(u32, usize)>>::new(), [const { Vec::new() }; 3], 0);
    for ((first, last), id) in by_start {
        while let Some(&Reverse((end, dead))) = live.peek()
            && end < first
        {
            live.pop();
            free[classes[dead] as usize].push(assignment.rows[dead]);
            words -= classes[dead].words();
        }
        let class = classes[id] as usize;
        assignment.rows[id] = free[class].pop().unwrap_or_else(|| {
            assignment.counts[class] += 1;
            assignment.counts[class] - 1
        });
        live.push(Reverse((last, id)));
        words += classes[id].words();
        assignment.pressure = assignment.pressure.max(words);
    }
    assignment
}
