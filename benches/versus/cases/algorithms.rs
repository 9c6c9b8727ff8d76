//! Sorts, selection and segments against CUB. Both sides read the same arrays, and must write the same bits.

use crate::bench::{Bench, raw_stream, status};
use crate::race::{Entry, MICROSECONDS, Race, Timed, Unit, Work};
use anyhow::{Result, ensure};
use kernels::algorithms::{checksum, odd};
use std::rc::Rc;
use warpsmith::array::{self, Direction::Ascending, Segments};
use warpsmith::{Buffer, Stream, random};

use super::user::KERNELS;

const CUB: &str = include_str!("../peers/algorithms.cu");
const WORDS: usize = 1 << 28;

pub const fn billions(unit: &'static str) -> Unit {
    Unit::Rate(unit, 1e-9)
}

pub fn entries() -> Vec<Entry> {
    let (keys, items) = (billions("G keys/s"), billions("G items/s"));
    vec![
        Entry::new("sort/u32/2^28", "CUB", keys, |bench| sort(bench, words(bench, 1, WORDS)?)),
        Entry::new("sort/u32/2^28/low-entropy", "CUB", keys, |bench| sort(bench, few_bits(bench)?)),
        Entry::new("sort/u64/2^27", "CUB", keys, sort_wide),
        Entry::new("sort/pairs/2^28", "CUB", billions("G pairs/s"), sort_pairs),
        Entry::new("sort/u32/2^20", "CUB", MICROSECONDS, |bench| sort(bench, words(bench, 1, 1 << 20)?)),
        Entry::new("select/u32/2^28", "CUB", items, select),
        Entry::new("segments/16", "CUB", items, |bench| segments(bench, 16)),
        Entry::new("segments/1024", "CUB", items, |bench| segments(bench, 1024)),
        Entry::new("reduce-by-key/2^28", "CUB", items, reduce_by_key),
    ]
}

fn words(bench: &Bench, seed: u64, len: usize) -> Result<Buffer<u32>> {
    let mut words = bench.stream.alloc(len)?;
    random::integers(&bench.stream, seed, .., &mut words)?;
    Ok(words)
}

/// Keys of which each bit is set with a chance of one in sixteen.
fn few_bits(bench: &Bench) -> Result<Buffer<u32>> {
    let mut keys = bench.stream.download(&words(bench, 1, WORDS)?)?;
    for seed in 2..=4 {
        keys.iter_mut().zip(bench.stream.download(&words(bench, seed, WORDS)?)?).for_each(|(key, mask)| *key &= mask);
    }
    Ok(bench.stream.upload(&keys)?)
}

