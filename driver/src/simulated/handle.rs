//! Handles to a device's resources, and the other ways that results reach a C caller.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::code::Code;
use crate::failure::{Outcome, Refusal};

/// A number that no resource of any simulated device has had, so a stale or foreign handle is always caught.
pub(super) fn fresh_id() -> usize {
    // The lowest values name the default streams.
    static NEXT: AtomicUsize = AtomicUsize::new(16);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The live resources of one kind, which callers know by opaque pointers to `H`.
pub(super) struct Table<H, T> {
    kind: &'static str,
    items: BTreeMap<usize, T>,
    handle: std::marker::PhantomData<fn(H)>,
}

impl<H, T> Table<H, T> {
    pub(super) fn of(kind: &'static str) -> Self {
        Self { kind, items: BTreeMap::new(), handle: std::marker::PhantomData }
    }

    pub(super) fn insert(&mut self, item: T) -> *mut H {
        let id = fresh_id();
        self.items.insert(id, item);
        std::ptr::without_provenance_mut(id)
    }

    pub(super) fn get(&self, handle: *mut H) -> Outcome<&T> {
        self.items.get(&handle.addr()).ok_or_else(|| unknown(self.kind))
    }

    pub(super) fn get_mut(&mut self, handle: *mut H) -> Outcome<&mut T> {
        self.items.get_mut(&handle.addr()).ok_or_else(|| unknown(self.kind))
    }

    pub(super) fn remove(&mut self, handle: *mut H) -> Outcome<T> {
        self.items.remove(&handle.addr()).ok_or_else(|| unknown(self.kind))
    }

    pub(super) fn len(&self) -> usize {
        self.items.len()
    }
}

pub(super) fn unknown(kind: &str) -> Refusal {
    Code::INVALID_HANDLE.because(format!("the {kind} has been destroyed or belongs to another device"))
}

pub(super) fn invalid(why: impl Into<String>) -> Refusal {
    Code::INVALID_VALUE.because(why)
}

/// Refuses with `CUDA_ERROR_INVALID_VALUE` and a formatted reason unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::simulated::handle::invalid(format!($($reason)+)));
        }
    };
}
pub(super) use require;

/// Stores what `produce` gives in a caller's out-parameter. It does not run if that is null.
///
/// # Safety
/// `place` is null or writable.
pub(super) unsafe fn give<T>(place: *mut T, produce: impl FnOnce() -> Outcome<T>) -> Outcome {
    require!(!place.is_null(), "the pointer for the result is null");
    // SAFETY: `place` is not null, so it is writable.
    produce().map(|value| unsafe { place.write(value) })
}

/// Reads a structure that a caller passes by pointer.
///
/// # Safety
/// `pointer` is null or readable.
pub(super) unsafe fn take<T: Copy>(pointer: *const T) -> Outcome<T> {
    // SAFETY: as the caller promises.
    unsafe { pointer.as_ref() }.copied().ok_or_else(|| invalid("a pointer to an argument is null"))
}

/// Writes as much of `text` as fits before a terminating zero, and returns how much that was.
///
/// # Safety
/// `buffer` is null or has room for `capacity` bytes.
pub(super) unsafe fn give_text(buffer: *mut c_char, capacity: usize, text: &str) -> usize {
    if buffer.is_null() || capacity == 0 {
        return 0;
    }
    let length = text.floor_char_boundary(capacity - 1);
    // SAFETY: `length` is less than `capacity`.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), length);
        buffer.add(length).write(0);
    }
    length
}
