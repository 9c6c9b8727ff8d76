//! The loops of a stable radix sort, a byte at a time, and of top-k.
//!
//! They serve every type: an element is a [`Word`] of its size, and an [`Order`] says how its bits compare.

pub mod long;
mod rank;
pub mod short;
pub mod top;

pub use rank::{DIGITS, ranking_bytes};

use crate::pack::permute;
use bytemuck::{Pod, Zeroable};

/// Turns an element's bits into an unsigned key. A float's two zeros have one key, and every NaN the greatest.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Order {
    /// A float's sign bit, or 0.
    pub sign: u64,
    /// The bits of a float's infinity, or all ones.
    pub infinity: u64,
    /// The sign bit of any type that has one. For a descending order, the complement.
    pub flip: u64,
}

/// An unsigned integer that stands for any element of its size.
pub trait Word: Pod + Ord + Into<u64> {
    fn low(bits: u64) -> Self;
    fn key(self, order: &Order) -> Self;

    /// One of its bytes.
    #[inline(always)]
    fn byte(self, byte: u32) -> u32 {
        let bits: u64 = self.into();
        match size_of::<Self>() {
            8 => crate::tensor::afresh(permute(bits as u32, (bits >> 32) as u32, byte) & 255),
            _ => permute(bits as u32, 0, 0x4440 | byte),
        }
    }
}

macro_rules! words {
    ($($type:ty)*) => {$(
        impl Word for $type {
            #[inline(always)]
            fn low(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn key(self, order: &Order) -> Self {
                let size = self & !order.sign as Self;
                let signed = if size == self { size } else { size.wrapping_neg() };
                if size > order.infinity as Self { Self::MAX } else { signed ^ order.flip as Self }
            }
        }
    )*};
}
words!(u8 u16 u32 u64);

/// Evaluates `$body` with `$W` naming the [`Word`] of so many `$bytes`.
macro_rules! with_word {
    ($bytes:expr, $W:ident => $body:expr) => {
        with_word!($bytes, $W => $body, 1: u8, 2: u16, 4: u32, _: u64)
    };
    ($bytes:expr, $W:ident => $body:expr, $($size:tt: $type:ty),*) => {
        match $bytes {
            $($size => {
                type $W = $type;
                $body
            })*
        }
    };
}
use with_word;
