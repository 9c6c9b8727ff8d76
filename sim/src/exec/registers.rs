//! Registers, stored as one row of 32 lanes each, so that an instruction is a few vector operations on the host.

use std::array;
use std::collections::HashMap;

use crate::ptx::{Kind, Type};

/// One value for each lane of a warp.
pub type Row<T> = [T; 32];

pub const ALL_LANES: u32 = u32::MAX;

pub fn first_lane(lanes: u32) -> usize {
    lanes.trailing_zeros() as usize % 32
}

pub fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first_lane(lanes));
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// Those of `lanes` that pass the test.
pub fn lanes_where(lanes: u32, mut test: impl FnMut(usize) -> bool) -> u32 {
    each_lane(lanes).fold(0, |passed, lane| passed | u32::from(test(lane)) << lane)
}

/// How a register is stored. The classes never share a row, since lanes that have diverged use rows independently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Up to 32 bits. The bits above a smaller register's width mean nothing.
    Narrow,
    Wide,
    /// One bit for each lane.
    Predicate,
}

impl Class {
    pub fn of(ty: Type) -> Self {
        match ty.bits {
            _ if ty.kind == Kind::Predicate => Self::Predicate,
            ..=32 => Self::Narrow,
            _ => Self::Wide,
        }
    }

    /// The hardware's 32-bit registers that one of these takes.
    pub fn words(self) -> u32 {
        [1, 2, 0][self as usize]
    }
}

/// A number of rows for each [`Class`].
pub type RegisterCounts = [u32; 3];

/// An operand: a row of the current function's registers, or of the module's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    index: u32,
    class: Class,
    is_constant: bool,
    is_negated: bool,
}

impl Slot {
    pub fn register(class: Class, row: u32) -> Self {
        Self { index: row, class, is_constant: false, is_negated: false }
    }

    pub fn negated(self, is_negated: bool) -> Self {
        Self { is_negated, ..self }
    }

    pub fn class(self) -> Class {
        self.class
    }

    /// The row of a register. A constant has none.
    pub fn row(self) -> Option<u32> {
        (!self.is_constant).then_some(self.index)
    }
}

/// Aligned so that no vector access straddles two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Aligned<T>(Row<T>);

#[derive(Default)]
pub struct RegisterFile {
    narrow: Vec<Aligned<u32>>,
    wide: Vec<Aligned<u64>>,
    predicates: Vec<u32>,
}

impl RegisterFile {
    fn reserve(&mut self, [narrow, wide, predicates]: RegisterCounts) {
        self.narrow.resize(self.narrow.len().max(narrow as usize), Aligned::default());
        self.wide.resize(self.wide.len().max(wide as usize), Aligned::default());
        self.predicates.resize(self.predicates.len().max(predicates as usize), 0);
    }
}

/// A module's literals, each spread across a row so that handlers treat them as registers.
#[derive(Default)]
pub struct Constants {
    file: RegisterFile,
    known: HashMap<(Class, u64), u32>,
}

impl Constants {
    pub fn slot(&mut self, bits: u64, class: Class) -> Slot {
        fn append<T>(rows: &mut Vec<T>, row: T) -> u32 {
            rows.push(row);
            rows.len() as u32 - 1
        }
        let index = *self.known.entry((class, bits)).or_insert_with(|| match class {
            Class::Narrow => append(&mut self.file.narrow, Aligned([bits as u32; 32])),
            Class::Wide => append(&mut self.file.wide, Aligned([bits; 32])),
            Class::Predicate => append(&mut self.file.predicates, if bits == 0 { 0 } else { ALL_LANES }),
        });
        Slot { index, class, is_constant: true, is_negated: false }
    }
}

/// What a row is made of: `u32` or `u64`.
pub trait Word: Copy + Default + 'static {
    const CLASS: Class;
}

impl Word for u32 {
    const CLASS: Class = Class::Narrow;
}

impl Word for u64 {
    const CLASS: Class = Class::Wide;
}

/// A warp's registers, seen from the function that it is running.
///
/// Rows are reached without bounds checks. That is sound because the compiler gives a function's slots rows below
/// its counts, and [`enter`](Self::enter) makes room for those counts before any of its handlers run.
pub struct Registers<'a> {
    file: &'a mut RegisterFile,
    /// The first row of each class: for registers, then for constants.
    banks: [[*mut u8; 2]; 3],
}

