//! What keeps queued work safe: ordering between streams, and no freeing while work is pending.

use super::context::Context;
use super::{lock, raw};
use crate::Result;
use crate::error::require;
use cust::error::CudaResult;
use cust::event::{Event, EventFlags};
use cust::stream::{StreamFlags, StreamWaitEventFlags};
use smallvec::{SmallVec, smallvec};
use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

/// A driver stream. Resources hold it to learn when their work is done.
#[derive(Debug)]
pub(crate) struct Queue {
    pub(super) inner: ManuallyDrop<cust::stream::Stream>,
    pub(super) is_borrowed: bool,
    /// Cleared once the stream's last handle is gone and its work is done. No call is made on it after that.
    live: RwLock<bool>,
    pub(super) context: Arc<Context>,
}

impl Queue {
    pub(super) fn new(context: &Arc<Context>) -> Result<Arc<Self>> {
        let inner = context.call(|| cust::stream::Stream::new(StreamFlags::DEFAULT, None))?;
        Ok(Self::around(context, ManuallyDrop::new(inner), false))
    }

    /// A queue that is not ordered against the default stream, so other code's use of that cannot spoil a capture.
    pub(super) fn for_capture(context: &Arc<Context>) -> Result<Arc<Self>> {
        Ok(Self::around(context, context.call(raw::non_blocking_stream)?, false))
    }

    /// # Safety
    /// `stream` must be the context's, and stay alive until the queue is retired.
    pub(super) unsafe fn borrowing(context: &Arc<Context>, stream: cust::sys::CUstream) -> Arc<Self> {
        // SAFETY: as the caller promises.
        Self::around(context, unsafe { raw::wrap_stream(stream) }, true)
    }

    fn around(context: &Arc<Context>, inner: ManuallyDrop<cust::stream::Stream>, is_borrowed: bool) -> Arc<Self> {
        Arc::new(Self { inner, is_borrowed, live: RwLock::new(true), context: context.clone() })
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.if_live(|| self.inner.synchronize())
    }

    pub(super) fn retire(&self) {
        // A stream that cannot be waited for has faulted, and runs nothing more.
        let _ = self.synchronize();
        *self.live.write().unwrap_or_else(PoisonError::into_inner) = false;
    }

