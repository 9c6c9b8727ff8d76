//! Bringing a tile into shared memory, and writing it back.

use super::{Tile, every, memory, nth, times};
use crate::pattern::plan::{Edges, Image};
use crate::pattern::{Role, Slot};
use crate::{pack, shared, unroll};
use cuda_std::{gpu_only, thread};

const CHUNK: u32 = pack::BYTES as u32;

/// One byte's addresses in global memory and in shared.
#[derive(Clone, Copy)]
struct Both(usize, u32);

impl Both {
    #[inline(always)]
    fn plus(self, bytes: u32) -> Self {
        Self(self.0.wrapping_add(bytes as usize), self.1.wrapping_add(bytes))
    }

    /// The same addresses. The optimiser would otherwise rebuild them in each turn of a loop, from more registers.
    #[gpu_only]
    #[inline(always)]
    fn opaque(self) -> Self {
        let Self(mut global, mut shared) = self;
        // SAFETY: it is no instruction.
        unsafe { core::arch::asm!("// {} {}", inout(reg64) global, inout(reg32) shared, options(nomem, nostack)) };
        Self(global, shared)
    }

    /// The start of its chunk.
    #[inline(always)]
    fn aligned(self) -> Self {
        Self(self.0 & !(CHUNK as usize - 1), self.1 & !(CHUNK - 1))
    }

    #[inline(always)]
    fn moved(self, (global, shared): (isize, i32), steps: u32) -> Self {
        Self(self.0.wrapping_add_signed(steps as isize * global), self.1.wrapping_add_signed(steps as i32 * shared))
    }
}

impl<const K: usize> Tile<'_, K> {
    /// Shows this thread's chunks of operand `k`: all that its runs touch, or with `is_exact` those that they fill. Then
    /// `piece` gets the rest, `size` bytes at a time.
    #[inline(always)]
    fn copy(
        &self,
        (k, slot): (usize, &Slot),
        is_exact: bool,
        chunk: impl Fn(Both),
        (size, piece): (u32, impl Fn(Both)),
    ) {
        let image @ Image { runs, crews, crew, .. } = &self.images[k];
        let [lowest, len] = if self.is_ragged(image.run_axis) { image.spans[1] } else { image.spans[0] };
        let (own, lane) = crew.split(thread::thread_idx_x());
        let inwards = if is_exact { CHUNK - 1 } else { 0 };
        let overlaps = slot.role == Role::Out && image.edges == Edges::OVERLAP;
        let has_head = !overlaps || self.first.wrapping_shr(image.run_axis) & 1 != 0;
        let has_tail = !overlaps || self.is_ragged(image.run_axis);
        let (ahead, pitch) = (lane * CHUNK + inwards, crew.value * CHUNK);
        let stride = |axis| (*nth(&image.strides, axis), *nth(&image.shared_strides, axis));
        let step = (image.step, image.shared_step);
        for line in every(if own < *crews { own } else { runs.lines }, *crews, runs.lines) {
            unroll(1);
            let shared = (shared::address(memory()) + self.shared_origin(k)).wrapping_add_signed(lowest);
            let mut run = Both(self.origins[k].addr().wrapping_add_signed(lowest as isize), shared);
            let count = self.start(runs, line, |axis, steps| run = run.moved(stride(axis), steps));
            if is_exact && image.edges != Edges::NONE && (has_head || has_tail) {
                // A crew moves an edge together, since the L2 cache takes as long over each write as over a whole line.
                for turn in 0..count {
                    unroll(1);
                    let run = run.moved(step, turn).opaque();
                    let head = (run.1.wrapping_neg() % CHUNK).min(len as u32);
                    let (middle, tail) = ((len as u32 - head) / CHUNK * CHUNK, (len as u32 - head) % CHUNK);
                    let (start, end) = (if has_head { 0 } else { head }, if has_tail { head + tail } else { head });
                    for byte in every(start + lane * size, crew.value * size, end) {
                        unroll(1);
                        piece(run.plus(if byte < head { byte } else { byte + middle }));
                    }
                }
            }
            let (mut next, left) = (run.plus(ahead), len - (ahead + if has_tail { inwards } else { 0 }) as i32);
            // Most of the instructions for a short run would be those that enter and leave the inner loop.
            if image.turns == 1 {
                for () in times(count) {
                    unroll(1);
                    if (next.aligned().1 as i32) < next.1 as i32 + left {
                        chunk(next.aligned());
                    }
                    next = next.moved(step, 1).opaque();
                }
                continue;
            }
            for () in times(count) {
                unroll(1);
                let (mut at, end) = (next.aligned(), next.1 as i32 + left);
                while (at.1 as i32) < end {
                    unroll(1);
                    chunk(at);
                    at = at.plus(pitch).opaque();
                }
                next = next.moved(step, 1);
            }
        }
    }

    /// Fills the inputs' images, and waits for the block.
    ///
    /// Away from an operand's two ends, a chunk is copied whole with any bytes beside the run. Nothing looks at those.
    ///
    /// # Safety
    /// The images must be the planner's for these operands, and no thread may still be reading them.
    #[inline(always)]
    pub unsafe fn load(&self, slots: &[Slot]) {
        for (k, slot) in slots.iter().enumerate() {
            unroll(0);
            if slot.role.reads() {
                let [least, count] = self.images[k].inner;
                let is_outer = self.origins[k].addr().wrapping_sub(least) >= count;
                // SAFETY: only bytes within the operand are read, and the image has room for every chunk of a run.
                unsafe { self.copy((k, slot), is_outer, |at| start_loading(at), (1, |at| load_byte(at))) };
            }
        }
        finish_loading();
        thread::sync_threads();
    }

    /// Waits for the block, and writes the outputs' images back.
    ///
    /// # Safety
    /// The images must be the planner's for these operands.
    #[inline(always)]
    pub unsafe fn store(&self, slots: &[Slot]) {
        thread::sync_threads();
        for (k, slot) in slots.iter().enumerate() {
            unroll(0);
            if slot.role.writes() {
                let size = slot.align.min(8) as u32;
                // SAFETY: only the bytes of the runs are written, and a run starts and ends on its elements' alignment.
                unsafe { self.copy((k, slot), true, |at| store_chunk(at), (size, |at| store_piece(at, size))) };
            }
        }
        if slots.iter().any(|slot| slot.role == Role::Update) {
            thread::sync_threads();
        }
    }
}

