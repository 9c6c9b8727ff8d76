use warpsmith::{Buffer, Launch, Program, Stream};
use warpsmith_test_kernels::{expressions::axpy, memory::first_or_seven};

fn launch(program: &Program, stream: &Stream, shape: Launch, mut words: Buffer<u32>, mut floats: Buffer<f32>) {
    let _read_and_written = unsafe { program.launch(stream, first_or_seven(), shape, (&words, &mut words)) };
    let _mapped_onto_itself = program.map::<axpy>(stream, (&floats,), (2.0,), &mut floats);
}

fn main() {}
