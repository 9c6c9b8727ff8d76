//! How a kernel's panic reaches the host. `cuda_std` and `warpsmith`'s runtime both compile this file.

/// The first panic on a device. It lies in the host's memory, as nothing on the GPU can be read after a trap.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Record {
    /// [`WRITTEN`] once the rest is complete.
    pub state: u32,
    pub line: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub file: Text,
    pub message: Text,
}

/// It ends at a NUL, unless it fills the array.
pub type Text = [u8; 240];

pub const WRITTEN: u32 = 2;
