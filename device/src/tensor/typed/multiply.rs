//! Products of typed tiles.

use super::{Fragments, Half, SharedTile, Sums};
use crate::tensor::{mma, wgmma};
use crate::unroll;

/// The left factor of a warpgroup's product, `K` squares deep: 64 rows in shared memory, or 16 in each warp's registers.
pub trait LeftFactor<'a, T: Half, const K: usize>: sealed::Left<T> {}
impl<'a, T: Half, const K: usize> LeftFactor<'a, T, K> for SharedTile<'a, T, 4, K> {}
impl<'a, T: Half, const K: usize> LeftFactor<'a, T, K> for &'a Fragments<T, K> {}

mod sealed {
    pub trait Left<T>: Copy {
        /// One instruction, at depth `k`.
        unsafe fn issue<const B_K_MAJOR: bool, const N: usize>(self, d: *mut [f32; 128], k: usize, b: u64, add: bool);
    }
}

impl<T: Half, const K: usize> sealed::Left<T> for SharedTile<'_, T, 4, K> {
    #[inline(always)]
    unsafe fn issue<const B_K_MAJOR: bool, const N: usize>(self, d: *mut [f32; 128], k: usize, b: u64, add: bool) {
        // SAFETY: the caller keeps the instruction's rules.
        unsafe { wgmma::issue::<T::Format, true, B_K_MAJOR, N>(d, self.descriptor::<true>(k), b, add) }
    }
}

impl<T: Half, const K: usize> sealed::Left<T> for &Fragments<T, K> {
    #[inline(always)]
    unsafe fn issue<const B_K_MAJOR: bool, const N: usize>(self, d: *mut [f32; 128], k: usize, b: u64, add: bool) {
        // SAFETY: as above.
        unsafe { wgmma::issue_held::<T::Format, B_K_MAJOR, N>(d, self.0[k].0, b, add) }
    }
}

/// A product in the background, which holds its sums and its factors. Dropping it waits for every such product.
#[derive(Debug)]
#[must_use = "dropping it waits for the product at once"]
pub struct Running<'a, const N: usize>(&'a mut Sums<f32, N>);

impl<const N: usize> Running<'_, N> {
    /// Waits for it, and for every other.
    #[inline(always)]
    pub fn finish(self) {}

    /// Waits for it, but not for the product that was started last, which must be another.
    #[inline(always)]
    pub fn finish_before<const M: usize>(self, _last: &Running<'_, M>) {
        wgmma::wait_for::<1, N>(&mut self.0.0);
        core::mem::forget(self);
    }
}

impl<const N: usize> Drop for Running<'_, N> {
    #[inline(always)]
    fn drop(&mut self) {
        wgmma::wait_for::<0, N>(&mut self.0.0);
    }
}

impl<const N: usize> Sums<f32, N> {
    /// Starts putting `a · b` in their place. Needs `sm_90a`, and a whole warpgroup.
    #[inline(always)]
    pub fn start<'a, T: Half, const K: usize, const TURNED: bool>(
        &'a mut self,
        a: impl LeftFactor<'a, T, K>,
        b: SharedTile<'a, T, K, N, TURNED>,
    ) -> Running<'a, N> {
        self.issue(a, b, false)
    }

    /// Starts adding `a · b` to them. Needs `sm_90a`, and a whole warpgroup.
    #[inline(always)]
    pub fn start_adding<'a, T: Half, const K: usize, const TURNED: bool>(
        &'a mut self,
        a: impl LeftFactor<'a, T, K>,
        b: SharedTile<'a, T, K, N, TURNED>,
    ) -> Running<'a, N> {
        self.issue(a, b, true)
    }

    #[inline(always)]
    fn issue<'a, T: Half, const K: usize, const TURNED: bool>(
        &'a mut self,
        a: impl LeftFactor<'a, T, K>,
        b: SharedTile<'a, T, K, N, TURNED>,
        adds: bool,
    ) -> Running<'a, N> {
        let d = wgmma::open(&mut self.0);
        for k in 0..K {
            unroll(0);
            // SAFETY: the factors and the sums stay borrowed until the product has been waited for.
            unsafe { a.issue::<TURNED, N>(d, k, b.descriptor::<TURNED>(k), adds || k > 0) };
        }
        wgmma::commit();
        Running(self)
    }

    /// Has them computed before the next wait for a product, whose time that is meant to fill.
    #[inline(always)]
    #[allow(named_asm_labels, reason = "PTX scopes a label to its braces")]
    pub fn settle(&mut self) {
        wgmma::settle(&mut self.0);
        // The assembler moves a wait as early as it can, but not past a loop. No grid is 0 deep, so this one ends at once.
        ptx!(
            "{{ .reg .pred never; .reg .b32 depth; AGAIN: mov.u32 depth, %nctaid.z;",
            "setp.eq.u32 never, depth, 0; @never bra.uni AGAIN; }}"
        );
    }

    /// Adds `a · b` to them, by this warp alone. Needs `sm_80`.
    #[inline(always)]
    pub fn add_product<T: Half, const K: usize, const TURNED: bool>(
        &mut self,
        a: &Fragments<T, K>,
        b: SharedTile<'_, T, K, N, TURNED>,
    ) {
        for (k, column) in (0..K * N).map(|index| (index / N, index % N)) {
            unroll(0);
            mma::multiply::<T::Format, false>(&mut self.0[column], a.0[k], b.fragment::<TURNED, true>(column, k));
        }
    }
}
