//! Streams, and the choice of launch shapes that travels with them.

use super::context::Context;
use super::graph::Recording;
use super::guest::Allocator;
use super::resource::{Access, Queue, Resource};
use super::scratch::Scratch;
use super::{Device, LaunchRecord, lock};
use crate::Result;
use crate::config::Policy;
use cust::error::CudaResult;
use std::sync::{Arc, Mutex};

/// A queue of copies and kernels that run in order, while the host goes on.
///
/// Work on different streams may overlap. Where two streams use one buffer, the later use waits for the earlier by
/// itself. Clones feed the same queue, and dropping the last one waits for its work.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(super) shared: Arc<Owner>,
    pub(crate) policy: Policy,
    pub(super) trace: Option<Arc<Mutex<Vec<LaunchRecord>>>>,
    pub(super) allocator: Option<Allocator>,
}

#[derive(Debug)]
pub(super) struct Owner {
    pub(super) queue: Arc<Queue>,
    pub(super) scratch: Scratch,
    pub(super) recording: Option<Recording>,
    device: Device,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.queue.retire();
    }
}

impl Stream {
    pub(super) fn new(device: &Device) -> Result<Self> {
        Ok(Self::on(device, Queue::new(device.context())?))
    }

    pub(super) fn on(device: &Device, queue: Arc<Queue>) -> Self {
        let owner = Owner { queue, scratch: Scratch::default(), recording: None, device: device.clone() };
        Self { shared: Arc::new(owner), policy: Policy::Default, trace: None, allocator: None }
    }

    /// A new queue on the same device, whose ops choose and trace their launches as this one's do.
    pub(crate) fn sibling(&self) -> Result<Self> {
        Ok(Self { shared: self.device().stream()?.shared, allocator: None, ..self.clone() })
    }

    /// A sibling whose work goes into `recording`.
    pub(super) fn recording(&self, recording: Recording) -> Result<Self> {
        let (queue, device) = (Queue::for_capture(self.device().context())?, self.device().clone());
        let owner = Owner { queue, scratch: Scratch::for_capture(self)?, recording: Some(recording), device };
        Ok(Self { shared: Arc::new(owner), allocator: None, ..self.clone() })
    }

    /// The device that runs the work.
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// Waits until all the queued work is done. A kernel's fault shows here.
    pub fn synchronize(&self) -> Result<()> {
        self.outside_capture("wait for the stream")?;
        self.shared.queue.synchronize()
    }

    /// Runs `work`, and lists the kernels that it launched through the stream that it is given.
    pub fn trace(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Vec<LaunchRecord>> {
        let records = Arc::new(Mutex::default());
        work(&Self { trace: Some(Arc::clone(&records)), ..self.clone() })?;
        Ok(std::mem::take(&mut lock(&records)))
    }

    /// Queues work, after whatever other streams have queued that conflicts with its `uses`.
    pub(super) fn enqueue<'a, T>(
        &self,
        uses: impl IntoIterator<Item = (&'a Arc<Resource>, Access)>,
        work: impl FnOnce(&cust::stream::Stream) -> CudaResult<T>,
    ) -> Result<T> {
        self.enqueue_under(Context::queue_among_others, uses, work)
    }

    /// The same, for work that writes a module's static: no borrow keeps out other threads' launches.
    pub(super) fn enqueue_alone<'a, T>(
        &self,
        uses: impl IntoIterator<Item = (&'a Arc<Resource>, Access)>,
        work: impl FnOnce(&cust::stream::Stream) -> CudaResult<T>,
    ) -> Result<T> {
        self.enqueue_under(Context::queue_alone, uses, work)
    }

    fn enqueue_under<'a, 's, Guard, T>(
        &'s self,
        take_turn: impl FnOnce(&'s Context) -> Guard,
        uses: impl IntoIterator<Item = (&'a Arc<Resource>, Access)>,
        work: impl FnOnce(&cust::stream::Stream) -> CudaResult<T>,
    ) -> Result<T> {
        let queue = &self.shared.queue;
        if let Some(recording) = &self.shared.recording {
            return recording.add(queue, uses, work);
        }
        let _queueing = take_turn(&queue.context);
        for (resource, access) in uses {
            resource.acquire(queue, access)?;
            resource.note_queued(access);
        }
        queue.context.call(|| work(&queue.inner))
    }
}
