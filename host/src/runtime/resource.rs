//! What keeps queued work safe: ordering between streams, and no freeing while work is pending.

use super::context::Context;
use super::lock;
use crate::Result;
use crate::error::require;
use cust::event::{Event, EventFlags};
use cust::stream::{StreamFlags, StreamWaitEventFlags};
use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// A driver stream. Resources hold it to learn when their work is done.
#[derive(Debug)]
pub(crate) struct Queue {
    pub(super) inner: cust::stream::Stream,
    /// Set once the stream's last handle is gone and its work is done.
    retired: AtomicBool,
    pub(super) context: Arc<Context>,
}

impl Queue {
    pub(super) fn new(context: &Arc<Context>) -> Result<Arc<Self>> {
        let inner = context.call(|| cust::stream::Stream::new(StreamFlags::DEFAULT, None))?;
        Ok(Arc::new(Self { inner, retired: AtomicBool::new(false), context: context.clone() }))
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.context.call(|| self.inner.synchronize())
    }

    pub(super) fn retire(&self) {
        // A stream that cannot be waited for has faulted, and runs nothing more.
        let _ = self.synchronize();
        self.retired.store(true, Ordering::Release);
    }

    fn is_live(&self) -> bool {
        !self.retired.load(Ordering::Acquire)
    }

    /// Holds this queue's later work until `other`'s present work is done.
    fn follow(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) || !other.is_live() {
            return Ok(());
        }
        self.context.call(|| {
            let event = Event::new(EventFlags::DISABLE_TIMING)?;
            event.record(&other.inner)?;
            self.inner.wait_event(event, StreamWaitEventFlags::DEFAULT)
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.bind();
    }
}

/// How queued work uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Something on the device that queued work may use: memory, a texture or a module.
#[derive(Debug)]
pub(crate) struct Resource {
    /// Frees the thing when dropped. It comes before `context`, which must outlive it.
    owned: Box<dyn Any + Send + Sync>,
    usage: Mutex<Usage>,
    pub(super) context: Arc<Context>,
}

#[derive(Debug, Default)]
struct Usage {
    writer: Option<Arc<Queue>>,
    /// The writer, and every queue that has read since.
    users: Vec<Arc<Queue>>,
}

impl Resource {
    pub(super) fn new(context: &Arc<Context>, owned: impl Any + Send + Sync) -> Arc<Self> {
        Arc::new(Self { owned: Box::new(owned), usage: Mutex::default(), context: context.clone() })
    }

    pub(super) fn owned<T: Any>(&self) -> &T {
        self.owned.downcast_ref().expect("a resource is asked only for the type that it was made with")
    }

    /// Orders the next work on `queue` after all earlier work that conflicts with it. One stream alone records no event.
    ///
    /// A writer must borrow the resource exclusively, so that all the earlier work is already queued.
    pub(super) fn acquire(&self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        require!(
            self.context.is(&queue.context),
            "a buffer, texture or module of one device was used on another's stream"
        );
        let usage = &mut *lock(&self.usage);
        let is_this = |other: &Arc<Queue>| Arc::ptr_eq(other, queue);
        match access {
            Access::Read if usage.users.iter().any(is_this) => return Ok(()),
            Access::Write if usage.users.len() == 1 && usage.writer.as_ref().is_some_and(is_this) => return Ok(()),
            Access::Read => {
                usage.writer.iter().try_for_each(|writer| queue.follow(writer))?;
                usage.users.retain(|user| user.is_live());
            }
            Access::Write => {
                usage.users.iter().try_for_each(|user| queue.follow(user))?;
                usage.users.clear();
                usage.writer = Some(queue.clone());
            }
        }
        usage.users.push(queue.clone());
        Ok(())
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        for user in std::mem::take(&mut *lock(&self.usage)).users.iter().filter(|user| user.is_live()) {
            // A stream that cannot be waited for has faulted, and runs nothing more.
            let _ = user.synchronize();
        }
        self.context.bind();
    }
}
