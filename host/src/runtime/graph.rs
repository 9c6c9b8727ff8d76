//! Capturing a sequence of ops once, and replaying it for the cost of one launch.

use super::raw::graph::{Capture, Executable};
use super::resource::{Access, Queue, Resource};
use super::stack::{Postponement, StackLimit};
use super::{Stream, lock};
use crate::error::require;
use crate::{Error, Result};
use cust::error::CudaResult;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// Each resource once, by address, with the strongest access to it.
type Uses = BTreeMap<usize, (Arc<Resource>, Access)>;

/// Work that [`Stream::capture`] recorded, as a CUDA graph.
///
/// It shares the ownership of every buffer, texture and module that the work uses, so dropping or forgetting either
/// side is harmless. Their memory is freed when both are gone.
#[derive(Debug)]
pub struct Graph {
    executable: Arc<Resource>,
    uses: Uses,
}

/// What a stream that records has in place of running its work.
#[derive(Debug)]
pub(super) struct Recording {
    /// The stream on which `capture` was called, for whatever has to happen at once.
    pub(super) origin: Stream,
    /// `None` once the capture has ended.
    uses: Mutex<Option<Uses>>,
}

impl Recording {
    pub(super) fn add<'a, T>(
        &self,
        queue: &Queue,
        uses: impl IntoIterator<Item = (&'a Arc<Resource>, Access)>,
        work: impl FnOnce(&cust::stream::Stream) -> CudaResult<T>,
    ) -> Result<T> {
        let mut recorded = lock(&self.uses);
        let recorded = recorded.as_mut().ok_or_else(|| Error::Invalid("this stream's capture has ended".into()))?;
        for (resource, access) in uses {
            resource.check_device(queue)?;
            resource.note_captured(access);
            let (_, known) = recorded.entry(Arc::as_ptr(resource).addr()).or_insert_with(|| (resource.clone(), access));
            *known = access.max(*known);
        }
        queue.context.call(|| work(&queue.inner))
    }
}

/// A capture in progress. It ends however the caller's closure does.
struct Recorder<'a> {
    stream: &'a Stream,
    capture: Option<Capture<'a>>,
}

impl Recorder<'_> {
    fn close(&self) -> Uses {
        self.stream.shared.recording.as_ref().and_then(|recording| lock(&recording.uses).take()).unwrap_or_default()
    }

    fn finish(mut self, postponed: Postponement<'_>) -> Result<Graph> {
        let (uses, context) = (self.close(), self.stream.device().context());
        let capture = self.capture.take().expect("only this method takes the capture");
        let template = context.call(|| capture.finish())?;
        // An executable graph keeps the limit on the stack that it was made with.
        drop(postponed);
        Ok(Graph { executable: Resource::new(context, context.call(|| template.instantiate())?), uses })
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        let uses = self.close();
        self.stream.device().context().bind();
        drop((self.capture.take(), uses));
    }
}

impl Stream {
    /// Records what `work` queues on the stream that it is given, and runs none of it.
    ///
    /// A replay uses the buffers' contents at that time, but the scalars, shapes and uploaded slices of the capture.
    /// Anything that waits for the stream, such as a download or an event, is an error inside `work`. So is reading,
    /// before the first replay, what only `work` writes: a buffer that it uploads, or a scene that it builds.
    ///
    /// ```
    /// # let stream = warpsmith::Device::simulated()?.stream()?;
    /// let (mut newest, mut previous) = (stream.upload(&[1])?, stream.upload(&[0])?);
    /// let remember = stream.capture(|stream| stream.copy(&newest, &mut previous))?;
    /// stream.upload_into(&[2], &mut newest)?;
    /// stream.replay(&remember)?;
    /// assert_eq!(stream.download(&previous)?, [2]);
    /// # Ok::<(), warpsmith::Error>(())
    /// ```
    pub fn capture(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Graph> {
        self.outside_capture("begin another capture")?;
        // A stream of its own keeps other threads' work out of the graph, and the graph's scratch memory to itself.
        let stream = self.recording(Recording { origin: self.clone(), uses: Mutex::new(Some(Uses::new())) })?;
        let postponed = StackLimit::postpone(self.device().context());
        let capture = self.device().context().call(|| Capture::begin(&stream.shared.queue.inner))?;
        let recorder = Recorder { stream: &stream, capture: Some(capture) };
        work(&stream)?;
        recorder.finish(postponed)
    }

    /// Queues all of a graph's work. Like any other work, it is ordered against other uses of its buffers.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        self.outside_capture("replay a graph")?;
        let uses = || graph.uses.values().map(|(resource, access)| (resource, *access));
        // A module's statics must not change between another thread's write to them and its launch.
        let _held: smallvec::SmallVec<[_; 8]> =
            uses().filter(|&(_, access)| access == Access::Write).map(|(resource, _)| resource.hold()).collect();
        let queue = &self.shared.queue;
        let _alone = queue.context.queue_alone();
        uses()
            .chain([(&graph.executable, Access::Write)])
            .try_for_each(|(used, access)| used.acquire(queue, access))?;
        queue.context.call(|| graph.executable.owned::<Executable>().launch(&queue.inner))?;
        // Only now, as a replay that was refused has written nothing.
        uses().for_each(|(used, access)| used.note_queued(access));
        Ok(())
    }

    /// Refuses what a graph cannot do, before the driver would spoil the capture over it.
    pub(crate) fn outside_capture(&self, action: &str) -> Result<()> {
        let is_captured = self.shared.recording.is_some() || self.is_captured_by_its_owner()?;
        require!(!is_captured, "cannot {action} inside a capture: do it before or after the replay");
        Ok(())
    }
}
