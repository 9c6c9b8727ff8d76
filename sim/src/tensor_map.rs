//! Tensor maps, which describe a tensor in global memory to Hopper's copy engine.

use std::array;

const MAX_RANK: usize = 5;
/// Marks 128 bytes as a map that [`TensorMap::encode`] made.
const SIGNATURE: u32 = u32::from_le_bytes(*b"tmap");

/// What a tensor's elements are, as far as copying them goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TensorElement {
    /// One byte, copied as it is.
    Bits8,
    /// Two bytes, copied as they are.
    Bits16,
    /// Four bytes, copied as they are.
    Bits32,
    /// Eight bytes, copied as they are.
    Bits64,
    /// An `f32` that a load rounds to `tf32`.
    Tf32,
}

impl TensorElement {
    const ALL: [Self; 5] = [Self::Bits8, Self::Bits16, Self::Bits32, Self::Bits64, Self::Tf32];

    pub(crate) fn bytes(self) -> u64 {
        [1, 2, 4, 8, 4][self as usize]
    }
}

/// Why a tensor map could not be encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid tensor map: {0}")]
pub struct TensorMapError(&'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dimension {
    pub size: u64,
    /// In bytes.
    pub stride: u64,
    pub box_size: u32,
}

/// A tiled tensor map, with no interleaving, that steps by one element and fills out-of-bounds elements with zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMap {
    pub(crate) address: u64,
    pub(crate) element: TensorElement,
    pub(crate) dimensions: Vec<Dimension>,
    pub(crate) swizzle_bytes: u32,
}

impl TensorMap {
    /// Starts with the innermost dimension: `size` contiguous elements, of which one copy moves `box_size`.
    pub fn new(address: u64, element: TensorElement, size: u64, box_size: u32) -> Self {
        Self {
            address,
            element,
            dimensions: vec![Dimension { size, stride: element.bytes(), box_size }],
            swizzle_bytes: 0,
        }
    }

    /// Adds the next dimension outwards, whose elements are `stride` bytes apart.
    pub fn dimension(mut self, size: u64, stride: u64, box_size: u32) -> Self {
        self.dimensions.push(Dimension { size, stride, box_size });
        self
    }

    /// Sets the span of the swizzle in shared memory: 32, 64 or 128 bytes, or 0 for none.
    pub fn swizzle(self, bytes: u32) -> Self {
        Self { swizzle_bytes: bytes, ..self }
    }

    /// The bytes in one row of a box.
    pub(crate) fn row_bytes(&self) -> u64 {
        u64::from(self.dimensions[0].box_size) * self.element.bytes()
    }

    fn validate(&self) -> Result<(), TensorMapError> {
        let any = |test: fn(&Dimension) -> bool| self.dimensions.iter().any(test);
        Err(TensorMapError(if self.dimensions.len() > MAX_RANK {
            "a tensor has at most 5 dimensions"
        } else if !self.address.is_multiple_of(16) {
            "the address must be a multiple of 16"
        } else if any(|dimension| !(1..=1 << 32).contains(&dimension.size)) {
            "each size must be from 1 to 2^32"
        } else if self.dimensions[1..].iter().any(|outer| outer.stride % 16 != 0 || outer.stride >= 1 << 40) {
            "each stride must be a multiple of 16 bytes, below 2^40"
        } else if any(|dimension| !(1..=256).contains(&dimension.box_size)) {
            "each side of the box must be from 1 to 256 elements"
        } else if !self.row_bytes().is_multiple_of(16) {
            "a row of the box must be a multiple of 16 bytes"
        } else if ![0, 32, 64, 128].contains(&self.swizzle_bytes) {
            "a swizzle spans 32, 64 or 128 bytes"
        } else if self.swizzle_bytes != 0 && self.row_bytes() > self.swizzle_bytes.into() {
            "a row of the box must fit in the swizzle's span"
        } else {
            return Ok(());
        }))
    }

    /// The opaque bytes that a kernel is given. They mean nothing to a real GPU.
    pub fn encode(&self) -> Result<[u8; 128], TensorMapError> {
        self.validate()?;
        let settings = self.element as u64 | (self.dimensions.len() as u64) << 8 | u64::from(self.swizzle_bytes) << 16;
        let mut words = vec![u64::from(SIGNATURE) | settings << 32, self.address];
        words.extend(self.dimensions.iter().flat_map(|at| [at.size | u64::from(at.box_size) << 48, at.stride]));
        Ok(array::from_fn(|byte| words.get(byte / 8).map_or(0, |word| word.to_le_bytes()[byte % 8])))
    }

    pub(crate) fn decode(bytes: &[u8; 128]) -> Option<Self> {
        let words: [u64; 16] = array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]));
        let [.., element, rank, swizzle, _] = words[0].to_le_bytes();
        let dimension =
            |&[sizes, stride]: &[u64; 2]| Dimension { size: sizes << 16 >> 16, stride, box_size: (sizes >> 48) as u32 };
        let dimensions = words[2..].as_chunks().0.iter().take(rank.into()).map(dimension).collect();
        let map = Self {
            address: words[1],
            element: *TensorElement::ALL.get(usize::from(element))?,
            dimensions,
            swizzle_bytes: swizzle.into(),
        };
        (words[0] as u32 == SIGNATURE && rank > 0 && map.validate().is_ok()).then_some(map)
    }
}

/// Where a 16-byte chunk of shared memory goes under a swizzle of this span: its position in a 128-byte line is
/// XORed with the line's number.
#[inline(always)]
pub(crate) fn swizzle(address: u32, span_bytes: u32) -> u32 {
    address ^ (address >> 3 & span_bytes.saturating_sub(16))
}
