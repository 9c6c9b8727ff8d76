use core::sync::atomic::{AtomicU32, Ordering::*, compiler_fence};

use cuda_std::{
    atomic::{AtomicF32, AtomicF64, SystemAtomicF32, intrinsics::*, mid::*},
    thread,
};
use warpsmith_device::{Output, kernel};

#[kernel]
pub unsafe fn ordered_add(counter: *mut u32) {
    compiler_fence(SeqCst);
    // SAFETY: the counter is only ever used atomically.
    unsafe { AtomicU32::from_ptr(counter) }.fetch_add(1, AcqRel);
}

#[kernel]
pub unsafe fn relaxed_add(counter: *mut u32) {
    // SAFETY: the counter is only ever used atomically.
    unsafe { AtomicU32::from_ptr(counter) }.fetch_add(1, Relaxed);
}

#[kernel]
pub unsafe fn float_adds(single: *mut f32, double: *mut f64) {
    // SAFETY: an atomic float has the layout of its float.
    let (single, double) = unsafe { (&*single.cast::<AtomicF32>(), &*double.cast::<AtomicF64>()) };
    single.fetch_add(1.5, Relaxed);
    double.fetch_sub(0.25, AcqRel);
}

#[kernel]
pub unsafe fn system_add(total: *mut f32) {
    // SAFETY: an atomic float has the layout of its float.
    unsafe { &*total.cast::<SystemAtomicF32>() }.fetch_add(1.0, Relaxed);
}

#[kernel]
pub unsafe fn integer_operations(cells: Output<i64>) {
    let (me, cell) = (i64::from(thread::thread_idx_x()), |index| cells.as_ptr().wrapping_add(index));
    // SAFETY: the launch gives eleven cells, which are only ever used atomically.
    unsafe {
        atomic_fetch_add_i64_device(cell(0), SeqCst, me);
        atomic_fetch_sub_i64_device(cell(1), Release, me);
        atomic_fetch_min_i64_device(cell(2), Acquire, -me);
        atomic_fetch_max_i64_device(cell(3), Relaxed, me);
        atomic_fetch_and_i64_device(cell(4), Relaxed, !(1 << me));
        atomic_fetch_or_i64_device(cell(5), Relaxed, 1 << (me + 8));
        atomic_fetch_xor_i64_device(cell(6), Relaxed, 1 << me);
        atomic_fetch_exch_i64_device(cell(7), Relaxed, -9);
        atomic_fetch_inc_relaxed_i64_device(cell(8));
        atomic_fetch_dec_relaxed_i64_device(cell(9));
        atomic_fetch_cas_relaxed_i64_device(cell(10), 5, 77);
    }
}
