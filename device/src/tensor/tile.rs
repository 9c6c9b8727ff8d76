//! An operand's tile in shared memory.

use super::Format;
use core::marker::PhantomData;

/// The length of a tile's lines: once across the 32 banks.
pub const LINE_BYTES: u32 = 128;
/// The swizzle repeats every eight lines, and a tile must start where it does.
pub const TILE_ALIGNMENT: u32 = 8 * LINE_BYTES;

/// Some rows of A or columns of B, [`Format::LINE`] deep along K, in shared memory.
///
/// It is stored as lines of 128 bytes that run the way the matrix does in global memory. If `K_MAJOR`, each row or
/// column is one line. Otherwise the lines run across them, and every `LINE` rows or columns make a square of their
/// own.
///
/// The 16-byte chunks of line `i` are swizzled: chunk `j` lies at `j ^ (i % 8)`. So the same chunk of eight lines in a
/// row, which is what the tensor cores read at once, covers every bank.
#[derive(Clone, Copy, Debug)]
pub struct Tile<F, const K_MAJOR: bool> {
    pub(super) address: u32,
    format: PhantomData<F>,
}

impl<F: Format, const K_MAJOR: bool> Tile<F, K_MAJOR> {
    /// The tile at this address in shared memory, which must be a multiple of [`TILE_ALIGNMENT`].
    #[inline(always)]
    pub fn at(address: u32) -> Self {
        Self { address, format: PhantomData }
    }

    /// The rest of the tile after `count` rows or columns, which must be a multiple of [`Format::LINE`] and of 8.
    #[inline(always)]
    pub fn skip(self, count: u32) -> Self {
        Self::at(self.address + count * LINE_BYTES)
    }

    /// The address of element `k` of the row or column `index`.
    #[inline(always)]
    pub fn element(self, index: u32, k: u32) -> u32 {
        let (line, along) = if K_MAJOR { (index, k) } else { (index / F::LINE * F::LINE + k, index % F::LINE) };
        self.address + swizzled(line, along * size_of::<F::Element>() as u32)
    }
}

/// Where a byte of a line lies, from the start of its tile.
#[inline(always)]
pub(super) fn swizzled(line: u32, byte: u32) -> u32 {
    line * LINE_BYTES + (byte ^ (line % 8 * 16))
}

/// The first address in dynamic shared memory at which a tile may start. Launch with [`TILE_ALIGNMENT`] bytes to spare.
#[inline(always)]
pub fn tile_memory() -> u32 {
    (shared_address() + (TILE_ALIGNMENT - 1)) & !(TILE_ALIGNMENT - 1)
}

/// The first address in dynamic shared memory.
#[inline(always)]
pub fn shared_address() -> u32 {
    crate::shared::address(cuda_std::shared::dynamic_shared_mem::<u8>())
}

/// Reads an `f32` or an `f64` from shared memory.
#[inline(always)]
pub(super) unsafe fn read<T: crate::Number>(address: u32) -> T {
    if const { size_of::<T>() == 4 } {
        let value: f32;
        ptx!("ld.shared.f32 {}, [{}];", out(reg32) value, in(reg32) address);
        bytemuck::cast(value)
    } else {
        let value: f64;
        ptx!("ld.shared.f64 {}, [{}];", out(reg64) value, in(reg32) address);
        bytemuck::cast(value)
    }
}
