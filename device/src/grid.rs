//! A thread's place in the grid, in 64 bits, and loops that cover any problem with any grid.
//!
//! `cuda_std`'s `index_1d` wraps at 2³², and a grid's y axis stops at 65,535 blocks. A kernel that loops over these
//! iterators is right whatever its launch shape, so the shape is free to be tuned.

use cuda_std::thread;

/// This thread's index along x in the whole grid.
#[inline(always)]
pub fn index() -> usize {
    thread::block_idx_x() as usize * thread::block_dim_x() as usize + thread::thread_idx_x() as usize
}

/// The number of threads along x in the whole grid.
#[inline(always)]
pub fn threads() -> usize {
    thread::grid_dim_x() as usize * thread::block_dim_x() as usize
}

/// This thread's share of `0..len` along x. Neighbouring threads get neighbouring indices, so accesses coalesce.
#[inline(always)]
pub fn indices(len: usize) -> Stride {
    Stride::new(index(), len, threads())
}

/// This thread's share of `0..len` along y: the rows of a matrix or a picture.
#[inline(always)]
pub fn rows(len: usize) -> Stride {
    let height = thread::block_dim_y() as usize;
    let first = thread::block_idx_y() as usize * height + thread::thread_idx_y() as usize;
    Stride::new(first, len, thread::grid_dim_y() as usize * height)
}

/// This block's share of `0..len` along x. All of its threads get the same indices, so the loop may hold a barrier.
#[inline(always)]
pub fn blocks(len: usize) -> Stride {
    Stride::new(thread::block_idx_x() as usize, len, thread::grid_dim_x() as usize)
}

/// This block's share of `0..len` along y.
#[inline(always)]
pub fn block_rows(len: usize) -> Stride {
    Stride::new(thread::block_idx_y() as usize, len, thread::grid_dim_y() as usize)
}

/// Waits until the stream's earlier kernels have finished. A kernel that calls this is started ahead of that on `sm_90`
/// and later, which hides its launch and whatever it does first: CUDA's programmatic dependent launch.
///
/// # Safety
/// Every thread must call it before touching global memory, and the kernel must take no `&[T]`, since the compiler may
/// read one at any time.
#[inline(always)]
pub unsafe fn wait_for_earlier_kernels() {
    // Older GPUs lack the instruction, so it travels as a comment, which the host turns into code as it loads the
    // module.
    #[cfg(target_os = "cuda")]
    // SAFETY: it only waits.
    unsafe {
        core::arch::asm!("// sm_90: griddepcontrol.wait;", options(nostack));
    }
}

/// Lets the stream's next kernel start and run up to its [`wait_for_earlier_kernels`], once every block has called this
/// or ended.
#[inline(always)]
pub fn admit_next_kernel() {
    #[cfg(target_os = "cuda")]
    // SAFETY: it touches no memory.
    unsafe {
        core::arch::asm!("// sm_90: griddepcontrol.launch_dependents;", options(nostack));
    }
}

/// `first`, `first + step`, and so on below `end`.
///
/// Unlike `step_by`, it never divides: a 64-bit division costs a GPU about a hundred instructions.
#[derive(Clone, Debug)]
pub struct Stride {
    next: usize,
    end: usize,
    step: usize,
}

impl Stride {
    /// Counts from `first` to below `end`. `end + step` must fit in a `usize`.
    #[inline(always)]
    pub fn new(first: usize, end: usize, step: usize) -> Self {
        Self { next: first, end, step }
    }
}

impl Iterator for Stride {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = self.next;
        if index >= self.end {
            return None;
        }
        self.next = index.wrapping_add(self.step);
        Some(index)
    }
}
