//! Blocks on multiprocessors: where they run, how many fit, and the last wave.

use super::Figure::{self, Number, Share};
use super::Lab;
use super::reference::decay;
use super::trial::ratio;
use crate::op::{Work, random};
use crate::ops::KERNELS;
use crate::{Launch, Result};
use std::collections::BTreeMap;
use warpsmith_kernels::lessons::{decay_all, multiply_and_sign};

const PRODUCTS: usize = 8192;
const BLOCK: u32 = 512;

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    placement(lab)?;
    occupancy(lab)?;
    waves(lab)
}

fn placement(lab: &mut Lab<'_>) -> Result<()> {
    let (stream, blocks) = (lab.stream, PRODUCTS / BLOCK as usize);
    let [a, b] = [1, 2].map(|seed| random::<f32>(seed, PRODUCTS));
    let (mut product, mut ran_on) = (stream.alloc(PRODUCTS)?, stream.alloc::<u32>(blocks)?);
    let arguments = (&stream.upload(&a)?, &stream.upload(&b)?, &mut product, &mut ran_on);
    // SAFETY: each product has one thread and each block one slot, and the kernel checks its bounds.
    unsafe { KERNELS.launch(stream, multiply_and_sign(), Launch::new(blocks as u32, BLOCK), arguments) }?;
    lab.check("the products", &stream.download(&product)?, |i| a[i] * b[i]);

    let mut blocks_of = BTreeMap::<u32, Vec<String>>::new();
    for (block, multiprocessor) in stream.download(&ran_on)?.into_iter().enumerate() {
        blocks_of.entry(multiprocessor).or_default().push(block.to_string());
    }
    lab.say(format!(
        "{PRODUCTS} products in blocks of {BLOCK} threads make {blocks} blocks of {} warps. A block runs on one \
         multiprocessor (SM) from start to end. This launch used {} of the device's {}:",
        BLOCK / 32,
        blocks_of.len(),
        stream.device().properties().multiprocessors,
    ));
    lab.table(
        blocks_of
            .iter()
            .map(|(&sm, blocks)| vec![("SM", Number(sm.into())), ("ran blocks", Figure::label(blocks.join(", ")))]),
    );
    Ok(())
}

fn occupancy(lab: &mut Lab<'_>) -> Result<()> {
    let function = KERNELS.function(lab.stream.device(), multiply_and_sign())?;
    let limits = lab.stream.device().properties();
    let (most_threads, most_blocks) = (limits.threads_per_multiprocessor, limits.blocks_per_multiprocessor);
    lab.say(format!(
        "An SM holds whole blocks: at most {most_blocks} of them and {most_threads} threads, if its registers and shared \
         memory last. This kernel takes {} registers a thread. While one warp waits for memory another runs, so \
         this occupancy is what hides the wait.",
        function.registers()
    ));
    let rows = [32, 128, BLOCK, 768, 1024].map(|block| {
        let resident = function.resident_blocks(block, 0)?;
        let occupancy = Share(f64::from(resident * block) / f64::from(most_threads));
        Ok(vec![
            ("block", Number(block.into())),
            ("blocks in an SM", Number(resident.into())),
            ("occupancy", occupancy),
        ])
    });
    lab.table(rows.into_iter().collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn waves(lab: &mut Lab<'_>) -> Result<()> {
    let grids = [("half a wave", 1, 0), ("one wave", 2, 0), ("one wave and a block", 2, 1), ("two waves", 4, 0)];
    let trials = lab.compare(|bench| {
        let limits = bench.stream.device().properties();
        let (wave, all_shared, steps) = (limits.multiprocessors, limits.max_shared_per_block, bench.size(4, 1 << 14));
        grids.iter().try_for_each(|&(label, halves, extra)| {
            let blocks = (halves * wave).div_ceil(2) + extra;
            let (len, shape) = (4 * (blocks * BLOCK) as usize, Launch::new(blocks, BLOCK).shared(all_shared));
            let x = bench.random(len)?;
            let on_host = x.clone();
            bench.kernel(
                label,
                (len, Work::new(8 * len, 2 * steps as usize * len)),
                // SAFETY: the skeleton gives each element to one thread of a one-dimensional launch.
                move |stream, y| unsafe { KERNELS.launch(stream, decay_all(), shape, (x.view(), steps, y)) },
                move |i| decay(on_host.values()[i], steps),
            )
        })
    })?;

    let wave = u64::from(lab.stream.device().properties().multiprocessors);
    lab.say(format!(
        "Blocks that do not fit wait for a place, so a grid runs in waves. Each of these blocks asks for all of an SM's \
         shared memory, which makes a wave {wave} blocks:"
    ));
    lab.table(trials.iter().map(|trial| {
        let blocks = trial.launch.grid.count();
        let (waves, busy) = (Number(blocks.div_ceil(wave) as f64), Share(ratio(blocks, blocks.next_multiple_of(wave))));
        trial.row("grid", [("blocks", Number(blocks as f64)), ("waves", waves), ("places used", busy)])
    }));
    lab.say(format!(
        "One block too many costs a whole wave{}. Launch a whole number of waves, or so many that the last is no matter.",
        trials[2].aside(&trials[1])
    ));
    Ok(())
}
