use core::cell::Cell;

use cuda_std::thread;
use warpsmith_device::{Output, kernel, unroll};

use crate::attribute::Aligned;

/// Has no `#[inline]`, two callers, and loops that must be unrolled for `sums` to stay in registers.
fn accumulate(sums: &mut [[f32; 8]; 8], left: &[[f32; 8]; 4], right: &[[f32; 8]; 4]) {
    for (left, right) in left.iter().zip(right) {
        for (row, a) in sums.iter_mut().zip(left) {
            row.iter_mut().zip(right).for_each(|(sum, b)| *sum += a * b);
        }
    }
}

#[kernel]
pub unsafe fn outer_products(tiles: &[[[[f32; 8]; 4]; 2]], output: *mut [[f32; 8]; 8]) {
    let mut sums = [[0.0; 8]; 8];
    for [left, right] in tiles {
        accumulate(&mut sums, left, right);
        thread::sync_threads();
        accumulate(&mut sums, right, left);
    }
    // SAFETY: the launch has one thread, and room for its result.
    unsafe { *output = sums };
}

#[kernel]
pub unsafe fn copy_later(from: *const Aligned, to: *mut Aligned) {
    // SAFETY: the launch has one thread, and one element on each side.
    unsafe {
        let held = *from;
        thread::sync_threads();
        *to = held;
    }
}

#[kernel(TIMES in [1, 4])]
pub fn fill_unrolled<const TIMES: u32>(output: Output<u32>) {
    (0..output.len()).for_each(|index| {
        unroll(TIMES);
        output.set(index, (index * index) as u32);
    });
}

/// The optimiser would unroll both loops by itself.
#[kernel]
pub unsafe fn inner_loop_rolled(output: *mut u32) {
    for row in 0..3 {
        unroll(0);
        for column in 0..5 {
            unroll(1);
            // SAFETY: the launch gives 15 elements.
            unsafe { output.add(row * 5 + column).write_volatile(row as u32) };
        }
    }
}

#[kernel(arch = "sm_90a")]
pub fn checked_beside_wgmma(output: Output<u32>, divisor: u32) {
    #[cfg(target_os = "cuda")]
    // SAFETY: the launch is one whole warpgroup.
    unsafe {
        core::arch::asm!("wgmma.fence.sync.aligned;");
    }
    output.set(thread::index_1d() as usize, 100 / divisor);
}

#[kernel]
pub unsafe fn arrays_by_value(from: *const [f32; 8], to: *mut [[f32; 8]; 4]) {
    // SAFETY: the launch has one thread, and one element on each side.
    let (values, rows) = unsafe { (*from, &mut *to) };
    for (row, factor) in rows.iter_mut().zip([values[0], values[1], 3.0, 4.0]) {
        for (column, value) in values.into_iter().enumerate() {
            row[column] = value * factor;
        }
        thread::sync_threads();
    }
    let mut total = 0.0;
    for value in values {
        total = total * 0.5 + value;
    }
    rows[0][0] += total;
}

/// Appends a digit to a number when it is dropped.
struct Logged<'a>(&'a Cell<u64>, u64);

impl Drop for Logged<'_> {
    fn drop(&mut self) {
        self.0.set(10 * self.0.get() + self.1);
    }
}

/// The toolchain gives `from_fn` a body of its own.
#[kernel]
pub fn order_of_drops(first: u64, output: Output<u64>) {
    let log = Cell::new(0);
    let held = Logged(&log, 9);
    drop(core::array::from_fn::<_, 3, _>(move |place| {
        let whole = &held;
        Logged(whole.0, first + place as u64)
    }));
    output.set(0, log.get());
}
