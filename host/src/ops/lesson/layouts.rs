//! Matrix addition, with its threads laid out in different ways.

use super::Figure::{self, Number};
use super::lab::{Lab, built_in};
use super::trial::Trial;
use crate::op::{DType, Problem};
use crate::{Config, Result};

const LAYOUTS: [(&str, &str, (u32, u32)); 6] = [
    ("2D grid of 2D blocks", "2d-2d", (32, 8)),
    ("2D grid of large 2D blocks", "2d-2d", (32, 32)),
    ("2D grid of tall 2D blocks", "2d-2d", (2, 128)),
    ("1D grid of 1D blocks", "1d-1d", (128, 1)),
    ("2D grid of 1D blocks", "2d-1d", (256, 1)),
    ("as a vector, 16 bytes a thread", "tuned", (256, 1)),
];

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    let op = built_in("matrix-add")?;
    let trials = lab.compare(|bench| {
        let side = bench.size(256, 8192);
        let mut case = op.case(bench.stream, Problem::new(DType::I32, [side, side]))?;
        LAYOUTS.iter().try_for_each(|&(label, variant, block)| {
            bench.case(label, &mut case, &bench.stream.with_config(Config::new(variant, block)))
        })
    })?;

    lab.say("Two square matrices of integers are added in six ways. Every one gives the same sum.");
    lab.table(trials.iter().map(|trial| {
        let (grid, block) = (Figure::label(trial.launch.grid), Figure::label(trial.launch.block));
        let (threads, sectors) = (Number(threads(trial) as f64), Number(trial.sectors_per_load()));
        trial.bandwidth_row(
            "layout",
            [("grid", grid), ("block", block), ("threads", threads), ("sectors a load", sectors)],
        )
    }));
    let [plain, _, tall, columns, _, packed] = &trials[..] else { unreachable!("there is a trial for each layout") };
    lab.say(format!(
        "The number of dimensions is only bookkeeping. What counts is that a warp runs along a row, and that enough loads \
         are in flight. A tall block spreads each warp over 16 rows, and takes {} of the first layout. The 1D grid has \
         just {} threads, one for each column, to hide the memory's delay with. Loading 16 bytes at once takes {}.",
        tall.against(plain, "sectors", |counts| counts.global_loads.transactions),
        threads(columns),
        packed.against(plain, "loads", |counts| counts.global_loads.requests),
    ));
    Ok(())
}

fn threads(trial: &Trial) -> u64 {
    trial.launch.grid.count() * trial.launch.block.count()
}
