//! An operand's part in shared memory, for matrices of any alignment. Needs `sm_80`.

use super::format::Kind;
use super::mma::{Fragment, quarters};
use super::tile::read;
use super::{Format, afresh, lane, rank};
use crate::unroll;
use bytemuck::cast;
use core::array::from_fn;
use core::marker::PhantomData;

/// `LINES` rows of A or columns of B, `DEPTH` along K, lying as they do in global memory. Both are powers of two.
///
/// Where a [`Tile`](super::Tile) is swizzled, a panel is padded. So it may be narrow, and its order need not be known
/// when the kernel is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Panel<F, const LINES: u32, const DEPTH: u32> {
    address: u32,
    k_major: bool,
    format: PhantomData<F>,
}

impl<F: Format, const LINES: u32, const DEPTH: u32> Panel<F, LINES, DEPTH> {
    /// The bytes in the unit that it counts in: an element, or two of an 8-bit format, which must be K-major.
    pub const SIZE: u32 = size_of::<F::Element>().next_multiple_of(2) as u32;
    /// The units along K that one instruction takes.
    pub const STEP: u32 = F::STEP * size_of::<F::Element>() as u32 / Self::SIZE;
    /// The bytes from one stored row to the next, if they run across K and if along it. With this padding a fragment's
    /// reads meet no bank conflict.
    const PITCHES: [u32; 2] = [
        LINES * Self::SIZE + if Self::SIZE == 2 { 16 } else { 32 },
        DEPTH * Self::SIZE + if Self::SIZE == 8 { 32 } else { 16 },
    ];
    /// Its size in shared memory, whichever way it lies.
    pub const BYTES: u32 = {
        let (across, along) = (DEPTH * Self::PITCHES[0], LINES * Self::PITCHES[1]);
        if across > along { across } else { along }
    };

    /// The panel at this address in shared memory, which must be a multiple of 16.
    #[inline(always)]
    pub fn at(address: u32, k_major: bool) -> Self {
        Self { address, k_major, format: PhantomData }
    }

    /// The same panel, with its order as a constant for the compiler to use.
    #[inline(always)]
    pub fn lying(self, k_major: bool) -> Self {
        Self { k_major, ..self }
    }

    /// Starts filling it from a matrix whose stored rows are `stride` apart, and which has `lines` and `depth` left
    /// from `corner`. The rest becomes zero. The block's `threads` all call this.
    ///
    /// # Safety
    /// Those elements must be in global memory, and nothing may touch the panel until [`wait`](super::copy::wait) and a
    /// barrier. There may be no fewer threads than lines or than the depth, and no more than the panel has 16 bytes.
    #[inline(always)]
    pub unsafe fn fill(self, corner: *const u8, stride: usize, [lines, depth]: [u32; 2], threads: u32) {
        let (width, present) = if self.k_major { (DEPTH, [lines, depth]) } else { (LINES, [depth, lines]) };
        let source = Source { corner, pitch: afresh(stride) * Self::SIZE as usize, present };
        // An access that is whole or nothing takes half the instructions of one that may be cut short.
        let misalignment = corner.addr() | source.pitch | (present[1] * Self::SIZE) as usize;
        // SAFETY: each access is as aligned as it is wide, and the caller vouches for the rest.
        unsafe {
            if misalignment.is_multiple_of(16) {
                self.copy::<16>(source, width, threads);
            } else if Self::SIZE == 8 || misalignment.is_multiple_of(8) {
                self.copy::<8>(source, width, threads);
            } else if Self::SIZE == 4 || misalignment.is_multiple_of(4) {
                self.copy::<4>(source, width, threads);
            } else {
                self.copy_halves(source, width, threads);
            }
        }
    }

    /// Two steps of the 16 lines from `first`, from step number `2 · pair`.
    ///
    /// # Safety
    /// The panel must be full, and hold them.
    #[inline(always)]
    pub unsafe fn fragments<const RIGHT: bool>(self, first: u32, pair: u32) -> [Fragment<F, RIGHT>; 2] {
        let (to_line, to_k) = if self.k_major { (self.pitch(), Self::SIZE) } else { (Self::SIZE, self.pitch()) };
        // The lane's own part comes first, so that the reads differ only by what all lanes share.
        let own = if Self::SIZE == 2 { lane() % 8 * self.pitch() } else { lane() / 4 * to_line + lane() % 4 * to_k };
        let start = afresh(self.address + first * to_line + 2 * pair * Self::STEP * to_k + own);
        let at = |line: u32, step: usize, k: u32| start + line * to_line + (step as u32 * Self::STEP + k) * to_k;
        // The halves of the lines and of the depth that make quarter `i`, in the order in which `mma` wants them.
        let quarter = |i: u32| if RIGHT { (i / 2 * 8, i % 2) } else { (i % 2 * 8, i / 2) };
        // SAFETY: the caller vouches for the panel.
        unsafe {
            let element = |line, step, k| read_element::<F>(at(line, step, k));
            let words = if const { matches!(F::KIND, Kind::F64) } {
                from_fn(|step| cast([0, 8].map(|line| element(line, step, 0))))
            } else if Self::SIZE == 4 {
                from_fn(|step| [0, 1, 2, 3].map(quarter).map(|(line, half)| cast(element(line, step, 4 * half))))
            } else {
                let (line, half) = quarter(lane() / 8);
                let lines = [0, 1].map(|step| at(line, step, 8 * half));
                if self.k_major { lines.map(|at| quarters::<false>(at)) } else { lines.map(|at| quarters::<true>(at)) }
            };
            words.map(Fragment::of)
        }
    }

