//! A function of whole rows, along an array's last axis.
//!
//! A row belongs to a team, which is one row of the grid's threads: part of a warp, a block, or a cluster of blocks. The
//! host sizes the team so that its registers hold the row, which is then read once. What is left over of a longer row is
//! read again at each use.

mod expression;
mod team;

pub use expression::Row;

use super::lanes::{Lanes, Stored};
use crate::grid::{self, Stride};
use crate::parameter::{Division, Form, Needs, Wired, global, parameters};
use crate::pattern::plan::Large;
use crate::tensor::afresh;
use crate::unroll;
use bytemuck::{Pod, Zeroable};
use core::marker::PhantomData;
use expression::{Evaluate, Part, Span};

/// Where an array's rows lie. Strides count elements.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Lines {
    pub address: usize,
    pub count: usize,
    pub len: usize,
    /// Along up to three axes of rows, the fastest last.
    pub strides: [isize; 3],
    /// The sizes of the last two of those, if `is_uneven`. There are then fewer than 2³¹ rows.
    pub sizes: [Large; 2],
    pub is_uneven: u32,
    /// From each element of a row to the next, in bytes.
    pub step: i32,
}

/// An array to read, which iterates over this team's rows. Each is a [`Row`].
///
/// All of a kernel's `Rows` are broadcast to the shape of its `RowsMut`, so they can be zipped.
#[derive(Clone, Debug)]
pub struct Rows<T> {
    place: Lines,
    form: Form,
    mine: Stride,
    element: PhantomData<*const T>,
}

/// An array to write, which iterates over this team's rows.
#[derive(Debug)]
pub struct RowsMut<T>(Rows<T>);

/// An array to write with one element for each row. It iterates over this team's, each of which has `store(value)`.
#[derive(Debug)]
pub struct PerRow<T>(Rows<T>);

parameters! {
    [T: Stored] Rows<T>: Lines, Wired<Self>, Needs::divided::<T>("rows", Division::Rows),
        |place, form| Self { place, form, mine: grid::rows(place.count), element: PhantomData };
    [T: Stored] RowsMut<T>: Lines, Wired<Self>, Needs::divided::<T>("rows-mut", Division::Rows),
        |place, form| Self(Rows::receive(place, form));
    [T: Stored] PerRow<T>: Lines, Wired<Self>, Needs::divided::<u8>("per-row", Division::Rows).holding::<T>(),
        |place, form| Self(Rows::receive(place, form));
}

/// One row in memory.
#[derive(Clone, Copy, Debug)]
struct Line<T> {
    start: *mut T,
    step: isize,
    span: Span,
}

/// One row to read.
#[derive(Clone, Copy, Debug)]
pub struct Source<T>(Line<T>, Columns);

/// One row to write.
#[derive(Debug)]
pub struct RowMut<T>(Line<T>);

/// One row's element of a [`PerRow`].
#[derive(Debug)]
pub struct Summary<T>(*mut T);

impl<T> Rows<T> {
    #[inline(always)]
    fn line(&self, number: usize) -> Line<T> {
        let Lines { address, len, strides, sizes, is_uneven, step, .. } = self.place;
        let mut offset = (number as isize).wrapping_mul(strides[2]);
        if is_uneven != 0 {
            let (rest, k) = sizes[1].split(number as u32);
            let (i, j) = sizes[0].split(rest);
            offset = i as isize * strides[0] + j as isize * strides[1] + k as isize * strides[2];
        }
        let step = if self.form.lanes == 1 { step as isize } else { size_of::<T>() as isize };
        let (start, form) = (global::<T>(address).wrapping_offset(offset), self.form);
        Line {
            start,
            step,
            span: Span { len, number, form, address: start.addr() as u32, size: size_of::<T>() as u32 },
        }
    }
}

impl<T: Stored> Line<T> {
    #[inline(always)]
    fn at(self, column: usize) -> *mut T {
        self.start.wrapping_byte_offset(column as isize * self.step)
    }

    /// Where a pack that this thread holds starts. The compiler cannot see into this, and so cannot work it out in two
    /// ways: each use of the row finds the same address, and the pack is loaded once and stays in registers.
    #[cuda_std::gpu_only]
    #[inline(always)]
    fn held(self, Columns { first, step, last, .. }: Columns, pack: usize) -> *mut T {
        let address: usize;
        // SAFETY: it touches only registers.
        unsafe {
            core::arch::asm!("{{ .reg .b32 c; mad.lo.u32 c, {1}, {2}, {3}; min.u32 c, c, {4}; mad.wide.s32 {0}, c, {5}, {6}; }}",
                out(reg64) address, in(reg32) pack as u32, in(reg32) step, in(reg32) first, in(reg32) last,
                in(reg32) self.step as i32, in(reg64) self.start.addr(), options(pure, nomem, nostack));
        }
        global(address)
    }
}

