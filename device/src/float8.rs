//! The 8-bit float of the tensor cores.

use bytemuck::{Pod, Zeroable};

/// A float of a sign, 4 bits of exponent and 3 of fraction: PyTorch's `float8_e4m3fn`. It has no infinities, and one NaN
/// of each sign.
#[allow(non_camel_case_types, reason = "it stands beside `f16` and `bf16`")]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct e4m3(pub u8);

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;
/// The fraction bits that `f32` has beyond these three, and by how much its exponent's bias is greater.
const DROPPED: u32 = 20;
const REBIAS: u32 = (127 - 7) << 3;
const LEAST: f32 = 1.0 / 512.0;

impl e4m3 {
    /// The greatest value.
    pub const MAX: f32 = 448.0;

    /// The nearest value, and the even one of two. Anything beyond [`MAX`](Self::MAX) becomes that.
    #[inline(always)]
    pub fn from_f32(value: f32) -> Self {
        let size = value.abs().min(Self::MAX);
        let bits = size.to_bits();
        // At this number, a step of `f32` is the least value, so the addition rounds a subnormal.
        let subnormal = (size + LEAST * (1 << 23) as f32).to_bits();
        let normal = ((bits + (1 << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1)) >> DROPPED).wrapping_sub(REBIAS);
        let rounded = if size < 8.0 * LEAST { subnormal } else { normal };
        Self((value.to_bits() >> 24) as u8 & SIGN | if value.is_nan() { NAN } else { rounded as u8 })
    }

    /// The same value, exactly.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        let size = match self.0 & !SIGN {
            NAN => f32::NAN,
            bits @ ..8 => f32::from(bits) * LEAST,
            bits => f32::from_bits((u32::from(bits) + REBIAS) << DROPPED),
        };
        if self.0 & SIGN == 0 { size } else { -size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_survives_and_those_between_two_go_to_the_nearer_or_the_even_one() {
        assert_eq!([0x01, 0x08, 0x38, 0xc4, 0x7e].map(|bits| e4m3(bits).to_f32()), [LEAST, 0.015625, 1.0, -3.0, 448.0]);
        for (low, high) in (0..0x7e).chain(0x80..0xfe).map(|bits| (bits, bits + 1)) {
            let middle = e4m3(low).to_f32().midpoint(e4m3(high).to_f32());
            let near = [middle.to_bits() - 1, middle.to_bits(), middle.to_bits() + 1].map(f32::from_bits);
            assert_eq!(near.map(|value| e4m3::from_f32(value).0), [low, high & !1, high]);
            assert_eq!(e4m3::from_f32(e4m3(low).to_f32()).0, low);
        }
    }

    #[test]
    fn large_values_saturate_and_nan_stays() {
        assert_eq!([1e9, f32::NEG_INFINITY].map(|value| e4m3::from_f32(value).to_f32()), [448.0, -448.0]);
        assert!(e4m3::from_f32(f32::NAN).to_f32().is_nan());
    }
}
