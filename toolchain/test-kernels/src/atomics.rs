use core::sync::atomic::{AtomicU8, AtomicU32, Ordering::*, compiler_fence};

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

/// Every kind of update, on each width. `pick` hides from the compiler where an atomic lies, or does not.
macro_rules! updates {
    ($x:expr, $pick:expr, $($atomic:ident)*) => {[$({
        let (x, atomic) = ($x as _, core::sync::atomic::$atomic::new(5));
        let it = $pick(&atomic);
        let olds = [
            it.fetch_add(x, Relaxed), it.fetch_sub(2, SeqCst), it.fetch_or(64, Relaxed), it.fetch_xor(x, AcqRel),
            it.fetch_nand(x, Relaxed), it.fetch_and(!1, Relaxed), it.fetch_max(x, Relaxed), it.fetch_min(9, Relaxed),
            it.swap(x, Relaxed), it.compare_exchange(1, 2, SeqCst, Relaxed).unwrap_or(77),
            it.compare_exchange(x, 3, Acquire, Relaxed).unwrap_or(77), it.load(Acquire),
        ];
        it.store(olds.iter().fold(0, |all, &old| old ^ all.rotate_left(3)), Release);
        it.load(Relaxed) as u64
    }),*]};
}

#[inline(always)]
pub fn update_locals(x: u64) -> [[u64; 5]; 2] {
    [
        updates!(x, core::convert::identity, AtomicU8 AtomicI16 AtomicU32 AtomicI32 AtomicU64),
        updates!(x, core::hint::black_box, AtomicU8 AtomicI16 AtomicU32 AtomicI32 AtomicU64),
    ]
}

#[kernel(local_memory)]
pub fn local_integers(x: u64, output: Output<[[u64; 5]; 2]>) {
    output.set(0, update_locals(x));
}

/// Odd threads add to `shared`, and even ones to a total of their own, with the same instruction.
#[kernel(local_memory)]
pub unsafe fn local_or_global(shared: *mut f32, output: Output<f32>) {
    let (me, own) = (thread::thread_idx_x() as usize, AtomicF32::new(0.5));
    // SAFETY: an atomic float has the layout of its float.
    let total = if me % 2 == 1 { unsafe { &*shared.cast::<AtomicF32>() } } else { &own };
    total.fetch_add(me as f32, Relaxed);
    output.set(me, own.load(Acquire));
}

#[kernel(local_memory)]
pub fn lone_local_byte(output: Output<u8>) {
    #[inline(never)]
    fn bump(byte: &AtomicU8) -> u8 {
        byte.fetch_add(3, Relaxed) + byte.load(Relaxed)
    }
    output.set(0, bump(&AtomicU8::new(4)));
}

/// Each thread counts in one of five bytes of shared memory, and in one of five in `bytes`.
#[kernel]
pub unsafe fn count_in_bytes(bytes: *mut u8) {
    let (tile, me) = (cuda_std::shared_array![u8; 5], thread::thread_idx_x() as usize);
    // SAFETY: both have five bytes, which are used atomically but for the zeroing, and a barrier follows that.
    unsafe {
        if me < 5 {
            tile.add(me).write(0);
        }
        thread::sync_threads();
        let [near, far] = [tile, bytes].map(|start| AtomicU8::from_ptr(start.add(me % 5)));
        near.fetch_add(1, Relaxed);
        far.fetch_or(0x80, Relaxed);
        thread::sync_threads();
        far.fetch_add(near.load(Relaxed), Relaxed);
    }
}
