//! The host memory behind device memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

/// The widest single access, and so the alignment that host memory needs.
const ALIGN: usize = 16;

/// Zeroed bytes that the threads of a launch read and write through raw pointers.
#[derive(Debug)]
pub(crate) struct Bytes {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: `Bytes` owns its memory, and hands out only raw pointers through a shared reference.
unsafe impl Send for Bytes {}
// SAFETY: as above.
unsafe impl Sync for Bytes {}

impl Bytes {
    /// Returns `None` if the host has no room. Pages cost nothing until they are touched.
    pub fn zeroed(len: usize) -> Option<Self> {
        if len == 0 {
            return Some(Self::default());
        }
        let layout = Self::layout(len)?;
        // SAFETY: the layout's size is not zero.
        NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).map(|start| Self { start, len })
    }

    /// Makes it at least `len` bytes long. If it has to grow, the contents become zeros.
    pub fn reserve(&mut self, len: usize) {
        if self.len < len {
            *self = Self::zeroed(len).expect("the host has room for the simulator's own working memory");
        }
    }

    /// Asks for fewer page faults, which cost more than all else in memory that is touched once. The first pages stay
    /// small, for uses that get no further.
    fn prefer_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        {
            unsafe extern "C" {
                fn madvise(start: *mut std::ffi::c_void, len: usize, advice: i32) -> i32;
            }
            const MADV_HUGEPAGE: i32 = 14;
            let skipped = (self.as_ptr().addr() + (64 << 10)).next_multiple_of(2 << 20) - self.as_ptr().addr();
            if let Some(len) = self.len.checked_sub(skipped) {
                // SAFETY: the range is owned, and the advice changes none of its bytes. A refusal costs only time.
                unsafe { madvise(self.as_ptr().add(skipped).cast(), len, MADV_HUGEPAGE) };
            }
        }
    }

    /// Padded, as an atomic on the last byte reaches the whole word.
    fn layout(len: usize) -> Option<Layout> {
        Layout::from_size_align(len, ALIGN).ok().filter(|_| len > 0).map(|layout| layout.pad_to_align())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Reads up to four bytes as a little-endian number, even while a launch is running.
    #[inline(always)]
    pub fn peek(&self, offset: usize, count: usize) -> u32 {
        assert!(offset + count <= self.len);
        // SAFETY: the bytes are in bounds.
        (offset..offset + count)
            .rfold(0, |value, at| value << 8 | u32::from(unsafe { self.as_ptr().add(at).read_volatile() }))
    }

    /// Not for use while a launch may be writing. Launches borrow the device mutably, which keeps the host out.
    pub fn as_slice(&self) -> &[u8] {
        // SAFETY: the memory is owned, initialised and `len` bytes long.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.len) }
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: as in `as_slice`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.len) }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Self { start: NonNull::dangling(), len: 0 }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Some(layout) = Self::layout(self.len) {
            // SAFETY: `zeroed` allocated this pointer with this layout.
            unsafe { alloc::dealloc(self.as_ptr(), layout) }
        }
    }
}

/// Zeroed cells that host threads share, allocated on first use.
#[derive(Debug, Default)]
pub(crate) struct LazyCells(OnceLock<Bytes>);

impl LazyCells {
    /// As many as the first call asked for, or none if the host had no room.
    #[inline(always)]
    pub fn get(&self, count: usize) -> &[AtomicU64] {
        let bytes =
            self.0.get_or_init(|| Bytes::zeroed(8 * count).inspect(Bytes::prefer_huge_pages).unwrap_or_default());
        if bytes.len == 0 {
            return &[];
        }
        // SAFETY: the memory is owned, initialised and aligned, and is reached only as these atomics.
        unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len / 8) }
    }
}

/// The value of a shadow byte whose data byte has been written. Unwritten bytes have zero.
pub(crate) const WRITTEN: u8 = 0xff;

/// Bytes, with a shadow that says which of them have been written.
#[derive(Debug)]
pub(crate) struct Storage {
    pub data: Bytes,
    /// One byte for each data byte, so that threads never share one. `None` once all are known to be written.
    pub shadow: Option<Bytes>,
}

impl Storage {
    pub fn unwritten(len: usize) -> Option<Self> {
        Some(Self { data: Bytes::zeroed(len)?, shadow: Some(Bytes::zeroed(len)?) })
    }

    pub fn mark_written(&mut self, range: std::ops::Range<usize>) {
        if range.len() == self.data.len() {
            self.shadow = None;
        } else if let Some(shadow) = &mut self.shadow {
            shadow.as_mut_slice()[range].fill(WRITTEN);
        }
    }
}
