//! Hopper's copy engine, the Tensor Memory Accelerator. Needs `sm_90`.

use super::Barrier;
use bytemuck::{Pod, Zeroable};

/// Describes a batch of matrices in global memory, and the box of elements that one copy moves.
///
/// The host makes it, and a kernel takes it as `#[grid_constant] map: &TensorMap`. A box's corner is given as
/// `[column, row, matrix]`. In shared memory a box is laid out as the lines of a [`Tile`](super::Tile). Whatever part
/// of it lies outside the matrix loads as zeros and is not stored.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct TensorMap([u64; 16]);

impl TensorMap {
    /// Fetches the description ahead of the first copy.
    #[inline(always)]
    pub fn prefetch(&self) {
        ptx!("prefetch.tensormap [{}];", in(reg64) self);
    }

    /// Starts copying a box to the address `to` in each of the cluster's `blocks`. Each block's `done` counts the
    /// bytes.
    ///
    /// # Safety
    /// The box must fit there, aligned as a tile, and nothing may touch those bytes until `done` ends its phase.
    #[inline(always)]
    pub unsafe fn load(&self, corner: [u32; 3], to: u32, done: Barrier, blocks: u32) {
        // SAFETY: the caller keeps the same rules.
        unsafe { self.load_for(corner, to, done, (blocks > 1).then(|| (1 << blocks) - 1)) }
    }

    /// The same for the blocks whose ranks are the bits of `mask`, or with none for this block alone.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    #[inline(always)]
    pub(super) unsafe fn load_for(&self, [x, y, z]: [u32; 3], to: u32, done: Barrier, mask: Option<u16>) {
        macro_rules! load {
            ($multicast:literal, $mask:literal $($operand:tt)*) => {
                ptx!(concat!("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes", $multicast,
                        " [{}], [{}, {{{}, {}, {}}}], [{}]", $mask, ";"),
                    in(reg32) to, in(reg64) self, in(reg32) x, in(reg32) y, in(reg32) z, in(reg32) done.address
                    $($operand)*)
            };
        }
        match mask {
            None => load!("", ""),
            Some(mask) => load!(".multicast::cluster", ", {}", in(reg16) mask),
        }
    }

    /// The same for this block alone, from an array of any number of axes, whose last comes first.
    #[inline(always)]
    pub(super) unsafe fn load_box<const AXES: usize>(&self, corner: [u32; AXES], to: u32, done: Barrier) {
        macro_rules! load {
            ($($axis:literal)*) => {
                ptx!("cp.async.bulk.tensor.{axes}d.shared::cluster.global.mbarrier::complete_tx::bytes",
                    concat!("[{to}], [{map}, {{{0}", $(", {", $axis, "}",)* "}}], [{done}];"),
                    in(reg32) corner[0], $(in(reg32) corner[$axis % AXES],)* axes = const AXES, to = in(reg32) to,
                    map = in(reg64) self, done = in(reg32) done.address)
            };
        }
        match AXES {
            2 => load!(1),
            3 => load!(1 2),
            4 => load!(1 2 3),
            5 => load!(1 2 3 4),
            _ => const { assert!(matches!(AXES, 2..=5), "a map has 2 to 5 axes") },
        }
    }

    /// Starts copying a box from the address `from`, as one of the stores that [`wait_for_stores`] counts.
    ///
    /// # Safety
    /// The box must lie there, aligned as a tile and [`publish`]ed, and stay until the store has been waited for.
    #[inline(always)]
    pub unsafe fn store(&self, [x, y, z]: [u32; 3], from: u32) {
        ptx!("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [{}, {{{}, {}, {}}}], [{}];",
            "cp.async.bulk.commit_group;",
            in(reg64) self, in(reg32) x, in(reg32) y, in(reg32) z, in(reg32) from);
    }
}

/// Lets the copy engine see what this thread has written to shared memory.
#[inline(always)]
pub fn publish() {
    ptx!("fence.proxy.async.shared::cta;");
}

/// Waits until all but the last `PENDING` of this thread's stores have read their shared memory.
#[inline(always)]
pub fn wait_for_stores<const PENDING: u32>() {
    ptx!("cp.async.bulk.wait_group.read {};", const PENDING);
}