    #[inline(always)]
    fn pitch(self) -> u32 {
        if self.k_major { Self::PITCHES[1] } else { Self::PITCHES[0] }
    }

    /// This thread's first access of `BYTES`. Its others lie below that one.
    #[inline(always)]
    fn column<const BYTES: u32>(self, source: Source, width: u32, threads: u32) -> Column {
        let (lanes, rank) = (width * Self::SIZE / BYTES, rank());
        let (row, byte, skip) = (rank / lanes, rank % lanes * BYTES, threads / lanes);
        let [rows, bytes] =
            [source.present[0] as i32 - row as i32, (source.present[1] * Self::SIZE) as i32 - byte as i32];
        Column {
            to: self.address + row * self.pitch() + byte,
            from: source.corner.wrapping_add(row as usize * source.pitch + byte as usize),
            rows: if bytes > 0 { rows } else { 0 },
            bytes,
            steps: (skip * self.pitch(), skip as usize * source.pitch, skip as i32),
        }
    }

    #[inline(always)]
    unsafe fn copy<const BYTES: u32>(self, source: Source, width: u32, threads: u32) {
        let mut column = self.column::<BYTES>(source, width, threads);
        for _ in 0..LINES * DEPTH * Self::SIZE / BYTES / threads {
            unroll(8);
            // A global address is the same in the generic space.
            macro_rules! copy {
                ($cache:literal) => {
                    ptx!("{{ .reg .pred none; setp.le.s32 none, {}, 0;",
                        concat!("cp.async.", $cache, ".shared.global.L2::128B [{}], [{}], {}, none; }}"),
                        in(reg32) column.rows, in(reg32) column.to, in(reg64) column.from, const BYTES)
                };
            }
            if BYTES == 16 {
                copy!("cg")
            } else {
                copy!("ca")
            }
            column.advance();
        }
    }

    /// `cp.async` moves no fewer than 4 aligned bytes, so these go through registers, many loads ahead of the stores.
    #[inline(always)]
    unsafe fn copy_halves(self, source: Source, width: u32, threads: u32) {
        const AHEAD: usize = 16;
        let (mut column, count) = (self.column::<4>(source, width, threads), LINES * DEPTH / 2 / threads);
        for _ in 0..count.div_ceil(AHEAD as u32) {
            unroll(1);
            let (mut words, first) = ([[0u16; 2]; AHEAD], column.to);
            let words = &mut words[..AHEAD.min(count as usize)];
            for word in words.iter_mut() {
                // SAFETY: only the elements that exist are read.
                let half = |i| unsafe { *column.from.cast::<u16>().add(i) };
                *word = from_fn(|i| if (column.rows > 0) & (column.bytes > 2 * i as i32) { half(i) } else { 0 });
                column.advance();
            }
            let first = afresh(first);
            for (index, &mut [low, high]) in (0..).zip(words) {
                let to = first + index * column.steps.0;
                ptx!("st.shared.v2.b16 [{}], {{{}, {}}};", in(reg32) to, in(reg16) low, in(reg16) high);
            }
        }
    }
}

/// A thread's way down a panel.
struct Column {
    to: u32,
    from: *const u8,
    /// The rows that exist from here down, and the bytes from here to their end.
    rows: i32,
    bytes: i32,
    /// What each access adds to `to` and `from`, and takes from `rows`.
    steps: (u32, usize, i32),
}

impl Column {
    #[inline(always)]
    fn advance(&mut self) {
        (self.to, self.rows) = (self.to + self.steps.0, self.rows - self.steps.2);
        self.from = self.from.wrapping_add(self.steps.1);
    }
}

/// The part of a matrix that a panel is filled from, as it is stored.
#[derive(Clone, Copy)]
struct Source {
    corner: *const u8,
    pitch: usize,
    /// Its rows and columns.
    present: [u32; 2],
}

/// Reads an element of 32 or 64 bits, as a sum.
#[inline(always)]
unsafe fn read_element<F: Format>(address: u32) -> F::Sum {
    // SAFETY: the caller vouches for the address.
    F::widen(unsafe {
        if size_of::<F::Element>() == 4 { cast(read::<f32>(address)) } else { cast(read::<f64>(address)) }
    })
}
