//! The product for vectors, and for matrices with a side of a few elements, which would leave a fixed tile empty.
//!
//! The host fits the tile to the shape: it may hold many whole products of a batch, and its threads may share out K.
//! An element is used too few times to repay staging it, so threads read straight through the cache.

use super::{Arithmetic, Blend, Plain};
use bytemuck::{Pod, Zeroable};
use core::array::from_fn;
use cuda_std::shared::dynamic_shared_mem;
use half::{bf16, f16};
use warpsmith_device::product::{Product, Side, Sink, Window, left_of};
use warpsmith_device::tensor::{afresh, multiply_high, rank};
use warpsmith_device::{Number, block, grid, kernel, unroll};

/// The threads in a block.
pub const THREADS: u32 = 256;
/// The lines of `a` that a thread has. It has as many of `b`, or one.
pub const SIDE: usize = 4;

/// One axis of a block's threads: a field of bits in a thread's number.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Axis {
    /// The threads along it, a power of two.
    pub threads: u32,
    /// Its lowest bit.
    pub shift: u32,
}

impl Axis {
    #[inline(always)]
    fn of(self, rank: u32) -> u32 {
        (rank >> self.shift) & (self.threads - 1)
    }

    /// A thread's lines, of which neighbouring threads have neighbouring ones.
    #[inline(always)]
    fn lines(self, rank: u32) -> [u32; SIDE] {
        from_fn(|i| self.of(rank) + i as u32 * self.threads)
    }
}

/// How a block's threads divide its work.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Cut {
    /// Along the lines of `a`, and of `b`.
    pub lines: [Axis; 2],
    /// Along K.
    pub slices: Axis,
    /// Along the batch. If a tile has several products, they are whole and never cut.
    pub products: Axis,
}

impl Cut {
    /// The elements along K in a step.
    pub const fn depth(&self) -> u32 {
        4 * self.slices.threads
    }

    /// The sums that shared memory must hold for a tile.
    pub const fn sums(&self, tile: [u32; 2]) -> u32 {
        ((self.products.threads * tile[0] * tile[1]) | 1) * self.slices.threads
    }
}

/// The blocks that the registers let a multiprocessor hold, if a thread has so many `columns`.
pub const fn resident<A: Arithmetic>(columns: usize) -> u32 {
    (if columns == 1 { 4 } else { 3 }) - size_of::<A::Total>() as u32 / 8
}

/// Each block takes the deal's jobs, whose batches count in the cut's products. A thread has `COLUMNS` lines of `b`.
///
/// # Safety
/// The block must have [`THREADS`] threads, and shared memory for [`Cut::sums`]. The product may be swapped only if the
/// tile has one line of `b`, and the pointers must hold its matrices and parts.
#[kernel(
    A in [Plain<f32>, Plain<f64>, Plain<bf16>, Plain<f16>, Plain<u32>, Plain<i64>],
    COLUMNS in [1, 4],
    max_threads = THREADS, min_blocks = resident::<A>(COLUMNS),
)]
pub unsafe fn product_thin<A: Arithmetic, const COLUMNS: usize>(
    c: *mut u8,
    parts: *mut u8,
    #[grid_constant] product: &Product,
    a: *const u8,
    b: *const u8,
    #[grid_constant] cut: &Cut,
) {
    let sink = &Blend::new(product, c, parts);
    // SAFETY: the caller keeps the same rules.
    unsafe { if COLUMNS == 1 { run::<A, 1, 4>([a, b], sink, cut) } else { run::<A, COLUMNS, 2>([a, b], sink, cut) } }
}

/// A thread has `SIDE × COLUMNS` sums, and loads `AHEAD` elements of each line before it uses any.
#[inline(always)]
unsafe fn run<A: Arithmetic, const COLUMNS: usize, const AHEAD: usize>(
    [a, b]: [*const u8; 2],
    sink: &Blend<A>,
    cut: &Cut,
) {
    let (product, shared) = (sink.product(), dynamic_shared_mem::<u8>().cast::<A::Total>());
    for job in product.deal.jobs(1) {
        unroll(1);
        let (batch, [top, left], tile) = (job.batch * cut.products.threads as usize, job.corner, product.deal.tile);
        let count = left_of(product.batches, batch, cut.products.threads);
        let (height, width) = (left_of(product.a.lines, top, tile[0]), left_of(product.b.lines, left, tile[1]));
        let first = job.first as usize * cut.depth() as usize;
        let end = product.k.min(first + job.steps as usize * cut.depth() as usize);

        let me = rank();
        let (mine, slice) = (cut.products.of(me), cut.slices.of(me));
        let (rows, columns) = (cut.lines[0].lines(me), cut.lines[1].lines(me));
        let has_work = mine < count && rows[0] < height && columns[0] < width;
        let mut remaining = if has_work { (end - first) as i64 - i64::from(slice) } else { 0 };
        let corner = |line| [batch + mine as usize, line, first + slice as usize];
        let mut a = Lines::<A, SIDE>::new((a, &product.a), corner(top), (rows, height), cut);
        let mut b = Lines::<A, COLUMNS>::new((b, &product.b), corner(left), (columns, width), cut);
        let mut sums = [[A::Total::ZERO; COLUMNS]; SIDE];
        // SAFETY: no job touches global memory before this, and the kernel takes no slice.
        unsafe { grid::wait_for_earlier_kernels() };
        while remaining > 0 {
            unroll(1);
            let near = remaining.min(1 << 30) as u32;
            let exists = |i: usize| i as u32 * cut.slices.threads < near;
            // SAFETY: what exists is within the job's part of K.
            let factors: [_; AHEAD] = from_fn(|i| unsafe { (a.next(exists(i)), b.next(exists(i))) });
            for (left, right) in &factors {
                sums = from_fn(|i| from_fn(|j| A::read(left[i]).times_plus(A::read(right[j]), sums[i][j])));
            }
            remaining -= i64::from(AHEAD as u32 * cut.slices.threads);
        }

        // Each slice leaves a plane of sums, in the order of C.
        let (len, me) = (count * height * width, rank());
        let (mine, slice) = (cut.products.of(me), cut.slices.of(me));
        let (rows, columns) = (cut.lines[0].lines(me), cut.lines[1].lines(me));
        block::sync();
        for (sums, &row) in sums.iter().zip(&rows) {
            let start = slice * (len | 1) + (mine * height + row) * width;
            for (&sum, &column) in sums.iter().zip(&columns) {
                if (mine < count) & (row < height) & (column < width) {
                    // SAFETY: the caller vouches for the planes, and each place in them has one thread.
                    unsafe { *shared.add((start + column) as usize) = sum };
                }
            }
        }
        block::sync();
        let (shape, window) = ([len, product.as_stored([height, width])[1]], product.window(batch, job.corner));
        // SAFETY: the planes are full, and the tile is this job's.
        unsafe { finish(sink, (shared, cut.slices.threads), shape, (window, job.part)) };
    }
}

