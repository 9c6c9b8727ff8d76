//! What a kernel's parameters ask of its launch, worked out as each side is compiled.

use crate::pack;

/// How a kernel's outputs are divided among its threads. Each has its own shape of launch, so a kernel has only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    /// It has no output that safe code can launch.
    None,
    /// Any thread may update any element.
    Atomics,
    Elements,
    Tiles,
    Rows,
    Cells,
}

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// A hash of all that decides how the wire is read, for the host to compare with the GPU's.
    pub fingerprint: u32,
    /// Whether it is passed as it would be if it were no `Parameter`.
    pub is_value: bool,
    /// Whether it gives access that only an `unsafe` launch can vouch for.
    pub is_raw: bool,
    pub division: Division,
    /// The rows and columns that a thread, or for tiles a block, takes at once.
    pub unit: [usize; 2],
    /// The only size of block that it can have, or 0.
    pub threads: u32,
    /// The most elements that all its rows or cells can move in one access.
    pub lanes: usize,
}

/// How rows and cells can move, in the order of a kernel's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Singles,
    /// Every row is whole, aligned packs.
    Packs,
    /// A row has single elements before and after its aligned packs, as many in every array, and under 2³¹ in all.
    Peeled,
}

/// Which of a kernel's entries this is. It is a constant there, so the loops that depend on it are unrolled.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// The neighbours in each access. With more than one, the host has found every row without gaps.
    pub lanes: usize,
    /// The accesses that a thread makes to the part of a row that stays in its registers.
    pub held: usize,
    pub is_peeled: bool,
}

impl Form {
    pub const MOST_LANES: usize = 8;
}

impl Needs {
    pub const VALUE: Self = Self {
        fingerprint: 0,
        is_value: true,
        is_raw: false,
        division: Division::None,
        unit: [1; 2],
        threads: 0,
        lanes: Form::MOST_LANES,
    };
    pub const RAW: Self = Self { is_raw: true, ..Self::VALUE };

    pub const fn of(name: &str) -> Self {
        Self { is_value: false, ..Self::VALUE.named(name) }
    }

    /// For an array of `T` that is divided so.
    pub const fn divided<T>(name: &str, division: Division) -> Self {
        let lanes = if pack::lanes::<T>() < Form::MOST_LANES { pack::lanes::<T>() } else { Form::MOST_LANES };
        Self { division, lanes, ..Self::of(name).holding::<T>() }
    }

    pub const fn named(mut self, name: &str) -> Self {
        let mut bytes = name.as_bytes();
        while let [byte, rest @ ..] = bytes {
            (self, bytes) = (self.mixed(*byte as usize), rest);
        }
        self
    }

    pub const fn holding<T>(self) -> Self {
        self.mixed(size_of::<T>()).mixed(align_of::<T>())
    }

    pub const fn mixed(self, number: usize) -> Self {
        Self { fingerprint: (self.fingerprint.rotate_left(13) ^ number as u32).wrapping_mul(0x9e37_79b9), ..self }
    }

    pub const fn and(self, other: Self) -> Self {
        let (own, others) = (self.division as u8, other.division as u8);
        let (main, lesser) = if own >= others { (self, other) } else { (other, self) };
        assert!(
            own == others || lesser.division as u8 <= Division::Atomics as u8,
            "a kernel is divided in one way: by elements, tiles, rows or cells. Only `Atomics` go with any of them"
        );
        assert!(own != others || self.threads == other.threads, "a kernel's `Tiles` must all have the same threads");
        let lanes = if own == others && lesser.lanes < main.lanes { lesser.lanes } else { main.lanes };
        let fingerprint = self.mixed(other.fingerprint as usize).fingerprint;
        Self { fingerprint, is_value: false, is_raw: self.is_raw || other.is_raw, lanes, ..main }
    }

    /// Those of a whole kernel, which `is_unsafe` if it is declared so.
    pub const fn of_kernel(mut parameters: &[Self], is_unsafe: bool) -> Self {
        let mut all = Self::VALUE;
        while let [next, rest @ ..] = parameters {
            (all, parameters) = (all.and(*next), rest);
        }
        assert!(
            !(all.is_safe_output() && (all.is_raw || is_unsafe)),
            "a kernel with a safe output is called by safe code, so it cannot be `unsafe`, or take an `Output`, a raw \
             pointer, or a type that is neither `Pod` nor a `Parameter`"
        );
        all
    }

    pub const fn is_safe_output(self) -> bool {
        !matches!(self.division, Division::None)
    }

    pub const fn form(self, access: u8) -> Form {
        // A thread must hold 64 bytes to keep the memory busy. More than 16 single elements would crowd its registers.
        let singles = if self.lanes < 4 { 4 * self.lanes } else { 16 };
        let (lanes, held) = if access == Access::Singles as u8 { (1, singles) } else { (self.lanes, 4) };
        Form { lanes, held, is_peeled: access == Access::Peeled as u8 }
    }
}
