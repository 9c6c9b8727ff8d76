//! A cell from its neighbours, in one to three dimensions.
//!
//! A thread takes a pack along the last axis, and marches with it along the first. Each neighbour is loaded as a pure
//! function of its place, so one that several of those cells share is loaded once and stays in registers. The cache
//! serves the halo that a thread shares with others.

use super::Strides;
use super::lanes::{Lanes, Stored};
use crate::parameter::{Division, Form, Needs, Wired, parameters};
use crate::{grid, unroll};
use core::array::from_fn;
use core::marker::PhantomData;
use cuda_std::thread;

/// An array of `N` axes to read round each [`Cell`]. It is broadcast to the shape of the kernel's [`Cells`].
#[derive(Clone, Copy, Debug)]
pub struct Neighbours<T, const N: usize> {
    /// Its first axis, its middle one and its last. Those that it lacks have size 1.
    place: Strides<3>,
    form: Form,
    element: PhantomData<*const T>,
}

/// An array of `N` axes to write, a cell at a time.
///
/// ```
/// # use warpsmith_device::prelude::*;
/// #[kernel]
/// pub fn laplacian(x: Neighbours<f32, 2>, y: Cells<f32, 2>) {
///     y.fill(|cell| {
///         let at = x.around(cell, Edge::Wrap);
///         at([-1, 0]) + at([1, 0]) + at([0, -1]) + at([0, 1]) - 4.0 * at([0, 0])
///     });
/// }
/// ```
#[derive(Debug)]
pub struct Cells<T, const N: usize>(Neighbours<T, N>);

parameters! {
    [T: Stored, const N: usize] Neighbours<T, N>: Strides<3>, Wired<Self>,
        Needs::divided::<T>("neighbours", Division::Cells).mixed(N), |mut place, form| {
            const { assert!(N >= 1 && N <= 3, "a stencil has 1, 2 or 3 axes") };
            place.strides[2] = if form.lanes == 1 { place.strides[2] } else { 1 };
            Self { place, form, element: PhantomData }
        };
    [T: Stored, const N: usize] Cells<T, N>: Strides<3>, Wired<Self>,
        Needs::divided::<T>("cells", Division::Cells).mixed(N), |place, form| Self(Neighbours::receive(place, form));
}

/// A place in a kernel's [`Cells`].
#[derive(Clone, Copy, Debug)]
pub struct Cell<const N: usize> {
    /// The thread's first cell, and the way from there, which is a constant once the loops are unrolled.
    corner: [usize; 3],
    within: [usize; 3],
    sizes: [usize; 3],
}

/// What lies beyond the edges of `a b c`.
#[derive(Clone, Copy, Debug)]
pub enum Edge<V> {
    /// `a a | a b c | c c`
    Clamp,
    /// `b c | a b c | a b`
    Wrap,
    /// `b a | a b c | c b`
    Mirror,
    /// This value.
    Constant(V),
}

/// The cells that a thread takes along the first of so many axes.
pub const fn march(axes: usize) -> usize {
    if axes == 1 { 1 } else { 4 }
}

/// Where among the three axes is axis number `axis` of `N`.
#[inline(always)]
const fn among_three<const N: usize>(axis: usize) -> usize {
    if axis + 1 == N { 2 } else { axis }
}

impl<const N: usize> Cell<N> {
    /// Its indices.
    #[inline(always)]
    pub fn index(self) -> [usize; N] {
        from_fn(among_three::<N>).map(|axis| (self.corner[axis] + self.within[axis]).min(self.sizes[axis] - 1))
    }
}