impl<T: Stored> Iterator for Rows<T> {
    type Item = Source<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Source<T>> {
        let line = self.mine.next().map(|number| self.line(number))?;
        Some(Source(line, line.span.columns()))
    }
}

impl<T> Iterator for RowsMut<T> {
    type Item = RowMut<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<RowMut<T>> {
        self.0.mine.next().map(|number| RowMut(self.0.line(number)))
    }
}

impl<T> Iterator for PerRow<T> {
    type Item = Summary<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Summary<T>> {
        self.0.mine.next().map(|number| Summary(self.0.line(number).start))
    }
}

impl<T: Stored> Evaluate for Source<T> {
    type Item = T::Value;
    type Loaded = Lanes<T>;

    #[inline(always)]
    fn span(&self) -> Span {
        self.0.span
    }

    #[inline(always)]
    unsafe fn load(&self, part: Part) -> Lanes<T> {
        if self.0.span.form.is_peeled && part.row != self.0.span.number {
            // SAFETY: the rows have one length and no gaps, but another's packs start at other columns.
            return unsafe { Lanes::load(self.0.at(part.first), part.lanes, false) };
        }
        let from = match part.held {
            Some(pack) if pack < self.0.span.form.held => self.0.held(self.1, pack),
            Some(_) => self.0.at(self.1.single.min(self.0.span.len as u32 - 1) as usize),
            None => self.0.at(part.first),
        };
        // SAFETY: it is a pack of the row, which nothing writes, and the host has aligned those of this form.
        unsafe { Lanes::fetch(from, part.lanes) }
    }

    #[inline(always)]
    fn item(&self, loaded: &Lanes<T>, _: usize, lane: usize) -> T::Value {
        loaded.get(lane)
    }
}

impl<T: Stored> RowMut<T> {
    /// Writes the row, rounding each value once.
    #[inline(always)]
    pub fn store(self, row: impl Row<Item = T::Value>) {
        self.0.span.each_part(
            #[inline(always)]
            |part @ Part { lanes, .. }| {
                // SAFETY: it is a part of one of the kernel's rows.
                let loaded = unsafe { row.load(part) };
                let values = Lanes::<T>::from_fn(lanes, |lane| row.item(&loaded, part.first, lane));
                // SAFETY: the row is this team's, and a part that exists is this thread's.
                unsafe { values.store_if(part.exists, self.0.at(part.first), lanes) };
            },
        );
    }
}

impl<T: Stored> Summary<T> {
    /// Writes the value that the team's first thread gives.
    #[inline(always)]
    pub fn store(self, value: T::Value) {
        if grid::index() == 0 {
            // SAFETY: the element is this team's.
            unsafe { *self.0 = T::stored(value) };
        }
    }
}

/// The first columns of the packs that a thread holds, as far as they do not pass the row's last.
#[derive(Clone, Copy, Debug)]
struct Columns {
    first: u32,
    step: u32,
    last: u32,
    /// Its column in a peeled row's ends, which may be past the row.
    single: u32,
    /// Where the row's packs end.
    end: usize,
}

impl Span {
    /// Worked out afresh, or the compiler would keep every column in a register for the whole loop over rows.
    #[inline(always)]
    fn columns(self) -> Columns {
        let ([rank, team], lanes) =
            ([grid::index(), grid::threads()].map(|it| afresh(it as u32)), self.form.lanes as u32);
        let (mut head, mut end, len) = (0, self.len, self.len as u32);
        if self.form.is_peeled {
            head = (afresh(self.address) / self.size).wrapping_neg() % lanes;
            end = (len - (len - head) % lanes) as usize;
        }
        Columns {
            first: head + rank * lanes,
            step: team * lanes,
            last: (end - self.form.lanes).min(i32::MAX as usize) as u32,
            single: rank + if rank < head { 0 } else { end as u32 - head },
            end,
        }
    }

    /// Visits this thread's parts. The held ones have no branch between them, so what one pass computes of those can stay
    /// in registers for the next.
    #[inline(always)]
    fn each_part(self, mut visit: impl FnMut(Part)) {
        let (Columns { first, step, last, single, end }, Form { lanes, held, is_peeled }) = (self.columns(), self.form);
        let row = self.number;
        if is_peeled {
            let last = self.len as u32 - 1;
            visit(Part { row, held: Some(held), first: single.min(last) as usize, lanes: 1, exists: single <= last });
        }
        for pack in 0..held {
            unroll(0);
            let column = first + pack as u32 * step;
            visit(Part { row, held: Some(pack), first: column.min(last) as usize, lanes, exists: column <= last });
        }
        for first in Stride::new((first + held as u32 * step) as usize, end, step as usize) {
            unroll(1);
            visit(Part { row, held: None, first, lanes, exists: true });
        }
    }
}
