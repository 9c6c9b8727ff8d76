//! A warp's sums, and their way out of its registers.

use super::format::pair;
use super::tile::{read, swizzled};
use super::{Format, LINE_BYTES, TensorMap, lane, sync_warp, tma};
use crate::{Number, unroll};
use bytemuck::cast;

/// A lane's share of a warp's 16×16 sums.
///
/// Value `i` lies in row `lane / 4 + i / 2 % 2 * 8` and column `lane % 4 * 2 + i % 2 + i / 4 * 8`.
pub type Square<T> = [T; 8];

/// A lane's share of a warp's 16×64 sums, as four squares from left to right.
pub type Patch<T> = [[T; 8]; 4];

/// A warp's own shared memory, in which it turns patches into rows. All 32 lanes must make each call together.
#[derive(Clone, Debug)]
pub struct Staging {
    address: u32,
    /// Where in it the next box goes. Two boxes take turns, so that one is written while the other is stored.
    next: u32,
}

const ROWS: u32 = 16;
const BOX_BYTES: u32 = ROWS * LINE_BYTES;

impl Staging {
    /// Its size in shared memory.
    pub const BYTES: u32 = 2 * BOX_BYTES;

    /// The staging area at this address, which is aligned as a tile.
    ///
    /// # Safety
    /// No other warp may use its [`BYTES`](Self::BYTES) meanwhile.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> Self {
        Self { address, next: 0 }
    }

    /// Calls `visit(row, column, sums)` for all of `patches`, which lie side by side. `sums` are eight values down one
    /// column, and neighbouring lanes get neighbouring columns, so their accesses to a row-major matrix coalesce.
    #[inline(always)]
    pub fn by_columns<T: Number>(&self, patches: &[Patch<T>], mut visit: impl FnMut(u32, u32, [T; 8])) {
        // Read afresh, so that the addresses made from it do not hold registers while the sums are computed.
        let lane: u32;
        ptx!("mov.u32 {}, %laneid;", out(reg32) lane);
        // Shifting each row by eight columns keeps both the writes and the reads free of bank conflicts.
        let place =
            |row: u32, column: u32| self.address + (row * 32 + (column ^ (row % 4 * 8))) * size_of::<T>() as u32;
        let halves = patches.as_flattened().as_chunks::<2>().0;
        for current in 0..halves.len() as u32 {
            // Registers cannot be indexed, so each half has its own writes; but `visit` is compiled only once.
            unroll(1);
            for (half, squares) in (0..).zip(halves) {
                if half == current {
                    for (i, values) in (0..).zip(squares.as_flattened().as_chunks().0) {
                        write_pair(place(lane / 4 + i % 2 * 8, lane % 4 * 2 + i / 2 * 8), values);
                    }
                }
            }
            sync_warp();
            for top in (0..2).map(|half| half * 8) {
                // SAFETY: the place is within the staging area, and was written before the barrier.
                let sums = core::array::from_fn(|row| unsafe { read(place(top + row as u32, lane)) });
                visit(top, current * 32 + lane, sums);
            }
            sync_warp();
        }
    }

    /// Starts storing `scale · patch`, rounded to a 16-bit format, as one of `map`'s boxes. Needs `sm_90`.
    ///
    /// # Safety
    /// The box must be 64 wide and 16 high. Call [`tma::wait_for_stores`] before the block exits or the area is put to
    /// any other use.
    #[inline(always)]
    pub unsafe fn store<F: Format>(&mut self, patch: &Patch<F::Sum>, scale: F::Sum, map: &TensorMap, corner: [u32; 3]) {
        let buffer = self.address + self.next;
        self.next ^= BOX_BYTES;
        tma::wait_for_stores::<1>();
        sync_warp();
        for (index, square) in (0..).zip(patch) {
            let scaled = |i: usize| cast(square[i].times(scale));
            let [a, b, c, d] = [0, 2, 4, 6].map(|i| pair::<F>(scaled(i), scaled(i + 1)));
            let line = buffer + swizzled(lane() % ROWS, (index * 2 + lane() / ROWS) * 16);
            ptx!("stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}, {}, {}, {}}};",
                in(reg32) line, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d);
        }
        tma::publish();
        sync_warp();
        if lane() == 0 {
            // SAFETY: the whole warp has written and published the box, and the wait above guards its next use.
            unsafe { map.store(corner, buffer) };
        }
        // The assembler uses uniform registers only where it can see that the warp is together again.
        sync_warp();
    }
}

#[inline(always)]
fn write_pair<T: Number>(address: u32, values: &[T; 2]) {
    if const { size_of::<T>() == 4 } {
        let [a, b]: [f32; 2] = [cast(values[0]), cast(values[1])];
        ptx!("st.shared.v2.f32 [{}], {{{}, {}}};", in(reg32) address, in(reg32) a, in(reg32) b);
    } else {
        let [a, b]: [f64; 2] = [cast(values[0]), cast(values[1])];
        ptx!("st.shared.v2.f64 [{}], {{{}, {}}};", in(reg32) address, in(reg64) a, in(reg64) b);
    }
}
