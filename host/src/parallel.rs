//! Work on the CPU, spread over rayon's pool.
//!
//! rayon's iterators are compiled afresh for each closure and type, at great cost. So all the work goes through one
//! that is not generic.

use crate::runtime::lock;
use rayon::prelude::*;
use std::sync::Mutex;

/// The most elements to give one thread at a time. Whole chunks let the compiler vectorise.
pub(crate) const CPU_CHUNK: usize = 1 << 14;

/// Runs `fill(first index, chunk)` over `output`.
pub(crate) fn in_chunks<T: Send>(output: &mut [T], chunk: usize, fill: &(dyn Fn(usize, &mut [T]) + Sync)) {
    let chunk = chunk.max(1);
    let chunks: Vec<_> = output.chunks_mut(chunk).map(Mutex::new).collect();
    for_each(chunks.len(), &|index| fill(index * chunk, &mut lock(&chunks[index])));
}

/// The results of `of_chunk` for consecutive ranges that make up `0..len`.
pub(crate) fn of_chunks<R: Send>(
    len: usize,
    chunk: usize,
    of_chunk: &(dyn Fn(std::ops::Range<usize>) -> R + Sync),
) -> impl Iterator<Item = R> + use<R> {
    let results: Vec<_> = (0..len.div_ceil(chunk)).map(|_| Mutex::new(None)).collect();
    for_each(results.len(), &|index| {
        *lock(&results[index]) = Some(of_chunk(index * chunk..len.min((index + 1) * chunk)))
    });
    results.into_iter().filter_map(|result| lock(&result).take())
}

fn for_each(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(work);
}
