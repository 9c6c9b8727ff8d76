use cuda_std::thread;
use warpsmith_device::{Output, kernel};

/// The line on which each kernel below fails is this far down the file.
pub const FIRST_LINE: u32 = line!();

#[kernel]
pub fn read_past_the_end(input: &[u32], output: Output<u32>) {
    let index = thread::index_1d() as usize;
    output.set(index, input[index]);
}

#[kernel]
pub fn panic_in_one_thread(culprit: u32) {
    assert!(thread::index_1d() != culprit, "the culprit is here");
}

#[kernel(local_memory)]
pub fn compare(left: u32, right: u32) {
    cuda_std::assert_eq!(left, right);
}

#[kernel(local_memory)]
pub fn print_percent(share: u32) {
    cuda_std::println!("{}%s and %d done", share);
}
