//! Parts for kernels on the tensor cores.
//!
//! Start with [`typed`], whose tiles carry their shapes. The rest is the layer under it, of one instruction each.
//!
//! Operands travel from global memory to [`Tile`]s in shared memory, and their products gather in [`Patch`]es of
//! registers. Both generations of hardware use the same tiles and patches:
//!
//! | | `sm_80` and later | `sm_90a` |
//! |---|---|---|
//! | Fill a tile | [`copy`]: every thread moves 16 bytes | [`TensorMap`]: one thread asks the copy engine |
//! | Wait for it | [`copy::wait`] and a block barrier | [`Pipeline`], over [`Barrier`]s |
//! | Multiply | [`mma`]: a warp, from registers | [`wgmma`]: four warps, straight from the tiles |
//!
//! A [`Schedule`] deals the result's tiles to blocks. Shared memory is addressed as PTX does it, in 32 bits.

// On the host, every `ptx!` is the same panic: it leaves its operands unused and whatever follows it unreachable. These
// lints still apply when the crate is checked for the GPU.
#![cfg_attr(
    not(target_os = "cuda"),
    allow(unused, clippy::diverging_sub_expression, clippy::if_same_then_else, clippy::never_loop)
)]

/// Inline assembly on the GPU, and a panic on the host.
macro_rules! ptx {
    ($($assembly:tt)*) => {{
        #[cfg(target_os = "cuda")]
        // SAFETY: each wrapper is an `unsafe fn` that states its instruction's rules, or takes types that keep them.
        unsafe { core::arch::asm!($($assembly)*) };
        #[cfg(not(target_os = "cuda"))]
        $crate::tensor::on_the_host();
    }};
}

/// A `match` on a format's kind that compiles only the arm which it takes.
macro_rules! by_kind {
    ($format:ty { $($kinds:pat => $arm:expr,)* }) => {
        match <$format>::KIND {
            $($kinds => if const { matches!(<$format>::KIND, $kinds) } { $arm } else { unreachable!() },)*
        }
    };
}

mod barrier;
pub mod cluster;
pub mod copy;
pub mod format;
mod index;
pub mod mma;
mod outbox;
mod panel;
mod patch;
mod pipeline;
mod schedule;
mod tile;
pub mod tma;
pub mod typed;
pub mod wgmma;

pub use barrier::Barrier;
pub use format::Format;
#[doc(hidden)]
pub use index::{afresh, multiply_high, rank};
#[doc(hidden)]
pub use outbox::Outbox;
pub(crate) use panel::Panel;
pub use patch::{Patch, Square, Staging};
pub use pipeline::{Pipeline, Stage};
pub use schedule::{Job, Schedule};
pub use tile::{LINE_BYTES, TILE_ALIGNMENT, Tile, shared_address, tile_memory};
pub use tma::TensorMap;

/// Waits for all 32 lanes of the warp, and orders their memory accesses.
#[inline(always)]
pub(crate) fn sync_warp() {
    ptx!("bar.warp.sync -1;");
}

/// This thread's lane, in a one-dimensional block.
#[inline(always)]
pub fn lane() -> u32 {
    cuda_std::thread::thread_idx_x() % crate::warp::SIZE
}

/// This thread's warp, in a one-dimensional block of whole warps.
///
/// It comes through a shuffle, which tells the assembler that all lanes agree: what follows from it may then live in
/// the warp's uniform registers, where `wgmma` wants its operands' addresses.
#[inline(always)]
pub fn uniform_warp() -> u32 {
    let mine = cuda_std::thread::thread_idx_x() / crate::warp::SIZE;
    let warp: u32;
    ptx!("shfl.sync.idx.b32 {}, {}, 0, 31, -1;", out(reg32) warp, in(reg32) mine);
    warp
}

#[cfg(not(target_os = "cuda"))]
fn on_the_host() -> ! {
    panic!("the tensor cores exist only on the GPU")
}
