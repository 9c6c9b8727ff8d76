//! The built-in products' way from sums to C: `alpha · sum + beta · old`.

use crate::matrix::matmul::Factor;
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use core::marker::PhantomData;
use warpsmith_device::product::{Job, Product, Sink, Window};
use warpsmith_device::tensor::format::Tf32;
use warpsmith_device::tensor::{Format, Outbox, Square, TensorMap, afresh, rank};
use warpsmith_device::{Number, unroll};

/// How a product's elements are stored, and what they are summed in: a tensor-core [`Format`], or [`Plain`].
pub trait Arithmetic {
    /// An element in memory.
    type Stored: Pod;
    /// A sum.
    type Total: Number;
    /// The format in which the copy engine stores 16-bit elements. Only the tensor cores' kernels ask.
    type Boxed: Format;
    /// The exact value of an element.
    fn read(element: Self::Stored) -> Self::Total;
    /// The nearest element.
    fn round(sum: Self::Total) -> Self::Stored;
}

impl<F: Format> Arithmetic for F {
    type Stored = F::Element;
    type Total = F::Sum;
    type Boxed = F;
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
    type Boxed = Tf32;
    #[inline(always)]
    fn read(element: T) -> T::Total {
        element.widen()
    }
    #[inline(always)]
    fn round(sum: T::Total) -> T {
        T::narrow(sum)
    }
}

/// With beta 0 the old value is not read, so it may be anything, NaN included.
pub(super) struct Blend<'a, A: Arithmetic> {
    product: &'a Product,
    alpha: A::Total,
    beta: A::Total,
    c: *mut A::Stored,
    parts: *mut A::Total,
}

impl<'a, A: Arithmetic> Blend<'a, A> {
    #[inline(always)]
    pub fn new(product: &'a Product, c: *mut u8, parts: *mut u8) -> Self {
        let [alpha, beta] = product.scales.map(|bits| match size_of::<A::Total>() {
            4 => bytemuck::cast(bits as u32),
            _ => bytemuck::cast(bits),
        });
        Self { product, alpha, beta, c: c.cast(), parts: parts.cast() }
    }

    #[inline(always)]
    pub fn reads_c(&self) -> bool {
        self.beta != Number::ZERO
    }

    #[inline(always)]
    fn apply(&self, sum: A::Total, old: Option<A::Total>) -> A::Total {
        old.map_or(sum.times(self.alpha), |old| old.times_plus(self.beta, sum.times(self.alpha)))
    }

    /// The window's first row and column, with a batch's rows numbered on from one matrix to the next.
    #[inline(always)]
    fn corner(&self, Window { batch, corner: [row, column], .. }: Window) -> [usize; 2] {
        [batch * self.product.as_stored([self.product.a.lines, self.product.b.lines])[0] + row, column]
    }

    /// [`put`](Sink::put), for a caller who knows the element's `offset` from the window's corner.
    #[inline(always)]
    pub unsafe fn put_at(&self, window: Window, offset: usize, sum: A::Total) {
        let [top, left] = self.corner(window);
        let at = self.c.wrapping_add(top * self.product.c_stride + left).wrapping_add(offset);
        // SAFETY: the caller vouches for the element.
        unsafe { *at = A::round(self.apply(sum, self.reads_c().then(|| A::read(*at)))) };
    }
}

impl<A: Arithmetic> Sink for Blend<'_, A> {
    type Sum = A::Total;

    #[inline(always)]
    fn product(&self) -> &Product {
        self.product
    }

    #[inline(always)]
    fn parts(&self) -> *mut A::Total {
        self.parts
    }

    #[inline(always)]
    unsafe fn put(&self, window: Window, [row, column]: [u32; 2], sums: &[A::Total]) {
        // SAFETY: the caller keeps the same rules.
        unsafe { self.put_at(window, row as usize * self.product.c_stride + column as usize, sums[0]) };
    }

    #[inline(always)]
    unsafe fn drain_stored<const ROWS: u32, const COLUMNS: u32, const THREADS: u32>(
        &self,
        (staged, pitch): (*mut A::Total, u32),
        window: Window,
    ) {
        const TOGETHER: usize = 8;
        let ([top, left], room) = (self.corner(window), window.room);
        let (rank, step) = (rank() % THREADS, THREADS / COLUMNS);
        let (mut row, column) = (rank / COLUMNS, rank % COLUMNS);
        let rows = if column < room[1] { ROWS.min(room[0]) } else { 0 };
        // In 32 bits, each address is one instruction.
        let row_bytes = afresh((self.product.c_stride * size_of::<A::Stored>()) as u32) as usize;
        let mut to = self.c.wrapping_add(left + column as usize).wrapping_byte_add((top + row as usize) * row_bytes);
        let mut from = staged.wrapping_add((row * pitch + column) as usize);
        while !self.reads_c() && row + (TOGETHER as u32 - 1) * step < rows {
            unroll(1);
            // SAFETY: these rows are staged.
            let sums: [_; TOGETHER] = from_fn(|i| unsafe { *from.add(i * (step * pitch) as usize) });
            for (i, &sum) in (0..).zip(&sums) {
                let at = to.wrapping_byte_add((i * step) as usize * row_bytes);
                // SAFETY: the row is in the window's room, where each element has one thread.
                unsafe { *at = A::round(self.apply(sum, None)) };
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
                if self.reads_c() & exists(i) { unsafe { *at(i) } } else { Zeroable::zeroed() }
            });
            for (i, &old) in old.iter().enumerate() {
                unroll(0);
                if exists(i) {
                    // SAFETY: the row is staged.
                    let sum = unsafe { *from.add(i * (step * pitch) as usize) };
                    let old = self.reads_c().then(|| A::read(old));
                    // SAFETY: the row is in the window's room, where each element has one thread.
                    unsafe { *at(i) = A::round(self.apply(sum, old)) };
                }
            }
            (row, from, to) = (row + 4 * step, from.wrapping_add((4 * step * pitch) as usize), at(4));
        }
    }

    /// Four squares at a time, for a 16-bit C that is not read.
    #[inline(always)]
    unsafe fn send<const N: usize>(
        &self,
        sums: &[Square<A::Total>; N],
        job: Job,
        to: &mut Outbox,
        map: &TensorMap,
    ) -> usize {
        if const { size_of::<A::Stored>() != 2 } {
            return 0;
        }
        let (product, count) = (self.product, N.min(4));
        for chunk in 0..N.div_ceil(4) {
            unroll(0);
            // Boxes are of one size, so the last may overlap the one before, and store the same values again.
            let first = (4 * chunk).min(N - count);
            let finish =
                |square: usize, i: usize| bytemuck::cast(self.apply(sums[first + square.min(count - 1)][i], None));
            let squares: [Square<f32>; 4] = from_fn(|square| from_fn(|i| finish(square, i)));
            let [y, x] = product.as_stored([job.corner[0] as u32, (job.corner[1] + 16 * first) as u32]);
            // SAFETY: the caller vouches for the map.
            unsafe { to.store::<A::Boxed>(&squares[..count], product.swapped != 0, map, [x, y, job.batch as u32]) };
        }
        N
    }
}
