//! Element-wise arithmetic on vectors.
//!
//! The textbook kernels give each element a thread. The tuned ones move 16 bytes in each access, which is the
//! difference between most of the memory's bandwidth and all of it.

use warpsmith_device::{Element, Output, grid, kernel, skeleton};

/// `sum = a + b`, an element at a time.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn add_textbook<T: Element>(a: &[T], b: &[T], sum: Output<T>) {
    for i in grid::indices(sum.len().min(a.len()).min(b.len())) {
        sum.set(i, a[i].plus(b[i]));
    }
}

/// `sum = a + b`, `ITEMS` packs at a time.
#[kernel(T in [f32, f64, i32, u32, i64], ITEMS in [1, 2, 4])]
pub fn add<T: Element, const ITEMS: usize>(a: &[T], b: &[T], sum: Output<T>) {
    skeleton::map::<ITEMS, _, _>((a, b), sum, |(a, b)| a.plus(b));
}

/// `product = a · b`, an element at a time.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn mul_textbook<T: Element>(a: &[T], b: &[T], product: Output<T>) {
    for i in grid::indices(product.len().min(a.len()).min(b.len())) {
        product.set(i, a[i].times(b[i]));
    }
}

/// `product = a · b`, `ITEMS` packs at a time.
#[kernel(T in [f32, f64, i32, u32, i64], ITEMS in [1, 2, 4])]
pub fn mul<T: Element, const ITEMS: usize>(a: &[T], b: &[T], product: Output<T>) {
    skeleton::map::<ITEMS, _, _>((a, b), product, |(a, b)| a.times(b));
}

/// `y = alpha · x + y`, an element at a time.
#[kernel(T in [f32, f64, i32, u32, i64])]
pub fn axpy_textbook<T: Element>(alpha: T, x: &[T], y: Output<T>) {
    for i in grid::indices(y.len().min(x.len())) {
        y.set(i, alpha.times_plus(x[i], y.get(i)));
    }
}

/// `y = alpha · x + y`, `ITEMS` packs at a time.
#[kernel(T in [f32, f64, i32, u32, i64], ITEMS in [1, 2, 4])]
pub fn axpy<T: Element, const ITEMS: usize>(alpha: T, x: &[T], y: Output<T>) {
    skeleton::map::<ITEMS, _, _>((x, y), y, |(x, y)| alpha.times_plus(x, y));
}
