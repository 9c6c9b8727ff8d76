//! Streams.

use std::ffi::{c_int, c_uint};

use cust_raw::{CUcontext, CUstream};

use super::device::{Device, Work};
use super::handle::{give, require};
use super::queue::{DEFAULT_STREAM, Point};
use super::{capture, route};
use crate::failure::Outcome;

const NON_BLOCKING: c_uint = 1;

/// A GPU's queue holds about this many items, and then the host waits. It also keeps our memory flat.
const QUEUE_DEPTH: usize = 1024;

/// A stream that a caller's handle has been checked to name.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub(super) id: usize,
    /// Whether it is ordered against the default stream.
    pub(super) blocking: bool,
}

impl Device {
    pub(super) fn stream(&self, handle: CUstream) -> Outcome<Stream> {
        match handle.addr() {
            // Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
            0..=2 => Ok(Stream { id: DEFAULT_STREAM, blocking: true }),
            id => self.streams.get(handle).map(|flags| Stream { id, blocking: flags & NON_BLOCKING == 0 }),
        }
    }

    /// Queues `work`, or adds it to the graph that the stream is capturing.
    pub(super) fn submit(&mut self, handle: CUstream, work: Work) -> Outcome {
        let stream = self.stream(handle)?;
        match self.captures.of_stream(stream)? {
            Some(capture) => capture.add(stream, work),
            None => self.enqueue(stream, None, work).map(drop),
        }
    }

    pub(super) fn enqueue(&mut self, stream: Stream, wait: Option<Point>, work: Work) -> Outcome<Point> {
        self.run_to(self.queues.overflow(stream.id, QUEUE_DEPTH))?;
        Ok(self.queues.push(stream.id, stream.blocking, wait, work))
    }

    /// The point that the host waits for when it waits for a stream.
    fn end_of_stream(&mut self, handle: CUstream) -> Outcome<Option<Point>> {
        let stream = self.stream(handle)?;
        if let Some(capture) = self.captures.of_stream(stream)? {
            return Err(capture.invalidate(capture::unsupported("waiting for the stream")));
        }
        if stream.id == DEFAULT_STREAM && self.queues.has_blocking_work() {
            self.enqueue(stream, None, Work::nothing())?;
        }
        Ok(self.queues.end(stream.id))
    }
}

pub(crate) unsafe fn create(device: &mut Device, stream: *mut CUstream, flags: c_uint) -> Outcome {
    require!(flags <= NON_BLOCKING, "{flags:#x} is not a set of stream flags");
    // SAFETY: the entry point's contract.
    unsafe { give(stream, || Ok(device.streams.insert(flags))) }
}

/// A priority is a hint, and any order is legal here.
pub(crate) unsafe fn create_with_priority(
    device: &mut Device,
    stream: *mut CUstream,
    flags: c_uint,
    _priority: c_int,
) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { create(device, stream, flags) }
}

/// The stream's queued work still runs.
pub(crate) fn destroy(device: &mut Device, stream: CUstream) -> Outcome {
    device.streams.remove(stream)?;
    device.captures.abandon(stream.addr());
    Ok(())
}

pub(crate) unsafe fn get_flags(device: &mut Device, stream: CUstream, flags: *mut c_uint) -> Outcome {
    let stream = device.stream(stream)?;
    // SAFETY: the entry point's contract.
    unsafe { give(flags, || Ok(if stream.blocking { 0 } else { NON_BLOCKING })) }
}

pub(crate) unsafe fn get_context(device: &mut Device, stream: CUstream, context: *mut CUcontext) -> Outcome {
    device.stream(stream)?;
    // SAFETY: the entry point's contract.
    unsafe { give(context, || Ok(route::context_of(device.ordinal))) }
}

pub(crate) fn query(device: &mut Device, stream: CUstream) -> Outcome {
    let end = device.end_of_stream(stream)?;
    device.poll(stream.addr(), end)
}

pub(crate) fn synchronize(device: &mut Device, stream: CUstream) -> Outcome {
    let end = device.end_of_stream(stream)?;
    device.wait_for(end)
}
