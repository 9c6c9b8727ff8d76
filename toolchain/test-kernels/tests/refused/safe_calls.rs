use warpsmith::{Buffer, Launch, Program, Stream};
use warpsmith_test_kernels::safe::*;

fn call(program: &Program, stream: &Stream, words: &mut Buffer<u32>) {
    let _not_compiled = program.run::<multiply<5>>(stream, (&mut *words,));
    let _output_not_mutable = program.run::<count_visits>(stream, (&*words,));
    let _any_shape = unsafe { program.launch(stream, count_visits(), Launch::new(1, (8, 8)), (&mut *words,)) };
}

fn main() {}
