//! Moving ordinary memory through pinned buffers that the device keeps and reuses.
//!
//! The GPU can only reach pinned memory, so the driver copies anything else there first, on one thread, at a fraction
//! of the bus's speed. Here several threads do that, each filling one buffer while its other one crosses the bus.

use super::{Event, Pinned, Stream, View, ViewMut, lock};
use crate::Result;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread;

/// A larger piece hides more of the driver's cost for a copy, and a smaller one stays in the processor's cache.
const PIECE_BYTES: usize = 2 << 20;
/// The pieces that one thread has on their way at once.
const DEPTH: usize = 2;
/// Enough to fill a bus of about 50 GB/s where one thread copies about 7.
const MOST_THREADS: usize = 8;
/// About a millisecond of copying, which pays for starting a thread.
const LEAST_BYTES_FOR_A_THREAD: usize = 8 << 20;
/// Enough for an upload and a download at once.
const MOST_IDLE_SLOTS: usize = 2 * DEPTH * MOST_THREADS;

/// A device's idle pinned buffers. They are made when first needed.
#[derive(Debug, Default)]
pub(super) struct Staging(Mutex<Vec<Slot>>);

#[derive(Debug)]
struct Slot {
    memory: Pinned<u8>,
    copied: Event,
}

/// At most [`PIECE_BYTES`] of a transfer.
enum Piece<'a> {
    Upload(&'a [u8], View<'a, u8>),
    Download(View<'a, u8>, &'a mut [u8]),
}

type Pieces<'a, 'b> = Mutex<&'b mut (dyn Iterator<Item = Piece<'a>> + Send)>;

impl Stream {
    /// Copies `from` to `to`, which is as long, and waits for that.
    pub(super) fn upload_staged(&self, from: &[u8], to: ViewMut<'_, u8>) -> Result<()> {
        let mut pieces =
            from.chunks(PIECE_BYTES).zip(to.0.chunks(PIECE_BYTES)).map(|(from, to)| Piece::Upload(from, to));
        self.transfer(from.len(), &Mutex::new(&mut pieces))
    }

    /// Copies `from` to `to`, which is as long, and waits for that.
    pub(super) fn download_staged(&self, from: View<'_, u8>, to: &mut [u8]) -> Result<()> {
        let mut pieces =
            from.chunks(PIECE_BYTES).zip(to.chunks_mut(PIECE_BYTES)).map(|(from, to)| Piece::Download(from, to));
        self.transfer(from.len(), &Mutex::new(&mut pieces))
    }

    fn transfer(&self, bytes: usize, pieces: &Pieces<'_, '_>) -> Result<()> {
        let wanted = (bytes / LEAST_BYTES_FOR_A_THREAD).min(MOST_THREADS);
        let threads = if wanted > 1 { wanted.min(thread::available_parallelism().map_or(1, usize::from)) } else { 1 };
        on_threads(threads, &|| {
            let mut carrier = Carrier { stream: self, on_the_way: VecDeque::new() };
            while let Some(piece) = { lock(pieces).next() } {
                carrier.send(piece)?;
            }
            carrier.finish()
        })
    }
}

/// Runs `work` on up to `count` threads, this one included. It must do everything even if it runs only once.
///
/// These are not rayon's threads: one of those that waits takes up other jobs, which may need a lock that it holds.
pub(crate) fn on_threads(count: usize, work: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
    if count <= 1 {
        return work();
    }
    thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..count).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let outcome = work();
        let joined =
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.fold(outcome, Result::and)
    })
}

/// One thread's part in a transfer.
struct Carrier<'a, 'b> {
    stream: &'b Stream,
    /// Oldest first.
    on_the_way: VecDeque<(Slot, Piece<'a>)>,
}

impl<'a> Carrier<'a, '_> {
    fn send(&mut self, piece: Piece<'a>) -> Result<()> {
        let reused = if self.on_the_way.len() == DEPTH { self.receive()? } else { self.idle().pop() };
        let slot = reused.map_or_else(|| self.new_slot(), Ok)?;
        let (slot, piece) = self.on_the_way.push_back_mut((slot, piece));
        match piece {
            Piece::Upload(from, to) => {
                let staged = &mut slot.memory[..from.len()];
                staged.copy_from_slice(from);
                // SAFETY: the slot is not touched or dropped before `receive` or `drop` has waited for the copy.
                unsafe { self.stream.start_upload(staged, ViewMut(*to)) }
            }
            // SAFETY: as above.
            Piece::Download(from, to) => unsafe { self.stream.start_download(*from, &mut slot.memory[..to.len()]) },
        }?;
        self.stream.record_into(&slot.copied)
    }

    /// Completes the oldest piece, and gives its slot.
    fn receive(&mut self) -> Result<Option<Slot>> {
        self.on_the_way.front().map_or(Ok(()), |(slot, _)| slot.copied.synchronize())?;
        let Some((slot, piece)) = self.on_the_way.pop_front() else { return Ok(None) };
        if let Piece::Download(_, to) = piece {
            to.copy_from_slice(&slot.memory[..to.len()]);
        }
        Ok(Some(slot))
    }

    fn finish(mut self) -> Result<()> {
        while let Some(slot) = self.receive()? {
            let mut idle = self.idle();
            if idle.len() < MOST_IDLE_SLOTS {
                idle.push(slot);
            }
        }
        Ok(())
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Slot>> {
        lock(&self.stream.device().shared.staging.0)
    }

    fn new_slot(&self) -> Result<Slot> {
        let device = self.stream.device();
        Ok(Slot { memory: device.pinned(PIECE_BYTES)?, copied: Event::untimed(device)? })
    }
}

impl Drop for Carrier<'_, '_> {
    fn drop(&mut self) {
        if !self.on_the_way.is_empty() {
            // A stream that cannot be waited for has faulted, and runs nothing more.
            let _ = self.stream.synchronize();
        }
    }
}
