use core::{fmt::Write, hint::black_box};

use warpsmith_device::{Output, kernel};

/// The step after the call keeps it from becoming a loop.
pub fn descend(depth: u32) -> u32 {
    if depth == 0 { 1 } else { descend(depth - 1).rotate_left(depth) ^ depth }
}

#[kernel(local_memory)]
pub fn recurse(depth: u32, output: Output<u32>) {
    output.set(0, descend(depth));
}

#[kernel(local_memory)]
pub fn format_floats(x: f64, output: Output<u8>) {
    let mut text = alloc::string::String::new();
    let _ = write!(text, "{x} {x:.20} {:e}", x as f32);
    text.bytes().enumerate().for_each(|(place, byte)| output.set(place, byte));
}

#[kernel(local_memory)]
pub fn large_frame(place: usize, output: Output<u32>) {
    #[inline(never)]
    fn look_up(place: usize) -> u32 {
        black_box(&[7; 2000])[place] + black_box([1; 2000])[place]
    }
    output.set(0, look_up(place));
}
