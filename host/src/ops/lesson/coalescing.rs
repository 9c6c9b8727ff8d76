//! Strides and offsets in global memory, and bank conflicts in shared memory.

use super::Figure::{Number, Share};
use super::Lab;
use super::trial::ratio;
use crate::op::Work;
use crate::ops::KERNELS;
use crate::{Launch, Result};
use warpsmith_kernels::lessons::{BANK_WORDS, strided, strided_banks, strided_copy};

const SECTOR_BYTES: u64 = 32;

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    global_memory(lab)?;
    shared_memory(lab)
}

fn global_memory(lab: &mut Lab<'_>) -> Result<()> {
    let trials = lab.compare(|bench| {
        let len = bench.size(1 << 12, 1 << 26);
        let x = bench.random(len + 1)?;
        [(1, 0), (1, 1), (2, 0), (4, 0), (8, 0), (32, 0)].into_iter().try_for_each(|(stride, offset)| {
            let (on_device, on_host, shape) = (x.clone(), x.clone(), Launch::covering(len, 1, 256));
            bench.kernel(
                format!("stride {stride}, offset {offset}"),
                (len, Work::new(8 * len, 0)),
                // SAFETY: each element has one thread, and the kernel checks its bounds.
                move |stream, y| unsafe {
                    KERNELS.launch(stream, strided_copy(), shape, (on_device.view(), stride, offset, y))
                },
                move |i| on_host.values()[offset + strided(i, stride, len)],
            )
        })
    })?;

    lab.say("The same floats are copied each time. Only the distance between neighbouring threads' reads changes.");
    lab.table(trials.iter().map(|trial| {
        let loads = trial.counts.global_loads;
        let used = Share(ratio(loads.bytes, SECTOR_BYTES * loads.transactions));
        trial.bandwidth_row("reads", [("sectors a load", Number(trial.sectors_per_load())), ("bytes used", used)])
    }));
    let against_first =
        |index: usize| trials[index].against(&trials[0], "sectors", |counts| counts.global_loads.transactions);
    lab.say(format!(
        "Global memory moves in sectors of 32 bytes, so a warp that reads 32 floats in a row needs 4. An offset adds one, \
         which the next warp shares through the cache: {}. A stride wastes most of every sector, and at 8 takes {}.",
        against_first(1),
        against_first(4),
    ));
    Ok(())
}

fn shared_memory(lab: &mut Lab<'_>) -> Result<()> {
    let trials = lab.compare(|bench| {
        let (len, steps) = bench.size((256, 16), (1 << 22, 256));
        [1, 2, 8, 32, 33, 0].into_iter().try_for_each(|stride: u32| {
            let shape = Launch::covering(len, 1, 256);
            bench.kernel(
                format!("stride {stride}"),
                (len, Work::new(4 * len, 0)),
                // SAFETY: each element has one thread, and a barrier parts the writes to shared memory from the reads.
                move |stream, y| unsafe { KERNELS.launch(stream, strided_banks(), shape, (stride, steps, y)) },
                move |i| (0..steps).map(|step| ((i as u32 % 32 * stride + step) % BANK_WORDS) as f32).sum(),
            )
        })
    })?;

    lab.table(trials.iter().map(|trial| {
        let loads = trial.counts.shared_loads;
        trial.row("shared reads", [("passes a load", Number(ratio(loads.transactions, loads.requests)))])
    }));
    lab.say(format!(
        "Shared memory has 32 banks, and word i is in bank i mod 32. A bank gives one word in each pass, so stride 32, \
         which is a column of a 32-wide tile, takes {}. Padding the rows to 33 cures it. Lanes that read the very same \
         word, at stride 0, share one pass.",
        trials[3].against(&trials[0], "passes", |counts| counts.shared_loads.transactions)
    ));
    Ok(())
}
