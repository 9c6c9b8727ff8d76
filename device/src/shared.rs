//! Shared memory: on-chip arrays that the threads of one block use together.

use crate::{atomic::Atomic, pack};
use bytemuck::Pod;
use cuda_std::gpu_only;

/// Declares a [`Shared`] array: `shared![T; N]`, where both may be generic.
///
/// Each place that names it gets one array for each block, aligned for packs. It starts with no values.
#[macro_export]
macro_rules! shared {
    ($type:ty; $len:expr) => {{
        static SITE: u8 = 0;
        let (size, align) =
            (const { ::core::mem::size_of::<$type>() * $len }, const { $crate::Shared::<$type>::ALIGN });
        #[allow(unused_unsafe)]
        // SAFETY: the back end reserves `size` bytes of shared memory for this site.
        let start = unsafe { $crate::__warpsmith_shared(&raw const SITE, size, align) };
        let len = const { $len };
        #[allow(unused_unsafe)]
        // SAFETY: as above.
        unsafe {
            $crate::Shared::<$type>::from_raw_parts(start.cast(), len)
        }
    }};
}

#[cfg(target_os = "cuda")]
unsafe extern "C" {
    /// The back end turns each distinct call into an array in shared memory.
    #[doc(hidden)]
    pub fn __warpsmith_shared(site: *const u8, size: usize, align: usize) -> *mut u8;
    /// The same, for an array that a safe kernel may reach.
    fn __warpsmith_guarded(site: *const u8, size: usize, align: usize) -> *mut u8;
}

#[cfg(not(target_os = "cuda"))]
use __warpsmith_shared as __warpsmith_guarded;

/// [`shared!`](crate::shared!) for an array that this crate keeps free of races, whatever a kernel does.
macro_rules! guarded {
    ($type:ty; $len:expr) => {{
        static SITE: u8 = 0;
        $crate::Shared::<$type>::guarded(&SITE, const { $len })
    }};
}
pub(crate) use guarded;

#[cfg(not(target_os = "cuda"))]
#[doc(hidden)]
pub unsafe fn __warpsmith_shared(_site: *const u8, _size: usize, _align: usize) -> *mut u8 {
    panic!("shared memory exists only on the GPU")
}

/// An array in shared memory, from [`shared!`](crate::shared!) or [`Shared::dynamic`].
///
/// Put a [`block::sync`](crate::block::sync) between one thread's write and another's read. The simulator reports a
/// missing one as a race.
#[derive(Debug)]
pub struct Shared<T> {
    start: *mut T,
    len: usize,
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Shared<T> {}

impl<T: Pod> Shared<T> {
    #[doc(hidden)]
    pub const ALIGN: usize = if align_of::<T>() > pack::BYTES { align_of::<T>() } else { pack::BYTES };

    /// Views `len` elements from `start`.
    ///
    /// # Safety
    /// They must be aligned, and in this block's shared memory.
    #[inline(always)]
    pub unsafe fn from_raw_parts(start: *mut T, len: usize) -> Self {
        Self { start, len }
    }

    #[inline(always)]
    pub(crate) fn guarded(site: &'static u8, len: usize) -> Self {
        // SAFETY: the back end reserves so many bytes of shared memory for this site.
        Self { start: unsafe { __warpsmith_guarded(site, size_of::<T>() * len, Self::ALIGN) }.cast(), len }
    }

    /// All the shared memory that the launch asked for. Every call views the same bytes.
    #[inline(always)]
    pub fn dynamic() -> Self {
        const { assert!(align_of::<T>() <= pack::BYTES, "dynamic shared memory is aligned to 16 bytes") };
        Self { start: cuda_std::shared::dynamic_shared_mem(), len: dynamic_bytes() as usize / size_of::<T>() }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        self.start
    }

    #[inline(always)]
    #[track_caller]
    fn element(self, index: usize) -> *mut T {
        assert!(index < self.len, "index out of bounds of a shared array");
        self.start.wrapping_add(index)
    }

    /// Reads one element. Panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        // SAFETY: `element` checks the bounds, and any bits are a `Pod` value.
        unsafe { *self.element(index) }
    }

    /// Writes one element. Panics if `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        // SAFETY: `element` checks the bounds.
        unsafe { *self.element(index) = value }
    }

    /// Reads one element with no bounds check.
    ///
    /// # Safety
    /// `index` must be less than the length.
    #[inline(always)]
    pub unsafe fn get_unchecked(self, index: usize) -> T {
        // SAFETY: the caller keeps the index in bounds.
        unsafe { *self.start.add(index) }
    }

    /// Writes one element with no bounds check.
    ///
    /// # Safety
    /// `index` must be less than the length.
    #[inline(always)]
    pub unsafe fn set_unchecked(self, index: usize, value: T) {
        // SAFETY: the caller keeps the index in bounds.
        unsafe { *self.start.add(index) = value }
    }

    /// Reads `N` neighbours from `index` in one access.
    ///
    /// # Safety
    /// As for [`pack::load`], and they must be in bounds.
    #[inline(always)]
    pub unsafe fn get_pack<const N: usize>(self, index: usize) -> [T; N] {
        // SAFETY: the caller vouches for the bounds and the alignment.
        unsafe { pack::load(self.start.add(index)) }
    }

    /// Writes `N` neighbours from `index` in one access.
    ///
    /// # Safety
    /// As for [`pack::store`], and they must be in bounds.
    #[inline(always)]
    pub unsafe fn set_pack<const N: usize>(self, index: usize, values: [T; N]) {
        // SAFETY: the caller vouches for the bounds and the alignment.
        unsafe { pack::store(self.start.add(index), values) }
    }
}

impl<T: Atomic> Shared<T> {
    /// Adds to one element, safely against every other thread of the block, and returns its old value.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_add(self, index: usize, value: T) -> T {
        // SAFETY: `element` checks the bounds, and this is shared memory.
        unsafe { T::add_shared(self.element(index), value) }
    }
}

#[gpu_only]
#[inline(always)]
fn dynamic_bytes() -> u32 {
    let bytes;
    // SAFETY: it reads a special register.
    unsafe { core::arch::asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) bytes, options(pure, nomem, nostack)) };
    bytes
}

/// The 32-bit address within shared memory of `pointer`, which PTX's `.shared` instructions take.
#[gpu_only]
#[inline(always)]
pub(crate) fn address<T>(pointer: *const T) -> u32 {
    let address: u64;
    // SAFETY: it converts an address and reads no memory.
    unsafe {
        core::arch::asm!("cvta.to.shared.u64 {}, {};", out(reg64) address, in(reg64) pointer.expose_provenance(),
            options(pure, nomem, nostack));
    }
    address as u32
}
