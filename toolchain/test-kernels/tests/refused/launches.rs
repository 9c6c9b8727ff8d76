use warpsmith::{Buffer, Launch, Program, Stream};
use warpsmith_test_kernels::memory::{add_to_total, first_or_seven};

fn launch(program: &Program, stream: &Stream, shape: Launch, words: &mut Buffer<u32>, floats: &Buffer<f32>) {
    unsafe {
        let _wrong_element = program.launch(stream, first_or_seven(), shape, (floats, &mut *words));
        let _output_not_mutable = program.launch(stream, first_or_seven(), shape, (&*words, &*words));
        let _argument_missing = program.launch(stream, first_or_seven(), shape, (&*words,));
        let _wrong_scalar = program.launch(stream, add_to_total(), shape, (1u64,));
    }
}

fn main() {}
