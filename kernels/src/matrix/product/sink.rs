//! From sums to C.

use super::{Product, left_of};
use crate::matrix::matmul::Factor;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use core::marker::PhantomData;
use warpsmith_device::tensor::{Format, Square, afresh, rank};
use warpsmith_device::{Number, pack, unroll};

/// How a product's elements are stored, and what they are summed in: a tensor-core [`Format`], or [`Plain`].
pub trait Arithmetic {
    /// An element in memory.
    type Stored: Pod;
    /// A sum.
    type Total: Number;
    /// The exact value of an element.
    fn read(element: Self::Stored) -> Self::Total;
    /// The nearest element.
    fn round(sum: Self::Total) -> Self::Stored;
}

impl<F: Format> Arithmetic for F {
    type Stored = F::Element;
    type Total = F::Sum;
    #[inline(always)]
    fn read(element: F::Element) -> F::Sum {
        F::widen(element)
    }
    #[inline(always)]
    fn round(sum: F::Sum) -> F::Element {
        F::narrow(sum)
    }
}

/// The CUDA cores' arithmetic for `T`, which every GPU has.
#[derive(Debug)]
pub struct Plain<T>(PhantomData<T>);

impl<T: Factor> Arithmetic for Plain<T> {
    type Stored = T;
    type Total = T::Total;
    #[inline(always)]
    fn read(element: T) -> T::Total {
        element.widen()
    }
    #[inline(always)]
    fn round(sum: T::Total) -> T {
        T::narrow(sum)
    }
}

/// What becomes of each finished sum, before it is rounded. The main loops know nothing else of the result.
pub(super) trait Epilogue<S>: Copy {
    /// Whether [`apply`](Self::apply) wants the element's old value.
    fn reads_c(self) -> bool;
    /// The new value of C at `[row, column]`. A batch's rows are numbered on from one matrix to the next.
    fn apply(self, sum: S, place: [usize; 2], old: Option<S>) -> S;
}

/// `alpha · sum + beta · old`. With beta 0 the old value is not read, so it may be anything, NaN included.
#[derive(Clone, Copy)]
pub(super) struct Blend<S> {
    alpha: S,
    beta: S,
}

impl<S: Number> Epilogue<S> for Blend<S> {
    #[inline(always)]
    fn reads_c(self) -> bool {
        self.beta != S::ZERO
    }

    #[inline(always)]
    fn apply(self, sum: S, _: [usize; 2], old: Option<S>) -> S {
        old.map_or(sum.times(self.alpha), |old| old.times_plus(self.beta, sum.times(self.alpha)))
    }
}

/// Where a kernel's sums go: through an epilogue to C, or as they are to the parts of a cut tile.
pub(super) struct Sink<'a, A: Arithmetic, E> {
    pub product: &'a Product,
    pub epilogue: E,
    c: *mut A::Stored,
    parts: *mut A::Total,
}

/// A place in C, and how many rows and columns its matrix has from there.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub corner: [usize; 2],
    pub room: [u32; 2],
}

impl<'a, A: Arithmetic> Sink<'a, A, Blend<A::Total>> {
    #[inline(always)]
    pub fn blending(product: &'a Product, c: *mut u8, parts: *mut u8) -> Self {
        let [alpha, beta] = product.scales.map(|bits| match size_of::<A::Total>() {
            4 => bytemuck::cast(bits as u32),
            _ => bytemuck::cast(bits),
        });
        Self { product, epilogue: Blend { alpha, beta }, c: c.cast(), parts: parts.cast() }
    }
}

