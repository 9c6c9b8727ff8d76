//! `C = alpha · A · B + beta · C` on the tensor cores, in a few fixed tilings that a program can launch by itself.
//!
//! [`hopper`] and [`ampere`] multiply. Around them, [`pack`] rewrites an operand that they cannot read where it lies,
//! and [`result`] writes their sums to C. `warpsmith`'s own matmul launches the kernels of `product` instead.

/// Calls `$function::<$($generic),*, A_K_MAJOR, B_K_MAJOR>` for the way in which the operands lie.
///
/// The instructions want that at compile time, so one kernel holds all four forms of its inner loop.
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
macro_rules! for_orders {
    ($a:expr, $b:expr, $function:ident::<$format:ty $(, $generic:tt)*>($($argument:expr),*)) => {
        match ($a.is_k_major::<$format>(), $b.is_k_major::<$format>()) {
            (true, true) => $function::<$format, $($generic,)* true, true>($($argument),*),
            (true, false) => $function::<$format, $($generic,)* true, false>($($argument),*),
            (false, true) => $function::<$format, $($generic,)* false, true>($($argument),*),
            (false, false) => $function::<$format, $($generic,)* false, false>($($argument),*),
        }
    };
}

#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod ampere;
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod hopper;
pub mod pack;
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
pub mod result;

use bytemuck::{Pod, Zeroable};
use warpsmith_device::matrix::Layout;
use warpsmith_device::tensor::Format;

/// Where a batch of matrices lies.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Batch {
    /// Each matrix, as it is stored.
    pub layout: Layout,
    /// Elements from one matrix to the next. With 0, one matrix serves the whole batch.
    pub stride: usize,
}

/// How A or B is stored.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Operand {
    /// Its matrices.
    pub batch: Batch,
    /// 1 if the stored rows run along K, as in a row-major A or a column-major B; otherwise 0.
    pub k_major: usize,
}

impl Operand {
    /// Whether the tensor cores can read this format only along K. The host packs it so.
    pub const fn must_be_k_major<F: Format>() -> bool {
        size_of::<F::Element>() == 4
    }

    #[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
    #[inline(always)]
    fn is_k_major<F: Format>(&self) -> bool {
        Self::must_be_k_major::<F>() || self.k_major != 0
    }
}

/// `totals += parts`, rounded to nearest.
#[cfg(not(all(target_os = "cuda", feature = "planned-only")))]
#[inline(always)]
fn add_squares<T: warpsmith_device::Number>(totals: &mut [[T; 8]], parts: &[[T; 8]]) {
    for (total, &part) in totals.as_flattened_mut().iter_mut().zip(parts.as_flattened()) {
        *total = total.plus(part);
    }
}
