//! Stream capture and graphs. A graph replays its work in the order of capture, which its waits always allow.

use std::collections::BTreeMap;
use std::ffi::c_uint;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use cust_raw::{CUgraph, CUgraphExec, CUstream};

use super::device::{Device, Work};
use super::handle::{fresh_id, give, require};
use super::queue::DEFAULT_STREAM;
use super::stream::Stream;
use crate::code::Code;
use crate::failure::{Outcome, Refusal};

const MODE_GLOBAL: c_uint = 0;
const MODE_RELAXED: c_uint = 2;

pub(super) type Graph = Arc<[Work]>;

/// For each stream of a capture, how many of its items some point comes after.
type Progress = BTreeMap<usize, usize>;

/// A point in a capture, as an event records it.
#[derive(Clone)]
pub(super) struct Mark {
    capture: usize,
    progress: Progress,
}

struct Member {
    blocking: bool,
    progress: Progress,
}

pub(super) struct Capture {
    id: usize,
    origin: usize,
    mode: c_uint,
    thread: ThreadId,
    members: BTreeMap<usize, Member>,
    work: Vec<Work>,
    invalidated: bool,
}

pub(super) fn unsupported(what: &str) -> Refusal {
    Code::STREAM_CAPTURE_UNSUPPORTED.because(format!("{what} is not allowed while a stream is being captured"))
}

impl Capture {
    /// Dooms the capture, and passes on the reason.
    pub(super) fn invalidate(&mut self, reason: Refusal) -> Refusal {
        self.invalidated = true;
        reason
    }

    fn progress(&mut self, stream: Stream) -> Outcome<&mut Progress> {
        if self.invalidated {
            return Err(Code::STREAM_CAPTURE_INVALIDATED.into());
        }
        let newcomer = Member { blocking: stream.blocking, progress: Progress::new() };
        Ok(&mut self.members.entry(stream.id).or_insert(newcomer).progress)
    }

    pub(super) fn add(&mut self, stream: Stream, work: Work) -> Outcome {
        *self.progress(stream)?.entry(stream.id).or_default() += 1;
        self.work.push(work);
        Ok(())
    }

    pub(super) fn mark(&mut self, stream: Stream) -> Outcome<Mark> {
        Ok(Mark { capture: self.id, progress: self.progress(stream)?.clone() })
    }

    fn finish(self) -> Outcome<Graph> {
        let awaited: usize = self.members[&self.origin].progress.values().sum();
        if self.invalidated {
            Err(Code::STREAM_CAPTURE_INVALIDATED.into())
        } else if self.mode != MODE_RELAXED && self.thread != thread::current().id() {
            Err(Code::STREAM_CAPTURE_WRONG_THREAD.into())
        } else if awaited < self.work.len() {
            Err(Code::STREAM_CAPTURE_UNJOINED.into())
        } else {
            Ok(self.work.into())
        }
    }
}

/// The captures in progress on a device.
#[derive(Default)]
pub(super) struct Captures(Vec<Capture>);

impl Captures {
    fn position(&self, stream: usize) -> Option<usize> {
        self.0.iter().position(|capture| capture.members.contains_key(&stream))
    }

    /// The capture that work for `stream` goes into, if any.
    pub(super) fn of_stream(&mut self, stream: Stream) -> Outcome<Option<&mut Capture>> {
        if stream.id == DEFAULT_STREAM {
            let is_blocking = |capture: &Capture| capture.members.values().any(|member| member.blocking);
            self.forbid(is_blocking, || Code::STREAM_CAPTURE_IMPLICIT.into())?;
        }
        Ok(self.position(stream.id).map(|index| &mut self.0[index]))
    }

    fn forbid(&mut self, applies: impl Fn(&Capture) -> bool, reason: impl Fn() -> Refusal) -> Outcome {
        let mut outcome = Ok(());
        for capture in self.0.iter_mut().filter(|capture| applies(capture)) {
            outcome = Err(capture.invalidate(reason()));
        }
        outcome
    }

    /// Refuses a call that waits for every stream, in any mode of capture.
    pub(super) fn forbid_waiting_for_all(&mut self) -> Outcome {
        self.forbid(|_| true, || unsupported("waiting for the whole device"))
    }

    /// Refuses a call that a graph could not replay, such as an allocation, unless the capture's mode allows it.
    pub(super) fn forbid_unless_relaxed(&mut self, what: &str) -> Outcome {
        let applies = |capture: &Capture| {
            capture.mode == MODE_GLOBAL || (capture.mode != MODE_RELAXED && capture.thread == thread::current().id())
        };
        self.forbid(applies, || unsupported(what))
    }

