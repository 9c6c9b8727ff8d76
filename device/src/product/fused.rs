//! The kernels of an [`epilogue!`](crate::epilogue): the main loops, with a sink that calls the function.
//!
//! Each instance adds to its author's build, so there are only a few, and none is swapped. Every other plan has a built-in
//! kernel leave its sums as parts, for the function's own `join`.

use super::ampere::{self, Tiling};
use super::hopper::{self, Maps, Ring};
use super::{Divisor, Job, Product, Sink, Window, join};
use crate::pattern::{Operands, Pattern, Role, Slot, Values};
use crate::tensor::format::Kind;
use crate::tensor::{Format, LINE_BYTES, Outbox, Square, TensorMap, rank, sync_warp, wgmma};
use crate::{Kernel, grid, prefetch, unroll};
use bytemuck::{Pod, Zeroable};
use core::any::TypeId;
use core::array::from_fn;
use core::marker::PhantomData;

pub use crate::tensor::format::Multiplicand;

/// The squares across each Hopper kernel's tile.
pub const WIDTHS: [usize; 3] = [16, 8, 4];
/// The rows, columns and depth of the Ampere kernel's.
pub const TILE: [u32; 3] = [128, 128, 32];

/// A function of an `epilogue!`. Its `Total` is a sum or two, and `finish` calls it.
///
/// # Safety
/// Only the macro implements it.
pub unsafe trait Epilogue: Pattern<Total: Pod> {
    type Factor: Multiplicand;
    type Output: Pod;
    const HAS_TABLES: bool;
    fn output(values: &Values<Self>) -> Self::Output;
}

type Sum<P> = <<P as Epilogue>::Factor as Multiplicand>::Sum;
type FormatOf<P> = <<P as Epilogue>::Factor as Multiplicand>::Format;

/// Stands for the left factor among an epilogue's parameters.
#[derive(Debug)]
pub struct Left<T>(PhantomData<T>);

/// What the host must know of a function, beside its operands.
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    pub factor: TypeId,
    pub group: usize,
    /// For each of the [`WIDTHS`].
    pub hopper: [Kernel<()>; 3],
    pub ampere: Kernel<()>,
    pub join: Kernel<()>,
}

impl Kernels {
    #[inline]
    pub fn of<P: Epilogue>([wide, middle, narrow, ampere, join]: [Kernel<()>; 5]) -> Self {
        Self {
            factor: TypeId::of::<P::Factor>(),
            group: const { group::<P>() },
            hopper: [wide, middle, narrow],
            ampere,
            join,
        }
    }
}

/// The bytes from one of an operand's elements to the next, along each axis of the result.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Steps {
    pub batch: isize,
    pub row: isize,
    pub column: isize,
}

const fn group<P: Epilogue>() -> usize {
    size_of::<P::Total>() / size_of::<Sum<P>>()
}

/// The squares that fill a box with elements of so many bytes, each from a group of sums; or 0 if no box can hold them.
pub const fn squares_in_box(bytes: usize, group: usize) -> usize {
    if matches!(bytes, 1 | 2 | 4 | 8) { LINE_BYTES as usize / 16 * group / bytes } else { 0 }
}

pub const fn hopper_threads<P: Epilogue>(width: usize) -> u32 {
    hopper::resident_threads::<FormatOf<P>>(WIDTHS[width])
}

pub const fn ampere_tiling<P: Epilogue>() -> Tiling {
    Tiling::of::<FormatOf<P>, { TILE[0] }, { TILE[1] }, { TILE[2] }>()
}

/// A function of `K` operands, with all that a launch gives it.
pub struct Fused<'a, P: Epilogue, const K: usize> {
    pub uniform: P::Uniform,
    pub origins: [*mut u8; K],
    pub steps: &'a [Steps; K],
    pub product: &'a Product,
    pub parts: *mut u8,
}

