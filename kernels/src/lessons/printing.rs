//! Kernels that print. The text gathers on the device, and appears when the host next waits for it.

use cuda_std::thread;
use warpsmith_device::kernel;

/// Every thread says hello.
#[kernel(local_memory)]
pub fn hello() {
    cuda_std::println!("Hello from thread {} of block {}", thread::thread_idx_x(), thread::block_idx_x());
}

/// Every thread says which element of a row-major matrix it has.
#[kernel(local_memory)]
pub fn print_indices(matrix: &[u32], columns: u32, rows: u32) {
    let (thread, block, size) = (thread::thread_idx(), thread::block_idx(), thread::block_dim());
    let (x, y) = (block.x * size.x + thread.x, block.y * size.y + thread.y);
    if x < columns && y < rows {
        let offset = y * columns + x;
        let value = matrix[offset as usize];
        cuda_std::println!(
            "thread ({}, {})  block ({}, {})  coordinate ({}, {})  offset {:2}  value {}",
            thread.x,
            thread.y,
            block.x,
            block.y,
            x,
            y,
            offset,
            value
        );
    }
}
