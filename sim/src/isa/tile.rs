//! The products of a tensor core, shared by `mma` and `wgmma`.
//!
//! A warp holds its accumulator in tiles of 8×8. Lane `l` has row `l / 4`, and columns `2 * (l % 4)` and the next.

use std::array;

use crate::exec::{Context, Row, Slot};
use crate::float::Format;
use crate::ptx::{Kind, Type};
use crate::simd;

/// The longest sum of products in one instruction.
pub const MAX_DEPTH: usize = 64;

/// The type of a factor's elements.
#[derive(Clone, Copy)]
pub struct Element(pub Type);

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "s4" => Some(Self(Type::new(Kind::Signed, 4))),
            "u4" => Some(Self(Type::new(Kind::Unsigned, 4))),
            "f16" | "bf16" | "tf32" | "f64" | "e4m3" | "e5m2" | "s8" | "u8" => Type::parse(name).map(Self),
            _ => None,
        }
    }

    pub fn per_word(self) -> usize {
        (32 / self.0.bits as usize).max(1)
    }

    /// The value in the low bits of a word. Every type but `f64` fits exactly.
    #[inline(always)]
    pub fn value(self, bits: u32) -> f32 {
        match self.0.format() {
            Some(Format::BF16) => f32::from_bits(bits << 16),
            // The tensor core ignores the 13 bits that `tf32` lacks.
            Some(Format::TF32) => f32::from_bits(bits & !0x1fff),
            Some(Format::F16) => widen_half(bits),
            Some(format) => format.to_f64(self.0.extend(bits.into())) as f32,
            None => self.0.extend(bits.into()) as i32 as f32,
        }
    }
}

/// The values in 16 bytes, and how many they are.
#[inline(always)]
pub fn decode_chunk(bytes: &[u8], element: Element) -> ([f32; 16], usize) {
    let mut values = [0.0; 16];
    let halves =
        || array::from_fn::<u32, 8, _>(|part| u16::from_le_bytes([bytes[2 * part], bytes[2 * part + 1]]).into());
    match element.0.format() {
        Some(Format::BF16) => values[..8].copy_from_slice(&halves().map(|bits| f32::from_bits(bits << 16))),
        Some(Format::F16) => values[..8].copy_from_slice(&halves().map(widen_half)),
        Some(Format::TF32) => values
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .for_each(|(to, word)| *to = element.value(u32::from_le_bytes(*word))),
        _ => values.iter_mut().zip(bytes).for_each(|(to, &byte)| *to = element.value(byte.into())),
    }
    (values, 16 / element.0.bytes())
}

/// Converts the `f16` in the low bits, with no branch so that it vectorizes.
#[inline(always)]
pub fn widen_half(bits: u32) -> f32 {
    let magnitude = bits & 0x7fff;
    // Rebiasing by subtraction keeps every step normal: subnormal arithmetic is slow on the host.
    let subnormal = (f32::from_bits(0x3f00_0000 | magnitude) - 0.5).to_bits();
    let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 0x7000_0000 } else { 0x3800_0000 };
    f32::from_bits((bits & 0x8000) << 16 | if magnitude < 0x400 { subnormal } else { normal })
}

/// The left factor. For each step of the sum and each half of the 16 rows, every lane has the element of its row.
pub struct Left(Vec<[Row<f32>; 2]>);

impl Left {
    pub fn new(depth: usize, element: impl Fn(usize, usize) -> f32) -> Self {
        let spread = |step: usize, half: usize| array::from_fn(|row| [element(8 * half + row, step); 4]);
        let flatten = |rows: [[f32; 4]; 8]| array::from_fn(|lane| rows[lane / 4][lane % 4]);
        Self((0..depth).map(|step| [0, 1].map(|half| flatten(spread(step, half)))).collect())
    }