impl<T: Stored, const N: usize> Cells<T, N> {
    /// The size of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        from_fn(|axis| self.0.place.sizes[among_three::<N>(axis)])
    }

    /// Sets every cell. Past the end of the first axis, `value` is called for a few more, whose results are dropped.
    #[inline(always)]
    pub fn fill(self, value: impl Fn(Cell<N>) -> T::Value) {
        let (Neighbours { place, form: Form { lanes, .. }, .. }, march) = (self.0, const { march(N) });
        let blocks = [thread::block_idx_z(), thread::block_idx_y(), thread::grid_dim_z(), thread::grid_dim_y()]
            .map(|it| it as usize);
        let (sizes, height) = (place.sizes, thread::block_dim_y() as usize);
        let first = [blocks[0] * march, blocks[1] * height + thread::thread_idx_y() as usize, lanes * grid::index()];
        let (steps, mut corner) = ([blocks[2] * march, blocks[3] * height, lanes * grid::threads()], first);
        // One loop, not three, which would each keep their part of every neighbour's address in registers.
        while place.contains(corner) {
            unroll(1);
            let [z, y, x] = corner;
            for step in 0..march {
                unroll(0);
                let pack = Lanes::<T>::from_fn(lanes, |lane| value(Cell { corner, within: [step, 0, lane], sizes }));
                // SAFETY: the pack is this thread's, and the host has aligned those of this form.
                unsafe { pack.store_if(z + step < sizes[0], place.at([z + step, y, x]), lanes) };
            }
            let mut carries = true;
            for axis in [2, 1, 0] {
                let next = corner[axis] + if carries { steps[axis] } else { 0 };
                carries = axis > 0 && next >= sizes[axis];
                corner[axis] = if carries { first[axis] } else { next };
            }
        }
    }
}

impl<T: Stored, const N: usize> Neighbours<T, N> {
    /// Gives the element at any offset from `cell`. It is fastest where the offsets and the edge are constants.
    #[inline(always)]
    pub fn around(self, cell: Cell<N>, edge: Edge<T::Value>) -> impl Fn([isize; N]) -> T::Value + Copy {
        #[inline(always)]
        move |offset| {
            let mut way = cell.within.map(|steps| steps as isize);
            (0..N)
                .for_each(|axis| way[among_three::<N>(axis)] = way[among_three::<N>(axis)].wrapping_add(offset[axis]));
            let (lanes, sizes) = (self.form.lanes, self.place.sizes);
            let lane = Some(way[2] as usize).filter(|&lane| lane < lanes);
            way[2] = if lane.is_some() { 0 } else { way[2] };
            let from = self.place.at(from_fn(|axis| edge.index(cell.corner[axis], way[axis], sizes[axis])));
            // SAFETY: each index is within its axis, and a whole pack is read only at the cell's own column.
            let loaded = unsafe { if lane.is_some() { Lanes::<T>::fetch(from, lanes) } else { Lanes::fetch(from, 1) } };
            // A choice among registers, where an index would put them in local memory.
            let mut element = loaded.get(0);
            for other in 1..lanes {
                unroll(0);
                element = if lane == Some(other) { loaded.get(other) } else { element };
            }
            match edge {
                Edge::Constant(outside)
                    if !self.place.contains(from_fn(|axis| cell.corner[axis].wrapping_add_signed(way[axis]))) =>
                {
                    outside
                }
                _ => element,
            }
        }
    }
}

impl<V: Copy> Edge<V> {
    /// The index within `0..size` that stands for `from + way`, where `from` is within it.
    #[inline(always)]
    fn index(self, from: usize, way: isize, size: usize) -> usize {
        // Single steps need neither a division nor a branch, and a stencil's are few.
        let round = |period: usize| {
            let step = |at: usize| {
                if way < 0 {
                    at.checked_sub(1).unwrap_or(period - 1)
                } else if at + 1 == period {
                    0
                } else {
                    at + 1
                }
            };
            (0..way.unsigned_abs()).fold(from, |at, _| step(at))
        };
        match self {
            _ if way == 0 => from,
            Self::Wrap => round(size),
            Self::Mirror => round(2 * size).min(2 * size - 1 - round(2 * size)),
            _ if way < 0 => from.saturating_sub(way.unsigned_abs()),
            _ => (from + way as usize).min(size - 1),
        }
    }
}