    pub(super) fn refuse_captured_event(&mut self, mark: &Mark) -> Refusal {
        let reason = || Refusal::from(Code::CAPTURED_EVENT);
        self.forbid(|capture| capture.id == mark.capture, reason).err().unwrap_or_else(reason)
    }

    /// Makes `stream` wait for `mark`, which draws it into that capture.
    pub(super) fn join(&mut self, stream: Stream, mark: &Mark) -> Outcome {
        if let Some(other) = self.of_stream(stream)?.filter(|capture| capture.id != mark.capture) {
            return Err(other.invalidate(Code::STREAM_CAPTURE_MERGE.into()));
        }
        let capture = self.0.iter_mut().find(|capture| capture.id == mark.capture);
        let ended = || Code::INVALID_VALUE.because("the event was last recorded in a capture that has ended");
        let capture = capture.ok_or_else(ended)?;
        if stream.id == DEFAULT_STREAM {
            return Err(capture.invalidate(unsupported("the default stream")));
        }
        let progress = capture.progress(stream)?;
        for (&other, &count) in &mark.progress {
            let known = progress.entry(other).or_default();
            *known = count.max(*known);
        }
        Ok(())
    }

    /// Ends the capture that a destroyed stream began.
    pub(super) fn abandon(&mut self, stream: usize) {
        self.0.retain(|capture| capture.origin != stream);
    }
}

pub(crate) fn begin(device: &mut Device, stream: CUstream, mode: c_uint) -> Outcome {
    require!(mode <= MODE_RELAXED, "{mode} is not a capture mode");
    let stream = device.stream(stream)?;
    if stream.id == DEFAULT_STREAM {
        return Err(Code::STREAM_CAPTURE_UNSUPPORTED.because("the default stream cannot be captured"));
    }
    if device.captures.position(stream.id).is_some() {
        return Err(Code::ILLEGAL_STATE.because("the stream is already being captured"));
    }
    device.captures.0.push(Capture {
        id: fresh_id(),
        origin: stream.id,
        mode,
        thread: thread::current().id(),
        members: [(stream.id, Member { blocking: stream.blocking, progress: Progress::new() })].into(),
        work: Vec::new(),
        invalidated: false,
    });
    Ok(())
}

/// 0 is no capture, 1 an active one and 2 an invalidated one.
pub(crate) unsafe fn status(device: &mut Device, stream: CUstream, status: *mut c_uint) -> Outcome {
    let capture = device.captures.position(device.stream(stream)?.id).map(|index| &device.captures.0[index]);
    // SAFETY: the entry point's contract.
    unsafe { give(status, || Ok(capture.map_or(0, |capture| 1 + c_uint::from(capture.invalidated)))) }
}

/// The stream leaves capture whether or not a graph comes of it.
pub(crate) unsafe fn end(device: &mut Device, stream: CUstream, graph: *mut CUgraph) -> Outcome {
    let stream = device.stream(stream)?;
    let not_capturing = || Code::ILLEGAL_STATE.because("the stream is not being captured");
    let index = device.captures.position(stream.id).ok_or_else(not_capturing)?;
    if device.captures.0[index].origin != stream.id {
        return Err(device.captures.0[index].invalidate(Code::STREAM_CAPTURE_UNMATCHED.into()));
    }
    let finished = device.captures.0.swap_remove(index).finish();
    // SAFETY: the entry point's contract.
    unsafe {
        give(graph, || Ok(std::ptr::null_mut()))?;
        // A caller that is told of a failure would never destroy the graph.
        if device.call_is_failing { Ok(()) } else { give(graph, || Ok(device.graphs.insert(finished?))) }
    }
}

pub(crate) unsafe fn instantiate(
    device: &mut Device,
    executable: *mut CUgraphExec,
    graph: CUgraph,
    _flags: u64,
) -> Outcome {
    let graph = Arc::clone(device.graphs.get(graph)?);
    // SAFETY: the entry point's contract.
    unsafe { give(executable, || Ok(device.executables.insert(graph))) }
}

pub(crate) fn launch(device: &mut Device, executable: CUgraphExec, stream: CUstream) -> Outcome {
    let graph = Arc::clone(device.executables.get(executable)?);
    if let Some(capture) = device.captures.of_stream(device.stream(stream)?)? {
        return Err(capture.invalidate(unsupported("launching a graph")));
    }
    device.submit(stream, Work::new(move |device| graph.iter().try_for_each(|work| work.run(device))))
}

pub(crate) fn destroy_graph(device: &mut Device, graph: CUgraph) -> Outcome {
    device.graphs.remove(graph).map(drop)
}

/// Launches that are already queued still run.
pub(crate) fn destroy_executable(device: &mut Device, executable: CUgraphExec) -> Outcome {
    device.executables.remove(executable).map(drop)
}
