//! Moving an operand from global to shared memory, one panel at a time.

use super::{TILINGS, Tiling};
use crate::matrix::matmul::Factor;
use core::array::from_fn;
use warpsmith_device::{Shared, pack};

/// The elements in one access.
pub(in crate::matrix) const QUAD: usize = 4;
/// The most quads of a panel that fall to one thread.
const MOST: usize = 4;

/// The length of a panel's line in shared memory. The padding keeps a transposing store free of bank conflicts.
pub(super) const fn pitch(lines: usize) -> usize {
    lines + QUAD
}

/// One thread's share of the copying of an operand whose `lines` (rows of A, columns of B) run along K. They are
/// stacked along `AXIS` of C.
///
/// In shared memory a panel is always indexed `[k][line]`, whichever way the operand lies in global memory.
pub(in crate::matrix) struct Panel<T, const TILING: usize, const AXIS: usize> {
    /// The thread's first element of the next panel.
    next: *const T,
    /// The step that is not 1: between lines if `along_k`, and otherwise along K.
    stride: usize,
    /// The lines from the panel's first to the operand's last, up to the panel's own number.
    present: u32,
    along_k: bool,
    /// The thread's place in its block.
    pub(super) rank: u32,
    regular: bool,
    fetched: [[T; QUAD]; MOST],
}

impl<T: Factor, const TILING: usize, const AXIS: usize> Panel<T, TILING, AXIS> {
    const TILING: Tiling = TILINGS[TILING];
    const LINES: usize = Self::TILING.block[AXIS];

    /// Starts at `corner` of an operand that has `lines` from there, and whose neighbours in memory lie `along_k` or
    /// not.
    #[inline(always)]
    pub(in crate::matrix) fn new(corner: *const T, stride: usize, along_k: bool, lines: usize, rank: u32) -> Self {
        let aligned = pack::is_aligned::<T, QUAD>(corner) && pack::is_aligned::<T, QUAD>(corner.wrapping_add(stride));
        let (present, regular) = (lines.min(Self::LINES) as u32, aligned && lines >= Self::LINES);
        let mut panel =
            Self { next: corner, stride, present, along_k, rank, regular, fetched: [[T::zeroed(); QUAD]; MOST] };
        panel.next = corner.wrapping_add(panel.offset(along_k, panel.first_quad(along_k)));
        panel
    }

    /// Whether every line is present, and every quad aligned once `skipped` steps along K are behind.
    #[inline(always)]
    pub(super) fn is_regular(&self, skipped: usize) -> bool {
        self.regular && (!self.along_k || skipped.is_multiple_of(QUAD))
    }

    /// Loads the next `steps` along K into registers, with zeros beyond them and beyond the last line.
    /// With `REGULAR`, the operand must be regular and the panel whole.
    #[inline(always)]
    pub(super) unsafe fn fetch<const REGULAR: bool>(&mut self, steps: usize) {
        // SAFETY: the caller keeps the same rules.
        unsafe { if self.along_k { self.load::<REGULAR>(true, steps) } else { self.load::<REGULAR>(false, steps) } }
    }

    /// [`fetch`](Self::fetch), with the order as a constant for the compiler to use.
    #[inline(always)]
    unsafe fn load<const REGULAR: bool>(&mut self, along_k: bool, steps: usize) {
        for quad in 0..Self::QUADS {
            let from = self.next.wrapping_add(self.offset(along_k, Self::distance(along_k, quad)));
            let (line, k) = self.place(along_k, quad);
            let inside = |i: usize| {
                let (line, k) = if along_k { (line, k + i) } else { (line + i, k) };
                ((line as u32) < self.present) & (k < steps)
            };
            self.fetched[quad] = if REGULAR {
                // SAFETY: a whole regular panel lies within the operand, and its quads are aligned.
                unsafe { pack::load(from) }
            } else {
                // SAFETY: only what is inside the operand is read.
                from_fn(|i| if inside(i) { unsafe { *from.add(i) } } else { T::zeroed() })
            };
        }
        self.next = self.next.wrapping_add(self.offset(along_k, (0, steps)));
    }

    /// Stores what was fetched as the panel that starts at `start`.
    #[inline(always)]
    pub(super) unsafe fn publish(&self, shared: Shared<T::Total>, start: usize) {
        let quads = |along_k| {
            (0..Self::QUADS).map(move |quad| {
                let (line, k) = self.place(along_k, quad);
                (start + k * pitch(Self::LINES) + line, self.fetched[quad].map(T::widen))
            })
        };
        if self.along_k {
            for (at, values) in quads(true) {
                // SAFETY: the caller has room for the panel.
                (0..QUAD).for_each(|i| unsafe { shared.set_unchecked(at + i * pitch(Self::LINES), values[i]) });
            }
        } else {
            // SAFETY: as above, and a quad across lines starts at a multiple of four.
            quads(false).for_each(|(at, values)| unsafe { shared.set_pack(at, values) });
        }
    }

    const QUADS: usize = Self::LINES * Self::TILING.depth / QUAD / Self::TILING.threads();

    /// The line and the k of the thread's first quad. Along K, two threads share each 32-byte sector.
    #[inline(always)]
    fn first_quad(&self, along_k: bool) -> (usize, usize) {
        let (rank, across) = (self.rank as usize % Self::TILING.threads(), Self::LINES / QUAD);
        if along_k { (rank / 2, rank % 2 * QUAD) } else { (rank % across * QUAD, rank / across) }
    }

    /// The lines and the k from the thread's first quad to another.
    #[inline(always)]
    fn distance(along_k: bool, quad: usize) -> (usize, usize) {
        let (threads, slabs) = (Self::TILING.threads(), Self::TILING.depth / (2 * QUAD));
        if along_k {
            (quad / slabs * threads / 2, quad % slabs * 2 * QUAD)
        } else {
            (0, quad * threads * QUAD / Self::LINES)
        }
    }

    #[inline(always)]
    fn place(&self, along_k: bool, quad: usize) -> (usize, usize) {
        let ((line, k), (lines, further)) = (self.first_quad(along_k), Self::distance(along_k, quad));
        (line + lines, k + further)
    }

    #[inline(always)]
    fn offset(&self, along_k: bool, (line, k): (usize, usize)) -> usize {
        if along_k { line * self.stride + k } else { k * self.stride + line }
    }
}
