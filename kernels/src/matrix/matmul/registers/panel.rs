//! Moving an operand from global to shared memory, one panel at a time.

use super::Tiling;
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

/// One thread's share of the copying of an operand whose `lines` (rows of A, columns of B) run along K.
///
/// In shared memory a panel is always indexed `[k][line]`, whichever way the operand lies in global memory.
pub(super) struct Panel<T, const ALONG_K: bool> {
    tiling: Tiling,
    lines: usize,
    /// The thread's first element of the next panel.
    next: *const T,
    /// The step that is not 1: between lines if `ALONG_K`, and otherwise along K.
    stride: usize,
    /// The lines from the panel's first to the operand's last, up to the panel's own number.
    present: u32,
    /// Whether every line is present and every quad aligned.
    regular: bool,
    fetched: [[T; QUAD]; MOST],
}

impl<T: Factor, const ALONG_K: bool> Panel<T, ALONG_K> {
    /// Starts at line `first` of an operand that has `total` lines, and that runs along `axis` of C.
    #[inline(always)]
    pub(super) fn new(
        tiling: Tiling,
        axis: usize,
        operand: &[T],
        steps: Steps,
        (batch, first): (usize, usize),
        total: usize,
    ) -> Self {
        let (lines, stride) = (tiling.block[axis], if ALONG_K { steps.row } else { steps.column });
        let corner = operand.as_ptr().wrapping_add(steps.offset(batch, first, 0));
        let aligned = pack::is_aligned::<T, QUAD>(corner) && pack::is_aligned::<T, QUAD>(corner.wrapping_add(stride));
        let present = (total - first).min(lines) as u32;
        let regular = aligned && present == lines as u32;
        let mut panel =
            Self { tiling, lines, next: corner, stride, present, regular, fetched: [[T::zeroed(); QUAD]; MOST] };
        panel.next = corner.wrapping_add(panel.offset(panel.first_quad()));
        panel
    }

    /// Loads the next panel into registers, with zeros beyond the last line and beyond `remaining` steps along K.
    #[inline(always)]
    pub(super) unsafe fn fetch(&mut self, remaining: isize) {
        let address = |quad| self.next.wrapping_add(self.offset(self.distance(quad)));
        let has = |quad| quad < self.quads();
        // SAFETY: a regular panel lies wholly within the operand, and of any other only the elements within it are read.
        self.fetched = unsafe {
            if self.regular && remaining >= self.tiling.depth as isize {
                from_fn(|quad| if has(quad) { pack::load(address(quad)) } else { [T::zeroed(); QUAD] })
            } else {
                let remaining = remaining.min(self.tiling.depth as isize) as i32;
                from_fn(|quad| {
                    let (line, k) = self.place(quad);
                    let (line, k) = (line as u32, k as i32);
                    let inside = |i: u32| {
                        if ALONG_K {
                            (line < self.present) & (k + (i as i32) < remaining)
                        } else {
                            (line + i < self.present) & (k < remaining)
                        }
                    };
                    from_fn(|i| if has(quad) && inside(i as u32) { *address(quad).add(i) } else { T::zeroed() })
                })
            }
        };
        self.next = self.next.wrapping_add(self.offset((0, self.tiling.depth)));
    }

    /// Stores what was fetched as the panel that starts at `start`.
    #[inline(always)]
    pub(super) unsafe fn publish(&self, shared: Shared<T::Total>, start: usize) {
        for quad in 0..self.quads() {
            let ((line, k), values) = (self.place(quad), self.fetched[quad].map(T::widen));
            let at = start + k * pitch(self.lines) + line;
            // SAFETY: the caller has room for the panel, and a quad across lines starts at a multiple of four.
            unsafe {
                if ALONG_K {
                    (0..QUAD).for_each(|i| shared.set_unchecked(at + i * pitch(self.lines), values[i]));
                } else {
                    shared.set_pack(at, values);
                }
            }
        }
    }

    #[inline(always)]
    fn quads(&self) -> usize {
        self.lines * self.tiling.depth / QUAD / self.tiling.threads()
    }

    /// The line and the k of the thread's first quad. Along K, two threads share each 32-byte sector.
    #[inline(always)]
    fn first_quad(&self) -> (usize, usize) {
        let (rank, across) = (thread::thread_idx_x() as usize % self.tiling.threads(), self.lines / QUAD);
        if ALONG_K { (rank / 2, rank % 2 * QUAD) } else { (rank % across * QUAD, rank / across) }
    }

    /// The lines and the k from the thread's first quad to another.
    #[inline(always)]
    fn distance(&self, quad: usize) -> (usize, usize) {
        let (threads, slabs) = (self.tiling.threads(), self.tiling.depth / (2 * QUAD));
        if ALONG_K {
            (quad / slabs * threads / 2, quad % slabs * 2 * QUAD)
        } else {
            (0, quad * threads * QUAD / self.lines)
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
