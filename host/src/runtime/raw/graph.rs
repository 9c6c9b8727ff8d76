//! Stream capture and executable graphs.

use super::check;
use cust::error::CudaResult;
use cust::stream::Stream;
use cust::sys::{CUgraph, CUgraphExec};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use warpsmith_driver::api;

/// The mode that lets this thread and others allocate memory and load modules meanwhile.
pub(super) const CAPTURE_RELAXED: u32 = 2;

/// A stream in capture. Dropping it throws the captured work away.
pub(in crate::runtime) struct Capture<'a>(&'a Stream);

impl<'a> Capture<'a> {
    pub(in crate::runtime) fn begin(stream: &'a Stream) -> CudaResult<Self> {
        // SAFETY: the stream is alive.
        check(unsafe { api::cuStreamBeginCapture_v2(stream.as_inner(), CAPTURE_RELAXED) }).map(|()| Self(stream))
    }

    pub(in crate::runtime) fn finish(self) -> CudaResult<Template> {
        ManuallyDrop::new(self).end()
    }

    fn end(&self) -> CudaResult<Template> {
        let mut graph = null_mut();
        // SAFETY: the stream is alive, and the result is writable.
        check(unsafe { api::cuStreamEndCapture(self.0.as_inner(), &mut graph) }).map(|()| Template(graph))
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// A graph as captured, before it is made ready to launch.
pub(in crate::runtime) struct Template(CUgraph);

impl Template {
    pub(in crate::runtime) fn instantiate(&self) -> CudaResult<Executable> {
        let mut executable = null_mut();
        // SAFETY: the graph is alive, and the result is writable.
        check(unsafe { api::cuGraphInstantiateWithFlags(&mut executable, self.0, 0) }).map(|()| Executable(executable))
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { api::cuGraphDestroy(self.0) };
    }
}

pub(in crate::runtime) struct Executable(CUgraphExec);

// SAFETY: the driver lets any thread use the handle, one at a time, and replays take turns.
unsafe impl Send for Executable {}
// SAFETY: as above.
unsafe impl Sync for Executable {}

impl Executable {
    /// Everything that the graph uses must be alive, and acquired for `stream`.
    pub(in crate::runtime) fn launch(&self, stream: &Stream) -> CudaResult<()> {
        // SAFETY: both handles are alive.
        check(unsafe { api::cuGraphLaunch(self.0, stream.as_inner()) })
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { api::cuGraphExecDestroy(self.0) };
    }
}