/// From `sm_80` on, the chunk bypasses the registers and the thread goes on.
#[gpu_only]
#[inline(always)]
unsafe fn start_loading(at: Both) {
    // SAFETY: the caller vouches for both. A global address is the same in the generic space. Of the bytes that this
    // block uses, none has been written yet, as `.nc` asks. Other blocks may be writing those beside the run.
    unsafe {
        core::arch::asm!(
            "{{ .reg .b32 w<4>; ld.global.nc.v4.b32 {{w0, w1, w2, w3}}, [{from}]; \
             st.shared.v4.b32 [{to}], {{w0, w1, w2, w3}}; }} \
             // sm_80: cp.async.cg.shared.global [{to}], [{from}], 16;",
            from = in(reg64) at.0, to = in(reg32) at.1, options(nostack));
    }
}

#[gpu_only]
#[inline(always)]
pub(crate) fn finish_loading() {
    // SAFETY: it only waits.
    unsafe { core::arch::asm!("// sm_80: cp.async.wait_all;", options(nostack)) };
}

/// Few tiles come here, so a byte at a time will do.
#[gpu_only]
#[inline(always)]
unsafe fn load_byte(at: Both) {
    // SAFETY: the caller vouches for both.
    unsafe {
        core::arch::asm!("{{ .reg .b32 w; ld.global.u8 w, [{}]; st.shared.u8 [{}], w; }}",
            in(reg64) at.0, in(reg32) at.1, options(nostack));
    }
}

#[gpu_only]
#[inline(always)]
unsafe fn store_chunk(at: Both) {
    // SAFETY: the caller vouches for both.
    unsafe {
        core::arch::asm!(
            "{{ .reg .b32 w<4>; ld.shared.v4.b32 {{w0, w1, w2, w3}}, [{}]; st.global.v4.b32 [{}], {{w0, w1, w2, w3}}; }}",
            in(reg32) at.1, in(reg64) at.0, options(nostack));
    }
}

/// Writes 1, 2, 4 or 8 bytes.
#[gpu_only]
#[inline(always)]
unsafe fn store_piece(at: Both, size: u32) {
    macro_rules! store {
        ($type:literal) => {
            // SAFETY: the caller vouches for both.
            unsafe {
                core::arch::asm!(
                    concat!("{{ .reg .b64 w; ld.shared.", $type, " w, [{}]; st.global.", $type, " [{}], w; }}"),
                    in(reg32) at.1, in(reg64) at.0, options(nostack))
            }
        };
    }
    match size {
        1 => store!("u8"),
        2 => store!("u16"),
        4 => store!("u32"),
        _ => store!("u64"),
    }
}
