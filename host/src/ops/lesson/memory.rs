//! One small table, read from each kind of memory.

use super::Figure::Number;
use super::Lab;
use super::trial::{Bench, ratio};
use crate::op::Work;
use crate::ops::KERNELS;
use crate::{Launch, Result, Sampling, Stream, ViewMut};
use warpsmith_kernels::lessons::memory::{self as kernels, READS, TABLE, add_up};

const ROUNDS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Memory {
    Registers,
    Local,
    Shared,
    Constant,
    Texture,
    Global,
}

/// Each kind of memory, and whether the lanes of a warp read different entries.
const READERS: [(Memory, bool); 10] = [
    (Memory::Registers, false),
    (Memory::Local, false),
    (Memory::Shared, false),
    (Memory::Shared, true),
    (Memory::Constant, false),
    (Memory::Constant, true),
    (Memory::Texture, false),
    (Memory::Texture, true),
    (Memory::Global, false),
    (Memory::Global, true),
];

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    let trials =
        lab.compare(|bench| READERS.iter().try_for_each(|&(memory, scattered)| try_out(bench, memory, scattered)))?;
    let reads = ROUNDS as usize * READS;
    lab.say(format!(
        "Each thread adds up {reads} entries of a table of {} floats. The lanes of a warp all read the same entry, or \
         scatter over 16. The counts are accesses by one warp.",
        TABLE.len()
    ));
    lab.table(trials.iter().map(|trial| {
        let counts = &trial.counts;
        let accesses = [
            ("local", counts.local_accesses),
            ("shared", counts.shared_loads.requests),
            ("texture", counts.texture_fetches),
            ("global", counts.global_loads.requests),
        ];
        // Every warp stores once.
        trial.row(
            "table in",
            accesses.map(|(kind, count)| (kind, Number(ratio(count, counts.global_stores.requests).round()))),
        )
    }));

    lab.say(format!(
        "Registers need no access at all, but an array stays in them only while its indices are known when compiling. \
         Indexed at run time it moves to local memory{}, which is global memory under a private name. Constant memory \
         serves a warp one address at a time, so scattered reads take turns{}. Shared memory does not mind the \
         scatter{}. Global and texture reads of so small a table come from the L1 cache; a texture is for its filtering \
         and its edges, more than for speed.",
        trials[1].aside(&trials[0]),
        trials[5].aside(&trials[4]),
        trials[3].aside(&trials[2]),
    ));
    Ok(())
}

fn try_out(bench: &mut Bench<'_>, memory: Memory, scattered: bool) -> Result<()> {
    let (len, spread) = (bench.size(256, 1 << 22), u32::from(scattered));
    let table = bench.stream.upload(&TABLE)?;
    let mut texture = bench.stream.texture([TABLE.len()], Sampling::default())?;
    texture.write(bench.stream, &table)?;

    let launch = move |stream: &Stream, totals: ViewMut<'_, f32>| {
        let shape = Launch::covering(len, 1, 256);
        // SAFETY: each total has one thread, the kernels check their bounds, and the shared table has its barrier.
        unsafe {
            let kernel = match memory {
                Memory::Constant => {
                    return KERNELS.launch(stream, kernels::read_constant(), shape, (spread, ROUNDS, totals));
                }
                Memory::Texture => {
                    return KERNELS.launch(stream, kernels::read_texture(), shape, (&texture, spread, ROUNDS, totals));
                }
                Memory::Registers => kernels::read_registers(),
                Memory::Local => kernels::read_local(),
                Memory::Shared => kernels::read_shared(),
                Memory::Global => kernels::read_global(),
            };
            KERNELS.launch(stream, kernel, shape, (&table, spread, ROUNDS, totals))
        }
    };
    let entry = move |start, step| TABLE[if memory == Memory::Registers { step } else { start + step }];
    let label = format!("{memory:?}{}", if scattered { ", scattered" } else { "" }).to_lowercase();
    bench.kernel(label, (len, Work::new(4 * len, 0)), launch, move |i| add_up(i as u32 % 32 * spread, ROUNDS, entry))
}