/// A thread's way along `N` lines of an operand.
struct Lines<A: Arithmetic, const N: usize> {
    next: [*const A::Stored; N],
    step: usize,
}

impl<A: Arithmetic, const N: usize> Lines<A, N> {
    /// Those `lines` from a corner. Any beyond the `present` repeat the last.
    #[inline(always)]
    fn new(
        (start, side): (*const u8, &Side),
        [batch, line, k]: [usize; 3],
        (lines, present): ([u32; SIDE], u32),
        cut: &Cut,
    ) -> Self {
        let (corner, [across, along]) = (side.at::<A::Stored>(start, batch, line, k), side.as_stored([side.stride, 1]));
        let next = from_fn(|i| corner.wrapping_add(lines[i].min(present - 1) as usize * across));
        Self { next, step: along * cut.slices.threads as usize }
    }

    /// Each line's next element, or zeros unless that `exists`.
    #[inline(always)]
    unsafe fn next(&mut self, exists: bool) -> [A::Stored; N] {
        // SAFETY: the caller vouches for what exists.
        let elements = self.next.map(|at| if exists { unsafe { *at } } else { Zeroable::zeroed() });
        // Otherwise the compiler would keep an address for each line at each step ahead.
        let step = afresh(self.step * size_of::<A::Stored>());
        self.next = self.next.map(|at| at.wrapping_byte_add(step));
        elements
    }
}

/// Adds up the planes of `len` sums in rows of `width`, and stores them as one flat run, which coalesces however short
/// the rows are.
#[inline(always)]
unsafe fn finish<A: Arithmetic>(
    sink: &Blend<A>,
    (first_plane, planes): (*mut A::Total, u32),
    [len, width]: [u32; 2],
    (window, part): (Window, Option<u32>),
) {
    let is_plain = planes == 1 && part.is_none() && !sink.reads_c();
    if is_plain && width as usize == sink.product().c_stride {
        // SAFETY: each sum in the plane is one thread's, and so is its place in C.
        each::<4>([len, width], |index, _| unsafe { sink.put_at(window, index, *first_plane.add(index)) });
    } else if is_plain {
        // SAFETY: as above.
        each::<4>([len, width], |index, place| unsafe { sink.put(window, place, &[*first_plane.add(index)]) });
    } else {
        each::<1>([len, width], |index, place @ [row, column]| {
            let mut total = A::Total::ZERO;
            for plane in 0..planes {
                unroll(4);
                // SAFETY: each plane has this sum.
                total = total.plus(unsafe { *first_plane.add(index + (plane * (len | 1)) as usize) });
            }
            match part.map(|part| sink.part(part)) {
                // SAFETY: the place in the part is this thread's.
                Some((start, pitch)) => unsafe { *start.add((row * pitch + column) as usize) = total },
                // SAFETY: and so is the place in C.
                None => unsafe { sink.put(window, place, &[total]) },
            }
        });
    }
}

/// Visits this thread's share of a few thousand elements in rows of `width`: the number of each, and its place.
#[inline(always)]
fn each<const TOGETHER: u32>([len, width]: [u32; 2], visit: impl Fn(usize, [u32; 2])) {
    let (mut index, inverse) = (rank(), u32::MAX / width.max(1));
    let visit = |index: u32| {
        let row = multiply_high(index + 1, inverse);
        visit(index as usize, [row, index - row * width]);
    };
    while TOGETHER > 1 && index + (TOGETHER - 1) * THREADS < len {
        unroll(1);
        (0..TOGETHER).for_each(|i| visit(index + i * THREADS));
        index += TOGETHER * THREADS;
    }
    while index < len {
        unroll(1);
        visit(index);
        index += THREADS;
    }
}
