//! The simulator's own behaviour. `proof/` compares its results with a GPU's.

mod counters;
mod faults;
mod launches;
mod memory;
mod parsing;
mod races;

use warpsmith_sim::{Device, Fault, Launch, Options, Outcome, Program};

const HEADER: &str = ".version 8.0\n.target sm_90a\n.address_size 64\n";
/// The line of the PTX on which a body given to [`module`] starts.
const FIRST_LINE: u32 = 7;

/// A module whose kernel `k` has `%t` as its thread's index, `%out` as its own word of the output, and `%s` as the
/// address of its own word of `tile`. `rest` follows the kernel.
fn module(body: &str, rest: &str) -> String {
    format!(
        "{HEADER}.entry k(.param .u64 output) {{ .reg .b32 %t, %s, %r<9>; .reg .b64 %out, %rd<9>; .reg .pred %p<4>;
         .shared .align 16 .b32 tile[128]; mov.u32 %t, %tid.x; mov.u32 %s, tile; mad.lo.u32 %s, %t, 4, %s;
         ld.param.u64 %out, [output]; mad.wide.u32 %out, %t, 4, %out;\n{body}\n}}\n{rest}"
    )
}

/// Runs the kernel `k`, and returns one word for each thread of a block.
fn run_module(ptx: &str, blocks: u32, threads: u32, options: Options) -> Result<(Vec<u32>, Outcome), Box<Fault>> {
    let mut device = Device::new();
    let kernel = device.load(&Program::parse(ptx).unwrap()).unwrap().kernel("k").unwrap();
    let mut bytes = vec![0; 4 * threads as usize];
    let output = device.memory_mut().allocate(bytes.len()).unwrap();
    device.memory_mut().write(output, &bytes).unwrap();
    let outcome =
        device.launch(&kernel, &Launch::new([blocks, 1, 1], [threads, 1, 1], &output.to_le_bytes()), &options)?;
    device.memory().read(output, &mut bytes).unwrap();
    Ok((bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(), outcome))
}

fn run(threads: u32, body: &str) -> Result<Vec<u32>, Box<Fault>> {
    run_module(&module(body, ""), 1, threads, Options::new().step_limit(100_000)).map(|(words, _)| words)
}
