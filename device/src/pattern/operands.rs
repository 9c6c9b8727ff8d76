//! A function's operands, and moving one element or one pack of each.

use crate::tensor::Square;
use crate::{pack, unroll};
use bytemuck::{Pod, Zeroable};
use core::{any::TypeId, array::from_fn, marker::PhantomData};

/// Stands for an array that a function reads.
#[derive(Debug)]
pub struct In<T>(PhantomData<T>);
/// Stands for an array that a function writes.
#[derive(Debug)]
pub struct Out<T>(PhantomData<T>);
/// Stands for an array that a function reads and writes.
#[derive(Debug)]
pub struct Update<T>(PhantomData<T>);
/// An element's number. An index is an operand with strides but no memory: its value is its address.
#[derive(Debug)]
pub enum Index {}
/// An element's index along the axis that has so many after it.
#[derive(Debug)]
pub enum Coordinate<const LATER: usize> {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    In,
    Out,
    Update,
    Index,
    Coordinate(usize),
}

impl Role {
    #[inline(always)]
    pub const fn reads(self) -> bool {
        matches!(self, Self::In | Self::Update)
    }

    #[inline(always)]
    pub const fn writes(self) -> bool {
        matches!(self, Self::Out | Self::Update)
    }

    #[inline(always)]
    pub const fn is_array(self) -> bool {
        self.reads() || self.writes()
    }
}

/// One operand of a function.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub role: Role,
    pub size: usize,
    pub align: usize,
    pub element: TypeId,
}

pub trait Operand {
    type Value: Pod;
    const ROLE: Role;
}

macro_rules! arrays {
    ($($role:ident)*) => {$(
        impl<T: Pod> Operand for $role<T> {
            type Value = T;
            const ROLE: Role = Role::$role;
        }
    )*};
}
arrays!(In Out Update);

impl Operand for Index {
    type Value = usize;
    const ROLE: Role = Role::Index;
}

impl<const LATER: usize> Operand for Coordinate<LATER> {
    type Value = usize;
    const ROLE: Role = Role::Coordinate(LATER);
}

/// A tuple of operands.
pub trait Operands {
    type Values: Copy;
    const SLOTS: &'static [Slot];

    /// Reads `N` neighbours of each operand, `strides` bytes apart. Outputs give zeros.
    ///
    /// # Safety
    /// Each array's must be readable, and an aligned pack unless its stride is 0.
    unsafe fn load<const N: usize>(at: &[*mut u8], strides: &[isize]) -> [Self::Values; N];

    /// Reads a lane's share of `N` squares of sums, of which so many neighbours make a `GROUP` with one element. An
    /// operand's `steps` lead to its next row and its next column.
    ///
    /// # Safety
    /// Each array's must be readable, and its columns have no gaps or be all the same.
    unsafe fn load_squares<const N: usize, const GROUP: usize>(
        at: &[*mut u8],
        steps: &[[isize; 2]],
    ) -> [Square<Self::Values>; N];

    /// Writes `N` neighbours of each output.
    ///
    /// # Safety
    /// They must be writable, and an aligned pack.
    unsafe fn store<const N: usize>(at: &[*mut u8], values: [Self::Values; N]);
}

impl Slot {
    /// The most elements that each array among `slots` can move in one access.
    pub const fn lanes(slots: &[Self]) -> usize {
        let [Self { role, size, .. }, rest @ ..] = slots else { return pack::BYTES };
        let (own, others) = (if size.is_power_of_two() { pack::BYTES.div_ceil(*size) } else { 1 }, Self::lanes(rest));
        if role.is_array() && own < others { own } else { others }
    }

    /// The bytes that are read for each element.
    pub const fn bytes_read(slots: &[Self]) -> usize {
        let [Self { role, size, .. }, rest @ ..] = slots else { return 0 };
        Self::bytes_read(rest) + if role.reads() { *size } else { 0 }
    }

    /// Whether a reduction of `slots` has a direct kernel. A batch of narrower inputs would keep too few bytes on their
    /// way, and one of wider would not fit the registers.
    pub const fn fold_directly(slots: &[Self]) -> bool {
        let [Self { role, size, .. }, rest @ ..] = slots else { return true };
        (!role.reads() || matches!(*size, 4..=16)) && Self::fold_directly(rest)
    }
}

