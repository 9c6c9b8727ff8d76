//! Tests of the toolchain: on the text of the PTX, and on results from a GPU or else the simulator.

mod atomics;
mod attribute;
mod builds;
mod collectives;
mod expressions;
mod failures;
mod floats;
mod halves;
mod libm;
mod memory;
mod miscompiles;
mod offline;
mod ordered;
mod own_tuning;
mod parameters;
mod patterns;
mod products;
mod project;
mod rows;
mod safe;
mod safety;
mod settings;
mod signatures;
mod speed;
mod stack;
mod stencils;
mod textures;
mod threads;

use bytemuck::Pod;
use warpsmith::{ArgumentList, Buffer, Device, Launch, Program, Stream};
use warpsmith_device::Kernel;

static KERNELS: Program = warpsmith::include_kernels!();

/// A stream on a device of its own, with short names for what the tests do.
struct Bench(Stream);

impl Bench {
    fn new() -> Self {
        Self(Device::gpu_or_simulated().unwrap().stream().unwrap())
    }

    fn upload<T: Pod>(&self, values: &[T]) -> Buffer<T> {
        self.0.upload(values).unwrap()
    }

    fn zeros<T: Pod>(&self, len: usize) -> Buffer<T> {
        self.0.zeros(len).unwrap()
    }

    fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Vec<T> {
        self.0.download(buffer).unwrap()
    }

    fn launch<'a, P>(
        &self,
        kernel: Kernel<P>,
        shape: Launch,
        arguments: impl ArgumentList<'a, P>,
    ) -> warpsmith::Result<()> {
        // SAFETY: each test gives its kernel the shape and the sizes that the kernel's comments ask for.
        unsafe { KERNELS.launch(&self.0, kernel, shape, arguments) }?;
        self.0.synchronize()
    }

    /// Runs one block.
    fn run<'a, P>(&self, kernel: Kernel<P>, threads: u32, arguments: impl ArgumentList<'a, P>) {
        self.launch(kernel, Launch::new(1, threads), arguments).unwrap();
    }
}

#[track_caller]
fn assert_refused(result: warpsmith::Result<impl std::fmt::Debug>, parts: &[&str]) {
    let Err(warpsmith::Error::Invalid(message)) = result else { panic!("expected a refusal, got {result:?}") };
    parts.iter().for_each(|part| assert!(message.contains(part), "`{part}` is not in: {message}"));
}

/// The module that holds `entry`.
fn ptx(entry: &str) -> &'static str {
    let heading = format!(".entry {entry}(");
    KERNELS.ptx().find(|module| module.contains(&heading)).unwrap_or_else(|| panic!("no module has `{entry}`"))
}

/// The instructions of `entry` itself, each without its operands or its guard.
fn opcodes(entry: &str) -> Vec<&'static str> {
    let (_, body) = ptx(entry).split_once(&format!(".entry {entry}(")).unwrap();
    let lines = body.lines().take_while(|line| *line != "}");
    let words =
        lines.filter_map(|line| line.split([' ', '\t', ';']).find(|word| !word.is_empty() && !word.starts_with('@')));
    words.filter(|word| word.starts_with(|c: char| c.is_ascii_lowercase())).collect()
}

/// How many instructions of `entry` start with `prefix`.
fn count(entry: &str, prefix: &str) -> usize {
    opcodes(entry).iter().filter(|opcode| opcode.starts_with(prefix)).count()
}