impl<P: Epilogue, const K: usize> Fused<'_, P, K> {
    /// # Safety
    /// As for [`hopper::run`], with a product that is not swapped, and operands that have all its elements.
    #[inline(always)]
    pub unsafe fn hopper<const SQUARES: usize>(self, maps: &Maps, ring: &Ring) {
        if const { size_of::<P::Factor>() <= 2 } {
            let product = &Product { swapped: 0, ..*self.product };
            // SAFETY: the caller keeps the same rules.
            unsafe { hopper::run::<FormatOf<P>, SQUARES, _>(maps, ring, core::ptr::null(), &Fused { product, ..self }) }
        }
    }

    /// # Safety
    /// The same, for [`ampere::run`].
    #[inline(always)]
    pub unsafe fn ampere(self, a: *const u8, b: *const u8) {
        if const { matches!(FormatOf::<P>::KIND, Kind::Bf16 | Kind::F16 | Kind::I8) } {
            let sink = &Fused { product: &Product { swapped: 0, ..*self.product }, ..self };
            // SAFETY: the caller keeps the same rules.
            unsafe { ampere::run::<FormatOf<P>, { TILE[0] }, { TILE[1] }, { TILE[2] }, false, _>([a, b], sink) }
        }
    }

    /// # Safety
    /// As for [`join::run`], with such operands.
    #[inline(always)]
    pub unsafe fn join(self, columns: Divisor) {
        // SAFETY: the caller keeps the same rules.
        unsafe { join::run(&self, columns) }
    }

    /// The operands' addresses at a place in the window, whose columns count sums.
    #[inline(always)]
    fn locate(&self, Window { batch, corner, .. }: Window, [row, column]: [u32; 2]) -> [*mut u8; K] {
        let place =
            [batch, corner[0] + row as usize, (corner[1] + column as usize) / Self::GROUP].map(|it| it as isize);
        from_fn(|k| {
            let Steps { batch, row, column } = self.steps[k];
            self.origins[k].wrapping_offset(place[0] * batch + place[1] * row + place[2] * column)
        })
    }

    /// Those so many rows and elements further on.
    #[inline(always)]
    fn moved(&self, at: [*mut u8; K], rows: u32, columns: u32) -> [*mut u8; K] {
        from_fn(|k| at[k].wrapping_offset(rows as isize * self.steps[k].row + columns as isize * self.steps[k].column))
    }

    /// Calls the function, which leaves its result among the `values`.
    #[inline(always)]
    fn call(&self, mut values: Values<P>, sums: &[Sum<P>]) -> Values<P> {
        // SAFETY: a total is a group of sums.
        P::finish(unsafe { *sums[..Self::GROUP].as_ptr().cast() }, &mut values, self.uniform);
        values
    }

    /// The same for the element at `at`, which must exist.
    #[inline(always)]
    unsafe fn call_at(&self, at: &[*mut u8; K], sums: &[Sum<P>]) -> Values<P> {
        // SAFETY: each operand has the element.
        self.call(unsafe { P::Operands::load::<1>(at, &[0; K])[0] }, sums)
    }

    /// Sends the sums in boxes of `IN_BOX` squares, as far as the window has every column of those. The function must
    /// never see a sum that is not the product's.
    #[inline(always)]
    unsafe fn send_boxes<const IN_BOX: usize, const GROUP: usize>(
        &self,
        sums: &[Square<Sum<P>>],
        window @ Window { batch, corner: [top, left], room }: Window,
        (outbox, map): (&mut Outbox, &TensorMap),
    ) -> usize {
        let (rank, group, width) = (rank() % wgmma::THREADS, GROUP as u32, 16 * IN_BOX as u32);
        let (row, column) = (rank / 32 * 16 + rank % 32 / 4, rank % 4 * 2);
        // A lane reads the operands of an existing row in place of a missing one's.
        let first = self.locate(window, [row.min(room[0] - 1), column]);
        let steps = self.steps.map(|it| [if row + 8 < room[0] { it.row } else { 0 }, it.column]);
        for (current, squares) in (0..).zip(sums.as_chunks::<IN_BOX>().0) {
            unroll(0);
            // What is left over goes two squares at a time.
            if (current + 1) * width > room[1] / 32 * 32 {
                return current as usize * IN_BOX;
            }
            let at = self.moved(first, 0, current * width / group);
            // SAFETY: those rows have all these columns, and the host allows boxes only for such operands.
            let values = unsafe { P::Operands::load_squares::<IN_BOX, GROUP>(&at, &steps) };
            let output = |i: usize| P::output(&self.call(values.as_flattened()[i], &squares.as_flattened()[i..]));
            let put_row = |half: usize| {
                for eighth in 0..2 * IN_BOX {
                    unroll(0);
                    let (i, place) =
                        (4 * eighth + 2 * half, [row + 8 * half as u32, (column + 8 * eighth as u32) / group]);
                    match GROUP {
                        // SAFETY: the squares fill the box, and each lane has its own places in it.
                        1 => unsafe { outbox.put(place, [output(i), output(i + 1)]) },
                        // SAFETY: as above.
                        _ => unsafe { outbox.put(place, [output(i)]) },
                    }
                }
            };
            if row < room[0] {
                put_row(0);
            }
            if row + 8 < room[0] {
                put_row(1);
            }
            sync_warp();
            let word = (left / GROUP * size_of::<P::Output>() / 2) as u32 + current * LINE_BYTES / 2;
            // SAFETY: the box is full as far as C has rows, and the caller vouches for the map.
            unsafe { outbox.send(map, [word, top as u32, batch as u32]) };
        }
        sums.len()
    }
}