impl<'a> Registers<'a> {
    pub fn new(file: &'a mut RegisterFile, constants: &'a Constants) -> Self {
        let RegisterFile { narrow, wide, predicates } = &constants.file;
        let constants: [*const u8; 3] = [narrow.as_ptr().cast(), wide.as_ptr().cast(), predicates.as_ptr().cast()];
        Self { file, banks: constants.map(|rows| [std::ptr::null_mut(), rows.cast_mut()]) }
    }

    /// Switches to a function whose rows start at `first`.
    pub fn enter(&mut self, first: RegisterCounts, counts: RegisterCounts) {
        self.file.reserve(array::from_fn(|class| first[class] + counts[class]));
        self.banks[0][0] = self.file.narrow[first[0] as usize..].as_mut_ptr().cast();
        self.banks[1][0] = self.file.wide[first[1] as usize..].as_mut_ptr().cast();
        self.banks[2][0] = self.file.predicates[first[2] as usize..].as_mut_ptr().cast();
    }

    #[inline(always)]
    fn source<T>(&self, slot: Slot, class: Class) -> &T {
        assert!(slot.class == class);
        // SAFETY: the row exists, as the type's comment explains, and callers pass the `T` of `class`.
        unsafe { &*self.banks[class as usize][usize::from(slot.is_constant)].cast::<T>().add(slot.index as usize) }
    }

    #[inline(always)]
    fn target<T>(&mut self, slot: Slot, class: Class) -> &mut T {
        assert!(slot.class == class && !slot.is_constant);
        // SAFETY: as in `source`, and registers, unlike constants, are borrowed exclusively.
        unsafe { &mut *self.banks[class as usize][0].cast::<T>().add(slot.index as usize) }
    }

    /// The row of a slot whose class is `W`'s.
    #[inline(always)]
    pub fn row<W: Word>(&self, slot: Slot) -> &Row<W> {
        self.source(slot, W::CLASS)
    }

    #[inline(always)]
    pub fn row_mut<W: Word>(&mut self, slot: Slot) -> &mut Row<W> {
        self.target(slot, W::CLASS)
    }

    #[inline(always)]
    pub fn set_row<W: Word>(&mut self, slot: Slot, lanes: u32, values: &Row<W>) {
        let row = self.row_mut(slot);
        if lanes == ALL_LANES { *row = *values } else { blend(row, lanes, values) }
    }

    /// The lanes in which a predicate is true.
    #[inline(always)]
    pub fn predicate(&self, slot: Slot) -> u32 {
        self.source::<u32>(slot, Class::Predicate) ^ u32::from(slot.is_negated).wrapping_neg()
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, slot: Slot, lanes: u32, values: u32) {
        let bits = self.target::<u32>(slot, Class::Predicate);
        *bits = (*bits & !lanes) | (values & lanes);
    }

    /// Reads a slot of any class, extended with zeros.
    pub fn read(&self, slot: Slot) -> Row<u64> {
        match slot.class {
            Class::Narrow => self.row::<u32>(slot).map(u64::from),
            Class::Wide => *self.row(slot),
            Class::Predicate => array::from_fn(|lane| (self.predicate(slot) >> lane & 1).into()),
        }
    }

    /// Reads the low 32 bits of a slot of any class.
    #[inline(always)]
    pub fn read_narrow(&self, slot: Slot) -> Row<u32> {
        if slot.class == Class::Narrow { *self.row(slot) } else { self.read(slot).map(|value| value as u32) }
    }

    #[inline(always)]
    pub fn write_narrow(&mut self, slot: Slot, lanes: u32, values: &Row<u32>) {
        if slot.class == Class::Narrow {
            self.set_row(slot, lanes, values)
        } else {
            self.write(slot, lanes, &values.map(u64::from))
        }
    }

    /// Writes a slot of any class, keeping the low bits.
    pub fn write(&mut self, slot: Slot, lanes: u32, values: &Row<u64>) {
        match slot.class {
            Class::Narrow => self.set_row(slot, lanes, &values.map(|value| value as u32)),
            Class::Wide => self.set_row(slot, lanes, values),
            Class::Predicate => self.set_predicate(slot, lanes, lanes_where(lanes, |lane| values[lane] & 1 == 1)),
        }
    }
}

#[inline(never)]
fn blend<W: Word>(row: &mut Row<W>, lanes: u32, values: &Row<W>) {
    each_lane(lanes).for_each(|lane| row[lane] = values[lane]);
}
