//! One small table, read over and over from each kind of memory.

use warpsmith_device::{Output, Texture, block, grid, kernel, shared, unroll, warp};

/// The entries that a round reads in a row.
pub const READS: usize = 8;
/// The places at which a round can start.
const STARTS: u32 = 16;
const ENTRIES: usize = STARTS as usize + READS;

/// The table. The host uploads the same values for the kinds of memory that need that.
pub const TABLE: [f32; ENTRIES] = {
    let (mut table, mut i) = ([0.0; ENTRIES], 0);
    while i < ENTRIES {
        table[i] = (i * i % 13) as f32;
        i += 1;
    }
    table
};

#[cuda_std::address_space(constant)]
static LESSON_TABLE: [f32; ENTRIES] = TABLE;

/// Adds up `rounds` runs of entries. Each starts one later than the last, so that no read can be left out.
#[inline(always)]
pub fn add_up(first: u32, rounds: u32, read: impl Fn(usize, usize) -> f32) -> f32 {
    let mut total = 0.0;
    for round in 0..rounds {
        unroll(1);
        let start = ((first + round) % STARTS) as usize;
        for step in 0..READS {
            total += read(start, step);
        }
    }
    total
}

/// With a `spread` of 0 all the lanes of a warp read the same entry, and with 1 they read 16 different ones.
#[inline(always)]
fn fill(totals: Output<f32>, spread: u32, rounds: u32, read: impl Fn(usize, usize) -> f32) {
    for i in grid::indices(totals.len()) {
        totals.set(i, add_up(warp::lane() * spread, rounds, &read));
    }
}

/// Registers have names and no addresses, so only indices known when compiling can stay in them.
#[kernel]
pub fn read_registers(table: &[f32], spread: u32, rounds: u32, totals: Output<f32>) {
    let mine: [f32; READS] = core::array::from_fn(|i| table[i]);
    fill(totals, spread, rounds, |_, step| mine[step]);
}

/// The same private array, indexed at run time, has to live in local memory.
#[kernel(local_memory)]
pub fn read_local(table: &[f32], spread: u32, rounds: u32, totals: Output<f32>) {
    let mine: [f32; ENTRIES] = core::array::from_fn(|i| table[i]);
    fill(totals, spread, rounds, |start, step| mine[start + step]);
}

/// One copy for each block.
#[kernel]
pub fn read_shared(table: &[f32], spread: u32, rounds: u32, totals: Output<f32>) {
    let ours = shared![f32; ENTRIES];
    for i in block::indices(ENTRIES) {
        ours.set(i, table[i]);
    }
    block::sync();
    fill(totals, spread, rounds, |start, step| ours.get(start + step));
}

/// Through the L1 cache.
#[kernel]
pub fn read_global(table: &[f32], spread: u32, rounds: u32, totals: Output<f32>) {
    let table = &table[..ENTRIES];
    fill(totals, spread, rounds, |start, step| table[start + step]);
}

/// Through the constant cache, which serves a warp one address at a time.
#[kernel]
pub fn read_constant(spread: u32, rounds: u32, totals: Output<f32>) {
    fill(totals, spread, rounds, |start, step| LESSON_TABLE[start + step]);
}

/// Through the texture units.
#[kernel]
pub fn read_texture(table: Texture<f32, 1>, spread: u32, rounds: u32, totals: Output<f32>) {
    fill(totals, spread, rounds, |start, step| table.fetch([start as f32 + (step as f32 + 0.5)]));
}
