//! Work spread over every core.

use std::{
    env, panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use crate::Result;

/// LLVM recurses over long chains of instructions, such as those of an unrolled loop.
const STACK_BYTES: usize = 64 << 20;

/// Applies `work` to each item, and gives the results in order or the first error.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|place| Some((place, work(items.get(place)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).expect("a thread");
        let workers: Vec<_> = (0..threads().min(items.len())).map(start).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Cargo passes its `--jobs` to build scripts as `NUM_JOBS`.
fn threads() -> usize {
    let asked = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    asked.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from)
}