    pub(super) fn is_live(&self) -> bool {
        *self.live.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn if_live(&self, calls: impl FnOnce() -> CudaResult<()>) -> Result<()> {
        let live = self.live.read().unwrap_or_else(PoisonError::into_inner);
        if *live { self.context.call(calls) } else { Ok(()) }
    }

    /// Holds this queue's later work until `other`'s present work is done.
    fn follow(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) {
            return Ok(());
        }
        other.if_live(|| {
            let event = Event::new(EventFlags::DISABLE_TIMING)?;
            event.record(&other.inner)?;
            self.inner.wait_event(event, StreamWaitEventFlags::DEFAULT)
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if !self.is_borrowed {
            self.context.bind();
            // SAFETY: the stream is ours, and is not used again.
            unsafe { ManuallyDrop::drop(&mut self.inner) };
        }
    }
}

/// How queued work uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Something on the device that queued work may use: memory, a texture or a module.
#[derive(Debug)]
pub(crate) struct Resource {
    /// Frees the thing when dropped. It comes before `context`, which must outlive it.
    pub(super) owned: Box<dyn Any + Send + Sync>,
    /// The queue in whose order the owner reuses the thing. Then a drop need not wait.
    home: Option<Arc<Queue>>,
    usage: Mutex<Usage>,
    /// [`BLANK`], [`CAPTURED`], [`WRITTEN`] or [`UNTRACKED`]. Borrows and the context's lock order its changes.
    contents: AtomicU8,
    holder: Mutex<()>,
    pub(super) context: Arc<Context>,
}

/// New memory, whose contents are unspecified.
const BLANK: u8 = 0;
/// Still blank, though it may pass for written: a capture has recorded a write, which no replay has run.
const CAPTURED: u8 = 1;
const WRITTEN: u8 = 2;
/// It stands for memory whose owner orders all the work on it.
const UNTRACKED: u8 = 3;

#[derive(Debug, Default)]
struct Usage {
    writer: Option<Arc<Queue>>,
    /// The writer, and every queue that has read since.
    users: SmallVec<[Arc<Queue>; 1]>,
}

impl Resource {
    pub(super) fn new(context: &Arc<Context>, owned: impl Any + Send + Sync) -> Arc<Self> {
        Arc::new(Self::boxed(context, Box::new(owned)))
    }

    fn boxed(context: &Arc<Context>, owned: Box<dyn Any + Send + Sync>) -> Self {
        let (usage, holder) = Default::default();
        Self { owned, home: None, usage, contents: WRITTEN.into(), holder, context: context.clone() }
    }

    /// Memory that `home` may be writing, and that `owned` frees in that queue's order.
    pub(super) fn at_home(home: &Arc<Queue>, owned: Box<dyn Any + Send + Sync>) -> Arc<Self> {
        let mut resource = Self::boxed(&home.context, owned);
        resource.home = Some(home.clone());
        resource.usage = Mutex::new(Usage { writer: Some(home.clone()), users: smallvec![home.clone()] });
        Arc::new(resource)
    }

    /// Memory that nothing has written yet.
    pub(super) fn blank(context: &Arc<Context>, owned: impl Any + Send + Sync) -> Arc<Self> {
        let resource = Self::new(context, owned);
        resource.contents.store(BLANK, Relaxed);
        resource
    }

    pub(super) fn untracked(context: &Arc<Context>) -> Arc<Self> {
        let resource = Self::new(context, ());
        resource.contents.store(UNTRACKED, Relaxed);
        resource
    }

    /// Stands for memory on which only the order of `home` keeps the work apart, so that no other queue may use it.
    pub(super) fn confined(home: &Arc<Queue>) -> Arc<Self> {
        let resource = Self::at_home(home, Box::new(()));
        resource.contents.store(UNTRACKED, Relaxed);
        resource
    }

    /// Makes it stand for so many bytes that nothing has written yet.
    pub(super) fn renew(&self, bytes: usize) {
        self.contents.store(if bytes == 0 { WRITTEN } else { BLANK }, Relaxed);
    }

    pub(super) fn note_captured(&self, access: Access) {
        if access == Access::Write {
            let _ = self.contents.compare_exchange(BLANK, CAPTURED, Relaxed, Relaxed);
        }
    }

    pub(super) fn note_queued(&self, access: Access) {
        if access == Access::Write && self.contents.load(Relaxed) < WRITTEN {
            self.contents.store(WRITTEN, Relaxed);
        }
    }

    pub(super) fn owned<T: Any>(&self) -> &T {
        self.owned.downcast_ref().expect("a resource is asked only for the type that it was made with")
    }

    /// Keeps out every other writer that cannot borrow the resource: a module's statics and graphs have only this.
    pub(super) fn hold(&self) -> MutexGuard<'_, ()> {
        lock(&self.holder)
    }

    pub(super) fn check_device(&self, queue: &Queue) -> Result<()> {
        let is_same = self.context.is(&queue.context);
        require!(is_same, "a buffer, texture or module of one device was used on another's stream");
        let has_strayed = |home: &Arc<Queue>| !std::ptr::eq(&**home, queue) && self.contents.load(Relaxed) == UNTRACKED;
        require!(
            !self.home.as_ref().is_some_and(has_strayed),
            "a framework's array can be used only on the stream that came with it: copy it for another, or for a capture"
        );
        Ok(())
    }

    /// Orders the next work on `queue` after all earlier work that conflicts with it. One stream alone records no event.
    ///
    /// A writer must borrow the resource exclusively or queue alone, so that all the earlier work is already queued.
    pub(super) fn acquire(&self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        self.check_device(queue)?;
        if self.contents.load(Relaxed) == UNTRACKED {
            return Ok(());
        }
        require!(
            access == Access::Write || self.contents.load(Relaxed) != CAPTURED,
            "cannot read a buffer, texture or scene that was filled only inside a capture, where nothing runs: replay \
             that graph first, or fill it outside the capture"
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
        for user in &self.usage.get_mut().unwrap_or_else(PoisonError::into_inner).users {
            let is_ordered = |home: &Arc<Queue>| Arc::ptr_eq(home, user) || home.is_live() && home.follow(user).is_ok();
            if !self.home.as_ref().is_some_and(is_ordered) {
                // A stream that cannot be waited for has faulted, and runs nothing more.
                let _ = user.synchronize();
            }
        }
        if self.home.is_none() {
            self.context.bind();
        }
    }
}