#[inline(always)]
unsafe fn load<O: Operand, const N: usize>(at: *mut u8, stride: isize) -> [O::Value; N] {
    if const { !O::ROLE.is_array() } {
        // SAFETY: the value of an index is a `usize`.
        from_fn(|lane| unsafe { core::mem::transmute_copy(&at.wrapping_offset(lane as isize * stride).addr()) })
    } else if const { !O::ROLE.reads() } {
        [O::Value::zeroed(); N]
    } else if N == 1 || stride == 0 {
        // SAFETY: the caller vouches for the element.
        [unsafe { (*at.cast::<Loose<O::Value>>()).0 }; N]
    } else {
        // SAFETY: the caller vouches for the pack.
        unsafe { pack::load(at.cast()) }
    }
}

/// An operand is often the same along the rows or down the columns, and then takes far fewer loads.
#[inline(always)]
unsafe fn load_squares<O: Operand, const N: usize, const GROUP: usize>(
    at: *mut u8,
    [down, across]: [isize; 2],
) -> [Square<O::Value>; N] {
    let mut squares = [[O::Value::zeroed(); 8]; N];
    let mut read_row = |half: usize, across: isize, down: isize| {
        for (index, sums) in squares.as_flattened_mut().as_chunks_mut::<4>().0.iter_mut().enumerate() {
            unroll(0);
            let place =
                |i: usize| at.wrapping_offset(8 * half as isize * down + ((8 * index + i) / GROUP) as isize * across);
            // SAFETY: the caller vouches for the elements.
            let pair = unsafe { [load::<O, 1>(place(0), 0)[0], load::<O, 1>(place(1), 0)[0]] };
            // The upper row stands for the lower one until that is read.
            *sums = if half == 0 { [pair[0], pair[1], pair[0], pair[1]] } else { [sums[0], sums[1], pair[0], pair[1]] };
        }
    };
    if const { !O::ROLE.reads() } {
        read_row(0, across, down);
        read_row(1, across, down);
    } else if across == 0 {
        read_row(0, 0, down);
        read_row(1, 0, down);
    } else {
        read_row(0, size_of::<O::Value>() as isize, down);
        if down != 0 {
            read_row(1, size_of::<O::Value>() as isize, down);
        }
    }
    squares
}

#[inline(always)]
unsafe fn store<T: Pod, const N: usize>(at: *mut u8, values: [T; N]) {
    // SAFETY: the caller vouches for the element or the pack.
    unsafe { if N == 1 { *at.cast() = Loose(values[0]) } else { pack::store(at.cast(), values) } }
}

/// A value in shared memory, which is aligned to 16 bytes and no more.
#[derive(Clone, Copy)]
#[repr(C, packed(16))]
pub(super) struct Loose<T>(pub T);

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:ident $place:tt $($rest:tt)*) => {
        tuples!($($done)* $next $place);
        tuples!([$($done)* $next $place] $($rest)*);
    };
    ($($name:ident $place:tt)*) => {
        impl<$($name: Operand),*> Operands for ($($name,)*) {
            type Values = ($($name::Value,)*);
            const SLOTS: &'static [Slot] = &[$(Slot {
                role: $name::ROLE,
                size: size_of::<$name::Value>(),
                align: align_of::<$name::Value>(),
                element: TypeId::of::<$name::Value>(),
            }),*];

            #[inline(always)]
            unsafe fn load<const N: usize>(at: &[*mut u8], strides: &[isize]) -> [Self::Values; N] {
                // SAFETY: what the caller promises of all holds for each.
                let packs = unsafe { ($(load::<$name, N>(at[$place], strides[$place]),)*) };
                from_fn(|lane| ($(packs.$place[lane],)*))
            }

            #[inline(always)]
            unsafe fn load_squares<const N: usize, const GROUP: usize>(
                at: &[*mut u8],
                steps: &[[isize; 2]],
            ) -> [Square<Self::Values>; N] {
                // SAFETY: as above.
                let each = unsafe { ($(load_squares::<$name, N, GROUP>(at[$place], steps[$place]),)*) };
                from_fn(|square| from_fn(|i| ($(each.$place[square][i],)*)))
            }

            #[inline(always)]
            unsafe fn store<const N: usize>(at: &[*mut u8], values: [Self::Values; N]) {
                $(if const { $name::ROLE.writes() } {
                    // SAFETY: as above.
                    unsafe { store::<_, N>(at[$place], from_fn(|lane| values[lane].$place)) };
                })*
            }
        }
    };
}
tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9);

/// A kernel's table, as [`Pattern::Uniform`](super::Pattern::Uniform) names it. A safe call may pass any bits in one, so
/// its elements must be `Pod` on the GPU too.
///
/// # Safety
/// It must not be used after the kernel ends.
#[inline(always)]
pub unsafe fn table<T: Pod>(elements: &[T]) -> &'static [T] {
    // SAFETY: the caller bounds its life.
    unsafe { &*core::ptr::from_ref(elements) }
}