    /// Reads a fragment of `halves` times 8 rows. Its registers go down the halves, then along the sum.
    pub fn from_registers(cx: &Context, registers: &[Slot], element: Element, halves: usize) -> Self {
        let mut rows = [[0.0; MAX_DEPTH]; 16];
        for (index, &slot) in registers.iter().enumerate() {
            unpack(&cx.read(slot), element, index / halves, |row, step, value| {
                rows[8 * (index % halves) + row][step] = value
            });
        }
        Self::new(registers.len() / halves * 4 * element.per_word(), |row, step| rows[row][step])
    }
}

/// Visits one register of a fragment, the `position`th along the sum, as (row or column, step, value).
pub fn unpack(words: &Row<u64>, element: Element, position: usize, mut visit: impl FnMut(usize, usize, f32)) {
    let count = element.per_word();
    for (lane, &word) in words.iter().enumerate() {
        for part in 0..count {
            visit(
                lane / 4,
                (4 * position + lane % 4) * count + part,
                element.value((word >> (part as u32 * element.0.bits)) as u32),
            );
        }
    }
}

/// Eight columns of the right factor at one step of the sum: the even ones, then the odd.
pub type Columns = [[f32; 4]; 2];

#[inline(always)]
pub fn set_column(columns: &mut Columns, column: usize, value: f32) {
    columns[column % 2][column % 8 / 2] = value;
}

/// The product for eight columns, as the four rows of lanes that an accumulator has: by half, then by parity.
/// Sums of integer products stay below 2^24, so they too are exact.
pub fn multiply(left: &Left, right: &[Columns]) -> [Row<f32>; 4] {
    simd::with_best_features(
        #[inline(always)]
        || {
            let mut sums = [[0.0f32; 32]; 4];
            for (index, sums) in sums.iter_mut().enumerate() {
                let mut row = [0.0f32; 32];
                for (rows, columns) in left.0.iter().zip(right) {
                    let (rows, [a, b, c, d]) = (&rows[index / 2], columns[index % 2]);
                    let columns = [a, b, c, d, a, b, c, d];
                    for lane in 0..32 {
                        row[lane] += rows[lane] * columns[lane % 8];
                    }
                }
                *sums = row;
            }
            sums
        },
    )
}

/// How an accumulator is kept in registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accumulator {
    F32,
    /// Two to a register.
    F16,
    S32 {
        saturates: bool,
    },
}

impl Accumulator {
    pub fn new(name: &str, saturates: bool) -> Option<Self> {
        [("f32", Self::F32), ("f16", Self::F16), ("s32", Self::S32 { saturates })]
            .into_iter()
            .find(|known| known.0 == name)
            .map(|known| known.1)
    }

    /// The registers for this many rows of lanes.
    pub fn registers(self, rows: usize) -> usize {
        if self == Self::F16 { rows / 2 } else { rows }
    }

    /// Adds `sums` to the rows in `from`, where `keeps`, and writes them to `to`.
    pub fn add(self, cx: &mut Context, sums: &[Row<f32>], from: &[Slot], to: &[Slot], keeps: bool) {
        let mut olds = [[0; 32]; 4];
        for (old, &slot) in olds.iter_mut().zip(from).filter(|_| keeps) {
            *old = cx.registers.read_narrow(slot);
        }
        for (index, (&slot, old)) in to.iter().zip(&olds).enumerate() {
            let new: Row<u32> = match self {
                Self::F32 => array::from_fn(|lane| (f32::from_bits(old[lane]) + sums[index][lane]).to_bits()),
                Self::S32 { saturates } => array::from_fn(|lane| {
                    let (old, sum) = (old[lane] as i32, sums[index][lane] as i32);
                    (if saturates { old.saturating_add(sum) } else { old.wrapping_add(sum) }) as u32
                }),
                Self::F16 => array::from_fn(|lane| {
                    let half = |part: usize| {
                        Format::F16
                            .nearest((widen_half(old[lane] >> (16 * part)) + sums[2 * index + part][lane]).into())
                    };
                    (half(1) << 16 | half(0)) as u32
                }),
            };
            cx.registers.write_narrow(slot, cx.lanes, &new);
        }
    }
}