impl<A: Arithmetic, E: Epilogue<A::Total>> Sink<'_, A, E> {
    /// The window at these lines of `a` and `b`.
    #[inline(always)]
    pub fn window(&self, batch: usize, corner: [usize; 2]) -> Window {
        let [rows, columns] = self.product.as_stored([self.product.a.lines, self.product.b.lines]);
        let [row, column] = self.product.as_stored(corner);
        Window { corner: [batch * rows + row, column], room: [left_of(rows, row, !0), left_of(columns, column, !0)] }
    }

    /// A part's first sum, and the sums from row to row. It lies as a tile of C does.
    #[inline(always)]
    pub fn part(&self, part: u32) -> (*mut A::Total, u32) {
        let [rows, columns] = self.product.as_stored(self.product.deal.tile);
        (self.parts.wrapping_add((part * rows * columns) as usize), afresh(columns))
    }

    /// Finishes one element.
    ///
    /// # Safety
    /// It must be in the window's room, and no other thread's.
    #[inline(always)]
    pub unsafe fn put(&self, window: Window, [row, column]: [u32; 2], sum: A::Total) {
        let offset = row as usize * self.product.c_stride + column as usize;
        // SAFETY: the caller keeps the same rules.
        unsafe { self.put_at(window, ([row, column], offset), sum) };
    }

    /// [`put`](Self::put), for a caller who knows the element's `offset` from the window's corner.
    #[inline(always)]
    pub unsafe fn put_at(&self, window: Window, ([row, column], offset): ([u32; 2], usize), sum: A::Total) {
        let [top, left] = window.corner;
        let at = self.c.wrapping_add(top * self.product.c_stride + left).wrapping_add(offset);
        let (place, reads_c) = ([top + row as usize, left + column as usize], self.epilogue.reads_c());
        // SAFETY: the caller vouches for the element.
        unsafe { *at = A::round(self.epilogue.apply(sum, place, reads_c.then(|| A::read(*at)))) };
    }

    /// Finishes the sums of `ROWS` lines of `a` and `COLUMNS` of `b`, as far as the window reaches. `stage` must write
    /// them to the shared memory and at the pitch that it is given, lying as C does, and then wait for all the threads.
    /// Neighbouring threads take neighbouring columns of C, so their accesses coalesce at any alignment.
    ///
    /// # Safety
    /// `THREADS` neighbouring threads must call this. The sizes must be powers of two, and no more than the threads.
    /// `staging` must hold [`staged_sums`], and the rows of C be less than 4 GiB apart.
    #[inline(always)]
    pub unsafe fn drain<const ROWS: u32, const COLUMNS: u32, const THREADS: u32>(
        &self,
        staging: *mut A::Total,
        window: Window,
        stage: impl Fn((*mut A::Total, u32)),
    ) {
        // With these pitches, a spill meets no bank conflict.
        if self.product.swapped == 0 {
            stage((staging, COLUMNS + 8));
            // SAFETY: the sums are staged, and the caller vouches for the rest.
            unsafe { self.drain_stored::<ROWS, COLUMNS, THREADS>((staging, COLUMNS + 8), window) };
        } else {
            let staged = (staging, ROWS + 16 / size_of::<A::Total>() as u32);
            stage(staged);
            // SAFETY: as above.
            unsafe { self.drain_stored::<COLUMNS, ROWS, THREADS>(staged, window) };
        }
    }

    /// [`drain`](Self::drain) for rows and columns of C, once they are staged.
    #[inline(always)]
    pub unsafe fn drain_stored<const ROWS: u32, const COLUMNS: u32, const THREADS: u32>(
        &self,
        (staged, pitch): (*mut A::Total, u32),
        Window { corner: [top, left], room }: Window,
    ) {
        const TOGETHER: usize = 8;
        let (rank, step) = (rank() % THREADS, THREADS / COLUMNS);
        let (mut row, column) = (rank / COLUMNS, rank % COLUMNS);
        let rows = if column < room[1] { ROWS.min(room[0]) } else { 0 };
        // In 32 bits, each address is one instruction.
        let row_bytes = afresh((self.product.c_stride * size_of::<A::Stored>()) as u32) as usize;
        let mut to = self.c.wrapping_add(left + column as usize).wrapping_byte_add((top + row as usize) * row_bytes);
        let mut from = staged.wrapping_add((row * pitch + column) as usize);
        let place = |row: u32| [top + row as usize, left + column as usize];
        while !self.epilogue.reads_c() && row + (TOGETHER as u32 - 1) * step < rows {
            unroll(1);
            // SAFETY: these rows are staged.
            let sums: [_; TOGETHER] = from_fn(|i| unsafe { *from.add(i * (step * pitch) as usize) });
            for (i, &sum) in (0..).zip(&sums) {
                let at = to.wrapping_byte_add((i * step) as usize * row_bytes);
                // SAFETY: the row is in the window's room, where each element has one thread.
                unsafe { *at = A::round(self.epilogue.apply(sum, place(row + i * step), None)) };
            }
            let rows = TOGETHER as u32 * step;
            (row, from, to) = (
                row + rows,
                from.wrapping_add((rows * pitch) as usize),
                to.wrapping_byte_add(rows as usize * row_bytes),
            );
        }
        while row < rows {
            unroll(1);
            // The loads of C go together, ahead of the stores that might overlap them for all the compiler knows.
            let exists = |i: usize| row + i as u32 * step < rows;
            let at = |i: usize| to.wrapping_byte_add(i * step as usize * row_bytes);
            let old: [_; 4] = from_fn(|i| {
                // SAFETY: only an element in the window's room is read.
                if self.epilogue.reads_c() & exists(i) { unsafe { *at(i) } } else { Zeroable::zeroed() }
            });
            for (i, &old) in old.iter().enumerate() {
                unroll(0);
                if exists(i) {
                    // SAFETY: the row is staged.
                    let sum = unsafe { *from.add(i * (step * pitch) as usize) };
                    let old = self.epilogue.reads_c().then(|| A::read(old));
                    // SAFETY: the row is in the window's room, where each element has one thread.
                    unsafe { *at(i) = A::round(self.epilogue.apply(sum, place(row + i as u32 * step), old)) };
                }
            }
            (row, from, to) = (row + 4 * step, from.wrapping_add((4 * step * pitch) as usize), at(4));
        }
    }

    /// Writes a warp's `squares`, which lie side by side from `corner` of a tile, to a copy of the tile that lies as C
    /// does.
    ///
    /// # Safety
    /// The copy must be writable, and each of its rows aligned for two sums.
    #[inline(always)]
    pub unsafe fn spill(&self, squares: &[Square<A::Total>], corner: [u32; 2], (to, pitch): (*mut A::Total, u32)) {
        let lane = rank() % 32;
        let [row, column] = self.product.as_stored([corner[0] + lane / 4, corner[1] + lane % 4 * 2]);
        let (first, pitch) = (to.wrapping_add((row * pitch + column) as usize), pitch as usize);
        let pairs = squares.as_flattened().as_chunks::<2>().0.iter().enumerate();
        if self.product.swapped == 0 {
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
