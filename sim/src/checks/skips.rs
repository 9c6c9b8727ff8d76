//! Finds threads that went round a barrier or a shuffle.
//!
//! The hardware stops waiting for a thread once it ends, so returning early is sound. A thread that skips the
//! instruction and then does the work that follows it is a mistake, though it too ends before the others go on.

use crate::FaultKind;
use crate::compile::Op;
use crate::exec::{ALL_LANES, Context, Row, Step, Trouble, each_lane};

#[derive(Default)]
pub struct Skips {
    /// For each thread, the position in the kernel of its last store to shared or global memory, or zero.
    last_stores: Vec<Row<u32>>,
    /// The last pair of a barrier and a store that was found to be harmless.
    cleared: Option<(u32, u32)>,
}

impl Skips {
    pub fn start_block(&mut self, warps: usize) {
        self.last_stores.clear();
        self.last_stores.resize(warps, [0; 32]);
        self.cleared = None;
    }

    #[inline(always)]
    pub fn note_store(&mut self, warp: usize, lanes: u32, position: u32) {
        let row = &mut self.last_stores[warp];
        if lanes == ALL_LANES { row.fill(position) } else { each_lane(lanes).for_each(|lane| row[lane] = position) }
    }
}

fn reaches(ops: &[Op], from: u32, to: u32) -> bool {
    let (mut seen, mut pending) = (vec![false; ops.len()], vec![from]);
    while let Some(at) = pending.pop() {
        pending
            .extend(ops[at as usize].successors(at).filter(|&next| !std::mem::replace(&mut seen[next as usize], true)));
    }
    seen[to as usize]
}

impl Context<'_> {
    /// Checks that those of a warp's `lanes` that have ended stored nothing beyond this position in the kernel.
    pub fn check_none_skipped(&mut self, warp: usize, lanes: u32, position: u32, site: u32) -> Step {
        let (ops, rank) = (&self.grid.code.functions[self.grid.kernel.function].ops, self.rank);
        let block = &mut self.blocks[rank];
        for lane in each_lane(lanes & !block.live[warp]) {
            let store = block.skips.last_stores[warp][lane];
            if store <= position || block.skips.cleared == Some((position, store)) {
                continue;
            }
            if reaches(ops, position, store) && !reaches(ops, store, position) {
                let later = self.grid.code.locate(ops[store as usize].site);
                let detail = format!("other threads wait here for this one, which skipped it and went on to {later}");
                let (kind, thread) = (FaultKind::Barrier, 32 * warp + lane);
                return Err(Box::new(Trouble { kind, detail, rank, thread, address: None, sites: vec![site] }).into());
            }
            block.skips.cleared = Some((position, store));
        }
        Ok(())
    }
}
