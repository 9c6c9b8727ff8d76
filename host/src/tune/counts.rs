//! What the simulator counts in a candidate's run.

use crate::op::{Case, Op, Problem, Size};
use crate::{Config, Counters, Device, Profile, Result, Simulator, Stream};
use serde::{Deserialize, Serialize};

const SAMPLED_BLOCKS: u32 = 4;
/// A block that waits for one outside the sample would spin for ever.
const STEP_LIMIT: u64 = 4_000_000;
/// A shrunken extent keeps its remainder by this, and so its rows keep their alignment.
const ALIGNMENT: usize = 32;

/// How well one kind of global access is coalesced.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coalescing {
    /// The 32-byte sectors that a warp's request touches, on average.
    pub sectors_per_request: f64,
    /// What the same bytes would touch if they lay side by side.
    pub ideal: f64,
}

impl Coalescing {
    /// The sectors touched over the sectors needed: 1 when coalesced.
    pub fn waste(&self) -> f64 {
        self.sectors_per_request / self.ideal
    }

    /// Whether requests are larger than 32 lanes can make, as only the copy engine's are.
    pub(super) fn is_in_tiles(&self) -> bool {
        self.ideal > 16.0
    }
}

/// The simulator's counts for one run. Where blocks were sampled, totals are scaled up to the grid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Loads from global memory, if there are any.
    pub loads: Option<Coalescing>,
    /// Stores to global memory, if there are any.
    pub stores: Option<Coalescing>,
    /// The turns that shared memory takes over those that it would with no bank conflict, if it is used.
    pub bank_conflicts: Option<f64>,
    /// The share of lanes that sit out an instruction, in partial or divergent warps.
    pub idle_lanes: f64,
    /// The sectors of global memory touched, counted anew for each request.
    pub sectors: f64,
    /// Atomic requests to global memory.
    pub atomics: f64,
    /// PTX instructions issued, one for each warp.
    pub instructions: f64,
}

impl Counts {
    pub(super) fn of(launches: &[(String, Profile)]) -> Option<Self> {
        let total = |count: &dyn Fn(&Counters) -> u64| -> f64 {
            let scale = |profile: &Profile| profile.blocks_in_grid as f64 / profile.blocks_run.max(1) as f64;
            launches.iter().map(|(_, profile)| count(&profile.total) as f64 * scale(profile)).sum()
        };
        let ratio = |above: &dyn Fn(&Counters) -> u64, below: &dyn Fn(&Counters) -> u64| {
            Some(total(above) / total(below)).filter(|ratio| ratio.is_finite() && *ratio > 0.0)
        };
        let coalescing = |stores: bool| {
            let of = |counters: &Counters| if stores { counters.global_stores } else { counters.global_loads };
            Some(Coalescing {
                sectors_per_request: ratio(&|c| of(c).transactions, &|c| of(c).requests)?,
                ideal: ratio(&|c| of(c).ideal_transactions, &|c| of(c).requests)?,
            })
        };
        let global = |c: &Counters| [c.global_loads, c.global_stores, c.global_atomics];
        let shared = |c: &Counters| [c.shared_loads, c.shared_stores, c.shared_atomics];
        Some(Self {
            loads: coalescing(false),
            stores: coalescing(true),
            bank_conflicts: ratio(&|c| shared(c).iter().map(|traffic| traffic.transactions).sum(), &|c| {
                shared(c).iter().map(|traffic| traffic.ideal_transactions).sum()
            }),
            idle_lanes: 1.0 - ratio(&|c| c.thread_instructions, &|c| c.warp_instructions)? / 32.0,
            sectors: total(&|c| global(c).iter().map(|traffic| traffic.transactions).sum()),
            atomics: total(&|c| c.global_atomics.requests),
            instructions: total(&|c| c.warp_instructions),
        })
    }
}

/// A simulated double of a GPU, with a smaller form of the problem on it.
pub(super) struct Double {
    stream: Stream,
    case: Case,
}

impl Double {
    pub(super) fn new(op: &Op, problem: Problem, gpu: &Device) -> Result<Self> {
        let simulator = Simulator::new().capability(gpu.capability()).multiprocessors(gpu.properties().multiprocessors);
        let stream = simulator.checks(false).step_limit(STEP_LIMIT).open()?.stream()?;
        let size = shrink(problem.size, op.usual_problem(stream.device()).size)?;
        Ok(Self { case: op.case(&stream, Problem { size, ..problem })?, stream })
    }

    pub(super) fn count(&mut self, config: &Config) -> Result<Option<Counts>> {
        let stream = self.stream.with_config(config.clone());
        self.case.prepare(&stream)?;
        Ok(Counts::of(&stream.count(Some(SAMPLED_BLOCKS), || self.case.run(&stream))?))
    }
}

/// Cuts each extent down to about four times that of `small`, the size that the simulator runs whole in a moment.
fn shrink(size: Size, small: Size) -> Result<Size> {
    let axis = |extents: &[usize], axis: usize| extents[axis.min(extents.len() - 1)];
    let extents = size.as_slice().iter().enumerate().map(|(index, &extent)| {
        let most = (4 * axis(small.as_slice(), index)).next_multiple_of(ALIGNMENT);
        extent.min(most + extent % ALIGNMENT).to_string()
    });
    extents.collect::<Vec<_>>().join("x").parse()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shrunken_size_keeps_its_alignment_and_its_short_extents() {
        assert_eq!(shrink([16384, 4097].into(), [256, 256].into()).unwrap(), [1024, 1025].into());
        assert_eq!(shrink([7, 1 << 20].into(), 256.into()).unwrap(), [7, 1024].into());
    }

    #[cfg(feature = "ops")]
    #[test]
    fn a_few_blocks_of_a_huge_problem_show_its_strided_loads() -> Result<()> {
        let op = crate::built_in().into_iter().find(|op| op.name() == "matrix-add").unwrap();
        let problem = Problem::new(crate::op::DType::U32, [1 << 20, 64]);
        let mut double = Double::new(&op, problem, &Device::simulated()?)?;
        let mut loads = |block| double.count(&Config::new("2d-2d", block)).unwrap().unwrap().loads.unwrap();
        assert_eq!([loads((32, 8)).sectors_per_request, loads((1, 32)).sectors_per_request], [4.0, 32.0]);
        Ok(())
    }
}
