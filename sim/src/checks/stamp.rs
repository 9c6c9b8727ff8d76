//! What the race checks remember of an access.

use crate::exec::Strength;

/// One thread's access to one cell. The default is from before every block.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// The block's own time in shared memory, and the [phase](super::phases) in global memory.
    pub time: u32,
    /// The instruction's site, the thread in 10 bits, whether the access is volatile, and whether it is strong.
    packed: u32,
}

impl Stamp {
    pub fn new(time: u32, site: u32, warp: usize, strength: Strength) -> Self {
        let flags = u32::from(strength == Strength::Volatile) << 1 | u32::from(strength >= Strength::Uncached);
        Self { time, packed: site << 12 | (warp as u32) << 7 | flags }
    }

    pub fn from_bits(bits: u64) -> Self {
        Self { time: (bits >> 32) as u32, packed: bits as u32 }
    }

    pub fn to_bits(self) -> u64 {
        u64::from(self.time) << 32 | u64::from(self.packed)
    }

    pub fn in_lane(self, lane: usize) -> Self {
        Self { packed: self.packed | (lane as u32) << 2, ..self }
    }

    pub fn site(self) -> u32 {
        self.packed >> 12
    }

    pub fn thread(self) -> usize {
        (self.packed >> 2) as usize % 1024
    }

    pub fn warp(self) -> usize {
        self.thread() / 32
    }

    pub fn is_same_thread_and_time(self, other: Self) -> bool {
        (self.to_bits() ^ other.to_bits()) & 0xffff_ffff_0000_0ffc == 0
    }

    pub fn is_strong(self) -> bool {
        self.packed & 1 != 0
    }

    pub fn is_volatile(self) -> bool {
        self.packed & 2 != 0
    }
}