impl<P: Epilogue, const K: usize> Sink for Fused<'_, P, K> {
    type Sum = Sum<P>;
    const GROUP: usize = group::<P>();
    const SENDS_SOME: bool = true;

    #[inline(always)]
    fn product(&self) -> &Product {
        self.product
    }

    #[inline(always)]
    fn parts(&self) -> *mut Sum<P> {
        self.parts.cast()
    }

    #[inline(always)]
    unsafe fn begin() {
        // The compiler may read a table at any time, so only a kernel that has none can start early.
        if !P::HAS_TABLES {
            // SAFETY: the caller has touched nothing.
            unsafe { grid::wait_for_earlier_kernels() };
        }
    }

    #[inline(always)]
    unsafe fn put(&self, window: Window, place: [u32; 2], sums: &[Sum<P>]) {
        let at = self.locate(window, place);
        // SAFETY: the caller vouches for the element.
        unsafe { P::Operands::store(&at, [self.call_at(&at, sums)]) }
    }

    #[inline(always)]
    unsafe fn drain_stored<const ROWS: u32, const COLUMNS: u32, const THREADS: u32>(
        &self,
        (staged, pitch): (*mut Sum<P>, u32),
        window: Window,
    ) {
        const TOGETHER: usize = 4;
        let (rank, across) = (rank() % THREADS, COLUMNS / Self::GROUP as u32);
        let (mut row, column, step) = (rank / across, rank % across * Self::GROUP as u32, THREADS / across);
        let (rows, first) = (ROWS.min(window.room[0]), self.locate(window, [0, column]));
        while column < window.room[1] && row < rows {
            unroll(1);
            // The loads of several rows go together. A thread that has fewer left makes its first one again.
            let own: [_; TOGETHER] = from_fn(|i| Some(row + i as u32 * step).filter(|&it| it < rows).unwrap_or(row));
            let at = own.map(|row| self.moved(first, row, 0));
            // SAFETY: the rows are staged and in the window's room, where each element has one thread.
            unsafe {
                let sums =
                    |i: usize| core::slice::from_raw_parts(staged.add((own[i] * pitch + column) as usize), Self::GROUP);
                let values: [_; TOGETHER] = from_fn(|i| self.call_at(&at[i], sums(i)));
                (0..TOGETHER).for_each(|i| P::Operands::store(&at[i], [values[i]]));
            }
            row += TOGETHER as u32 * step;
        }
    }

    #[inline(always)]
    unsafe fn send<const N: usize>(
        &self,
        sums: &[Square<Sum<P>>; N],
        job: Job,
        to: &mut Outbox,
        map: &TensorMap,
    ) -> usize {
        let window = self.product.window(job.batch, job.corner);
        if window.room[0] == 0 {
            return N;
        }
        macro_rules! boxes_of {
            ($(($squares:literal, $group:literal))*) => {$(
                if const { $squares <= N && $group == Self::GROUP && $squares == squares_in_box(size_of::<P::Output>(), $group) } {
                    // SAFETY: the caller vouches for the map.
                    return unsafe { self.send_boxes::<$squares, $group>(sums, window, (to, map)) };
                }
            )*};
        }
        boxes_of!((1, 1)(2, 1)(4, 1)(8, 1)(2, 2)(4, 2)(8, 2)(16, 2));
        0
    }

    /// Asks for the operands' lines, which then wait in the cache. Two threads have each row. Asking twice for a line
    /// would have every block queue for a broadcast one.
    #[inline(always)]
    fn prepare<const N: usize>(&self, job: Job) {
        let (window, rank) = (self.product.window(job.batch, job.corner), rank() % wgmma::THREADS);
        let slots = const { <P::Operands as Operands>::SLOTS };
        for (k, &Slot { role, size, .. }) in slots.iter().enumerate() {
            unroll(0);
            let in_line = (LINE_BYTES as usize / size * Self::GROUP).max(16) as u32;
            for column in (0..(16 * N as u32).div_ceil(2 * in_line)).map(|pair| (2 * pair + rank % 2) * in_line) {
                unroll(0);
                let is_new = (self.steps[k].row != 0 || rank < 2) & (self.steps[k].column != 0 || column == 0);
                if role == Role::In
                    && is_new & (rank / 2 < window.room[0]) & (column < window.room[1].min(16 * N as u32))
                {
                    prefetch::nearby(self.locate(window, [rank / 2, column])[k]);
                }
            }
        }
    }
}
