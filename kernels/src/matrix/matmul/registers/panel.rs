//! Moving an operand from global to shared memory, one panel at a time.

use super::{TILINGS, Tiling};
use crate::matrix::matmul::{Factor, Steps};
use core::array::from_fn;
use cuda_std::thread;
use warpsmith_device::{Shared, pack};

/// The elements in one access.
pub(super) const QUAD: usize = 4;
/// The most quads of a panel that fall to one thread.
const MOST: usize = 4;

/// The length of a panel's line in shared memory. The padding keeps a transposing store free of bank conflicts.
pub(super) const fn pitch(lines: usize) -> usize {
    lines + QUAD
}

/// One thread's share of the copying of an operand whose `lines` (rows of A, columns of B) run along K. They are stacked along `AXIS` of C.
///
/// In shared memory a panel is always indexed `[k][line]`, whichever way the operand lies in global memory.
pub(super) struct Panel<T, const TILING: usize, const AXIS: usize, const ALONG_K: bool> {
    operand: *const T,
    /// The index of the thread's first element of the next panel.
    next: usize,
    /// The step that is not 1: between lines if `ALONG_K`, and otherwise along K.
    stride: usize,
    /// The lines from the panel's first to the operand's last, up to the panel's own number.
    present: u32,
    regular: bool,
    fetched: [[T; QUAD]; MOST],
}

impl<T: Factor, const TILING: usize, const AXIS: usize, const ALONG_K: bool> Panel<T, TILING, AXIS, ALONG_K> {
    const TILING: Tiling = TILINGS[TILING];
    const LINES: usize = Self::TILING.block[AXIS];

    /// Starts at line `first` of an operand that has `total` lines.
    #[inline(always)]
    pub(super) fn new(operand: &[T], steps: Steps, (batch, first): (usize, usize), total: usize) -> Self {
        let (lines, stride) = (Self::LINES, if ALONG_K { steps.row } else { steps.column });
        let (operand, next) = (operand.as_ptr(), steps.offset(batch, first, 0));
        let corner = operand.wrapping_add(next);
        let aligned = pack::is_aligned::<T, QUAD>(corner) && pack::is_aligned::<T, QUAD>(corner.wrapping_add(stride));
        let present = (total - first).min(lines) as u32;
        let regular = aligned && present == lines as u32;
        let mut panel = Self { operand, next, stride, present, regular, fetched: [[T::zeroed(); QUAD]; MOST] };
        panel.next += panel.offset(panel.first_quad());
        panel
    }

    /// Whether every line is present, and every quad aligned once `skipped` steps along K are behind.
    #[inline(always)]
    pub(super) fn is_regular(&self, skipped: usize) -> bool {
        self.regular && (!ALONG_K || skipped.is_multiple_of(QUAD))
    }

    /// Loads the next `steps` along K into registers, with zeros beyond them and beyond the last line.
    /// With `REGULAR`, the operand must be regular and the panel whole.
    #[inline(always)]
    pub(super) unsafe fn fetch<const REGULAR: bool>(&mut self, steps: usize) {
        for quad in 0..self.quads() {
            let (from, (line, k)) =
                (self.operand.wrapping_add(self.next + self.offset(self.distance(quad))), self.place(quad));
            let inside = |i: usize| {
                let (line, k) = if ALONG_K { (line, k + i) } else { (line + i, k) };
                ((line as u32) < self.present) & (k < steps)
            };
            // SAFETY: a whole regular panel lies within the operand, and of any other only what is inside is read.
            self.fetched[quad] = unsafe {
                if REGULAR { pack::load(from) } else { from_fn(|i| if inside(i) { *from.add(i) } else { T::zeroed() }) }
            };
        }
        self.next += self.offset((0, steps));
    }

    /// Stores what was fetched as the panel that starts at `start`.
    #[inline(always)]
    pub(super) unsafe fn publish(&self, shared: Shared<T::Total>, start: usize) {
        for quad in 0..self.quads() {
            let ((line, k), values) = (self.place(quad), self.fetched[quad].map(T::widen));
            let at = start + k * pitch(Self::LINES) + line;
            // SAFETY: the caller has room for the panel, and a quad across lines starts at a multiple of four.
            unsafe {
                if ALONG_K {
                    (0..QUAD).for_each(|i| shared.set_unchecked(at + i * pitch(Self::LINES), values[i]));
                } else {
                    shared.set_pack(at, values);
                }
            }
        }
    }

    #[inline(always)]
    fn quads(&self) -> usize {
        Self::LINES * Self::TILING.depth / QUAD / Self::TILING.threads()
    }

    /// The line and the k of the thread's first quad. Along K, two threads share each 32-byte sector.
    #[inline(always)]
    fn first_quad(&self) -> (usize, usize) {
        let (rank, across) = (thread::thread_idx_x() as usize % Self::TILING.threads(), Self::LINES / QUAD);
        if ALONG_K { (rank / 2, rank % 2 * QUAD) } else { (rank % across * QUAD, rank / across) }
    }

    /// The lines and the k from the thread's first quad to another.
    #[inline(always)]
    fn distance(&self, quad: usize) -> (usize, usize) {
        let (threads, slabs) = (Self::TILING.threads(), Self::TILING.depth / (2 * QUAD));
        if ALONG_K {
            (quad / slabs * threads / 2, quad % slabs * 2 * QUAD)
        } else {
            (0, quad * threads * QUAD / Self::LINES)
        }
    }

    #[inline(always)]
    fn place(&self, quad: usize) -> (usize, usize) {
        let ((line, k), (lines, further)) = (self.first_quad(), self.distance(quad));
        (line + lines, k + further)
    }

    #[inline(always)]
    fn offset(&self, (line, k): (usize, usize)) -> usize {
        if ALONG_K { line * self.stride + k } else { k * self.stride + line }
    }
}
