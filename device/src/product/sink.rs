//! From sums to C.

use super::{Job, Product, left_of};
use crate::tensor::{Outbox, Square, TensorMap, afresh, rank};
use crate::{Number, grid, pack};

/// A place in a matrix of C, and how many rows and columns that has from there.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub batch: usize,
    pub corner: [usize; 2],
    pub room: [u32; 2],
}

/// Where a kernel's sums go: finished to C, or as they are to the parts of a cut tile. The main loops know nothing else
/// of the result.
pub trait Sink {
    type Sum: Number;
    /// The neighbouring sums in a row that make one element of C.
    const GROUP: usize = 1;
    /// Whether [`send`](Self::send) may leave some squares of a launch in which it takes others.
    const SENDS_SOME: bool = false;

    fn product(&self) -> &Product;
    fn parts(&self) -> *mut Self::Sum;

    /// Finishes the element whose first sum is at `place` in the window.
    ///
    /// # Safety
    /// It must be in the window's room, and no other thread's.
    unsafe fn put(&self, window: Window, place: [u32; 2], sums: &[Self::Sum]);

    /// [`drain`](Self::drain) for rows and columns of C, once they are staged.
    ///
    /// # Safety
    /// As for that.
    unsafe fn drain_stored<const ROWS: u32, const COLUMNS: u32, const THREADS: u32>(
        &self,
        staged: (*mut Self::Sum, u32),
        window: Window,
    );

    /// Has the copy engine store a warpgroup's sums, or their first squares, and gives the number of those.
    ///
    /// # Safety
    /// The map must be C's, and the block wait for its stores before it exits.
    unsafe fn send<const N: usize>(
        &self,
        sums: &[Square<Self::Sum>; N],
        job: Job,
        to: &mut Outbox,
        map: &TensorMap,
    ) -> usize;

    /// Tells it of a warpgroup's job, `N` squares wide, before that is multiplied.
    #[inline(always)]
    fn prepare<const N: usize>(&self, _: Job) {}

    /// Lets the kernel start beside the end of the one before it.
    ///
    /// # Safety
    /// A thread must call this before it touches global memory.
    #[inline(always)]
    unsafe fn begin() {
        // SAFETY: as the caller promises, and the kernel takes no slice.
        unsafe { grid::wait_for_earlier_kernels() };
    }

    /// A part's first sum, and the sums from row to row. It lies as a tile of C does.
    #[inline(always)]
    fn part(&self, part: u32) -> (*mut Self::Sum, u32) {
        let [rows, columns] = self.product().as_stored(self.product().deal.tile);
        (self.parts().wrapping_add((part * rows * columns) as usize), afresh(columns))
    }

    /// Finishes the sums of `ROWS` lines of `a` and `COLUMNS` of `b`, as far as the window reaches. `stage` must write
    /// them to the shared memory and at the pitch that it is given, lying as C does, and then wait for all the threads.
    /// Neighbouring threads take neighbouring columns of C, so their accesses coalesce at any alignment.
    ///
    /// # Safety
    /// `THREADS` neighbouring threads must call this. The sizes must be powers of two, and no more than the threads.
    /// `staging` must hold [`staged_sums`], and the rows of C be less than 4 GiB apart.
    #[inline(always)]
    unsafe fn drain<const ROWS: u32, const COLUMNS: u32, const THREADS: u32>(
        &self,
        staging: *mut Self::Sum,
        window: Window,
        stage: impl Fn((*mut Self::Sum, u32)),
    ) {
        // With these pitches, a spill meets no bank conflict.
        if self.product().swapped == 0 {
            stage((staging, COLUMNS + 8));
            // SAFETY: the sums are staged, and the caller vouches for the rest.
            unsafe { self.drain_stored::<ROWS, COLUMNS, THREADS>((staging, COLUMNS + 8), window) };
        } else {
            let staged = (staging, ROWS + 16 / size_of::<Self::Sum>() as u32);
            stage(staged);
            // SAFETY: as above.
            unsafe { self.drain_stored::<COLUMNS, ROWS, THREADS>(staged, window) };
        }
    }
}

impl Product {
    /// The window at these lines of `a` and `b`.
    #[inline(always)]
    pub fn window(&self, batch: usize, corner: [usize; 2]) -> Window {
        let ([rows, columns], corner) = (self.as_stored([self.a.lines, self.b.lines]), self.as_stored(corner));
        Window { batch, corner, room: [left_of(rows, corner[0], !0), left_of(columns, corner[1], !0)] }
    }

    /// Writes a warp's `squares`, which lie side by side from `corner` of a tile, to a copy of the tile that lies as C
    /// does.
    ///
    /// # Safety
    /// The copy must be writable, and each of its rows aligned for two sums.
    #[inline(always)]
    pub(super) unsafe fn spill<S: Number>(&self, squares: &[Square<S>], corner: [u32; 2], (to, pitch): (*mut S, u32)) {
        let lane = rank() % 32;
        let [row, column] = self.as_stored([corner[0] + lane / 4, corner[1] + lane % 4 * 2]);
        let (first, pitch) = (to.wrapping_add((row * pitch + column) as usize), pitch as usize);
        let pairs = squares.as_flattened().as_chunks::<2>().0.iter().enumerate();
        if self.swapped == 0 {
            // SAFETY: the caller vouches for the copy and its alignment, and each lane has its own places in it.
            pairs.for_each(|(i, &pair)| unsafe { pack::store(first.add(i % 2 * 8 * pitch + i / 2 * 8), pair) });
        } else {
            for (i, &[left, right]) in pairs {
                let to = first.wrapping_add(i / 2 * 8 * pitch + i % 2 * 8);
                // SAFETY: as above.
                unsafe { (*to, *to.add(pitch)) = (left, right) };
            }
        }
    }
}

/// The most sums that these lines take in a [`Sink::drain`].
pub(super) const fn staged_sums([a, b]: [u32; 2]) -> u32 {
    a * b + if 8 * a > 4 * b { 8 * a } else { 4 * b }
}
