//! Marks in a stream, for waiting and for timing.

use super::context::Context;
use super::{Device, Stream, raw};
use crate::Result;
use crate::error::{require, supported};
use cust::event::{EventFlags, EventStatus};
use std::sync::Arc;
use std::time::Duration;

/// A point in a stream's work, from [`Stream::record`].
#[derive(Debug)]
pub struct Event {
    inner: cust::event::Event,
    simulated: bool,
    context: Arc<Context>,
}

impl Event {
    fn new(device: &Device, flags: EventFlags) -> Result<Self> {
        let inner = device.context().call(|| cust::event::Event::new(flags))?;
        Ok(Self { inner, simulated: device.is_simulated(), context: device.context().clone() })
    }

    /// An event that is only waited for, which costs the GPU less.
    pub(super) fn untimed(device: &Device) -> Result<Self> {
        Self::new(device, EventFlags::DISABLE_TIMING)
    }

    /// Waits until the work before it is done.
    pub fn synchronize(&self) -> Result<()> {
        self.context.call(|| self.inner.synchronize())
    }

    /// Whether the work before it is done.
    pub fn is_done(&self) -> Result<bool> {
        self.context.call(|| self.inner.query()).map(|status| status == EventStatus::Ready)
    }

    /// Waits for both, and gives the GPU's time from `start` to this event. A simulated device has no such time.
    pub fn since(&self, start: &Event) -> Result<Duration> {
        require!(self.context.is(&start.context), "the two events belong to different devices");
        supported!(!self.simulated, "a simulated device has no timings");
        start.synchronize()?;
        self.synchronize()?;
        let milliseconds = self.context.call(|| self.inner.elapsed_time_f32(&start.inner))?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.context.bind();
    }
}

impl Stream {
    /// Marks the end of the work queued so far.
    pub fn record(&self) -> Result<Event> {
        let event = Event::new(self.device(), EventFlags::DEFAULT)?;
        self.record_into(&event).map(|()| event)
    }

    /// Moves `event`, which is this device's, to the end of the work queued so far.
    pub(super) fn record_into(&self, event: &Event) -> Result<()> {
        self.outside_capture("record an event")?;
        self.enqueue([], |queue| event.inner.record(queue))
    }

    /// Holds this stream's later work until `event`. Buffers need no such call: they order their own uses.
    pub fn wait(&self, event: &Event) -> Result<()> {
        require!(self.device().context().is(&event.context), "an event of one device was used on another's stream");
        self.outside_capture("wait for an event")?;
        self.enqueue([], |queue| raw::wait_event(queue, &event.inner))
    }

    /// The GPU's time for the work that `work` queues on this stream. Run it once before, so that its module is loaded.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.record()?;
        work()?;
        self.record()?.since(&start)
    }
}