/// Races `ours` and the function `peer`, which is passed `len`, over so many `items`.
fn race<const IN: usize, const OUT: usize>(
    bench: &Bench,
    (peer, len, items): (&'static str, usize, usize),
    (inputs, outputs): ([Buffer<u32>; IN], [usize; OUT]),
    ours: impl Fn(&Stream, &[Buffer<u32>; IN], &mut [Buffer<u32>; OUT]) -> warpsmith::Result<()> + 'static,
) -> Result<Race> {
    let (stream, inputs) = (&bench.stream, Rc::new(inputs));
    let room = || -> Result<[Buffer<u32>; OUT]> {
        Ok(outputs
            .map(|len| stream.zeros(len))
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?
            .try_into()
            .expect("there are as many"))
    };
    let addresses = |buffers: &[Buffer<u32>]| buffers.iter().map(|it| bench.address(it)).collect::<Result<Vec<_>>>();
    let (mut own, theirs) = (room()?, room()?);
    let (from, to) = (addresses(&*inputs)?, addresses(&theirs)?);
    type Peer = unsafe extern "C" fn(u64, *mut usize, *const u64, *const u64, i32, usize) -> i32;
    // SAFETY: this is the signature in algorithms.cu.
    let function = *unsafe { bench.compiled(CUB)?.get::<Peer>(peer) }?;
    let call = move |stream: &Stream, scratch: u64, mut bytes: usize| {
        // SAFETY: the arrays are those that this peer takes, and the scratch memory as large as it has asked for.
        let code =
            unsafe { function(scratch, &mut bytes, from.as_ptr(), to.as_ptr(), len as i32, raw_stream(stream)?) };
        status(peer, code).map(|()| bytes)
    };
    let scratch = stream.alloc::<u8>(call(stream, 0, 0)?)?;
    let (address, bytes) = (bench.address(&scratch)?, scratch.len());
    call(stream, address, bytes)?;
    ours(stream, &inputs, &mut own)?;
    for (own, theirs) in own.iter().zip(&theirs) {
        ensure!(stream.download(own)? == stream.download(theirs)?, "our result is not CUB's");
    }
    let kept = (inputs.clone(), theirs, scratch);
    let sides: [Work; 2] = [
        Box::new(move |stream| Ok(ours(stream, &inputs, &mut own)?)),
        Box::new(move |stream| call(stream, address, bytes).map(drop)),
    ];
    // The one small case takes under 100 µs, and so runs as a graph.
    let [ours, theirs] = sides.map(|side| Timed::new(stream, if items < 1 << 22 { 20 } else { 1 }, side));
    Ok(Race::of_timed(bench, items as f64, [ours?, theirs?], ("CUB", kept)))
}

fn sort(bench: &Bench, keys: Buffer<u32>) -> Result<Race> {
    let len = keys.len();
    race(bench, ("sort_u32", len, len), ([keys], [len]), |stream, [keys], [sorted]| {
        array::sort_into(stream, keys, Ascending, sorted)
    })
}

fn sort_wide(bench: &Bench) -> Result<Race> {
    race(bench, ("sort_u64", WORDS / 2, WORDS / 2), ([words(bench, 1, WORDS)?], [WORDS]), |stream, [keys], [sorted]| {
        array::sort_into(stream, keys.view().cast::<u64>()?, Ascending, sorted.view_mut().cast::<u64>()?)
    })
}

fn sort_pairs(bench: &Bench) -> Result<Race> {
    let inputs = [words(bench, 1, WORDS)?, words(bench, 2, WORDS)?];
    race(bench, ("sort_pairs", WORDS, WORDS), (inputs, [WORDS; 2]), |stream, [keys, values], [sorted, moved]| {
        array::sort_by_key_into(stream, keys, values, Ascending, (sorted, moved))
    })
}

fn select(bench: &Bench) -> Result<Race> {
    race(bench, ("select_odd", WORDS, WORDS), ([words(bench, 1, WORDS)?], [WORDS, 2]), |stream, [x], [kept, count]| {
        KERNELS.run::<odd>(stream, (x, kept, count.view_mut().cast::<i64>()?))
    })
}

fn segments(bench: &Bench, len: usize) -> Result<Race> {
    let offsets = bench.stream.upload(&Vec::from_iter((0..=WORDS as u32).step_by(len)))?;
    race(
        bench,
        ("segments", WORDS / len, WORDS),
        ([words(bench, 1, WORDS)?, offsets], [WORDS / len]),
        |stream, [x, offsets], [sums]| KERNELS.run::<checksum>(stream, (x, Segments::offsets(offsets), sums)),
    )
}

/// Our keys and their count stay in the runs, and the sums are right only if those are.
fn reduce_by_key(bench: &Bench) -> Result<Race> {
    let (values, mut keys) = (few_bits(bench)?, bench.stream.alloc(WORDS)?);
    array::sort_into(&bench.stream, &values, Ascending, &mut keys)?;
    let is_checked = std::cell::Cell::new(false);
    race(
        bench,
        ("reduce_by_key", WORDS, WORDS),
        ([keys, values], [WORDS, WORDS, 2]),
        move |stream, [keys, values], [firsts, sums, count]| {
            let runs = array::runs(stream, keys)?;
            if !is_checked.replace(true) {
                let found = runs.keys.view(stream)?;
                array::copy(stream, found, firsts.slice_mut(..found.len())?)?;
                array::copy(stream, &runs.keys.count, count.view_mut().cast::<i64>()?)?;
            }
            KERNELS.run::<checksum>(stream, (values, &runs, sums))
        },
    )
}
