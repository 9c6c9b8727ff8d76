//! A parsed PTX module.

use std::fmt;
use std::sync::Arc;

use crate::compile::{self, Code};
use crate::ptx::{self, Space};
use crate::simd;

/// Why PTX text was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("PTX line {line}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: u32,
    /// What is wrong with it.
    pub message: String,
}

impl ParseError {
    pub(crate) fn new(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the PTX.
    pub name: String,
    /// Where it starts in the parameter bytes.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// What the PTX says about a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The name of the `.entry`.
    pub name: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The size of all parameters, with the padding between them.
    pub parameter_bytes: usize,
    /// The `.shared` variables of the kernel and of all that it can call.
    pub static_shared_bytes: usize,
    /// The `.local` variables of one thread, not counting calls.
    pub local_bytes: usize,
    /// An estimate of the 32-bit registers that a thread needs, from the values live at once.
    pub registers: u32,
    /// The most threads in a block: 1,024 unless `.maxntid` or `.reqntid` lowers it.
    pub max_threads: u32,
    /// The block shape that `.reqntid` demands.
    pub required_block: Option<[u32; 3]>,
    /// The cluster shape that `.reqnctapercluster` demands.
    pub required_cluster: Option<[u32; 3]>,
    /// The blocks for each multiprocessor that `.minnctapersm` asks for.
    pub min_blocks_per_multiprocessor: Option<u32>,
}

/// PTX, parsed and made ready to run. It belongs to no device, and a clone is cheap.
#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    version: (u32, u32),
    target: String,
    code: Code,
}

impl Program {
    /// Parses and checks a whole module.
    pub fn parse(ptx: &str) -> Result<Self, ParseError> {
        Self::compile(ptx, simd::available())
    }

    /// As [`parse`](Self::parse), but the program runs as it would on a host without AVX2, so that tests cover both.
    #[doc(hidden)]
    pub fn parse_without_simd(ptx: &str) -> Result<Self, ParseError> {
        Self::compile(ptx, false)
    }

    fn compile(ptx: &str, vectorize: bool) -> Result<Self, ParseError> {
        let module = ptx::parse(ptx)?;
        let (version, target) = (module.version, module.target.to_owned());
        check_constant_memory(&module)?;
        let mut code = compile::compile(module, vectorize)?;
        for index in 0..code.functions.len() {
            if let Some(info) = code.functions[index].kernel.clone() {
                let info = KernelInfo { static_shared_bytes: static_shared_bytes(&code, index), ..info };
                check_kernel(&info, code.functions[index].line, version, &target)?;
                code.functions[index].kernel = Some(info);
            }
        }
        Ok(Self(Arc::new(Compiled { version, target, code })))
    }

    /// The `.version`, as (major, minor).
    pub fn version(&self) -> (u32, u32) {
        self.0.version
    }

    /// The `.target`, such as `sm_90a`.
    pub fn target(&self) -> &str {
        &self.0.target
    }

    /// The kernels, in the order of the text.
    pub fn kernels(&self) -> impl Iterator<Item = &KernelInfo> {
        self.code().functions.iter().filter_map(|function| function.kernel.as_ref())
    }

    pub(crate) fn code(&self) -> &Code {
        &self.0.code
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.kernels().map(|kernel| &kernel.name).collect::<Vec<_>>()).finish()
    }
}

fn static_shared_bytes(code: &Code, kernel: usize) -> usize {
    let variables = code.needs_of(kernel).variables.into_iter().map(|index| &code.variables[index as usize]);
    let sized = variables.filter(|variable| variable.space == Space::Shared && variable.size > 0);
    sized.fold(0usize, |end, variable| end.next_multiple_of(variable.align) + variable.size)
}

/// Refuses more than ptxas allows.
fn within(line: u32, owner: &str, what: &str, bytes: usize, limit: usize) -> Result<(), ParseError> {
    if bytes > limit {
        return Err(ParseError::new(
            line,
            format!("{owner} declares {bytes} bytes of {what}, and a GPU allows {limit}"),
        ));
    }
    Ok(())
}

fn check_constant_memory(module: &ptx::Module) -> Result<(), ParseError> {
    let mut end = 0usize;
    module.variables.iter().filter(|variable| variable.space == Space::Const).try_for_each(|variable| {
        end = end.next_multiple_of(variable.align) + variable.size;
        within(variable.line, "the module", "constant memory", end, 64 * 1024)
    })
}

fn check_kernel(info: &KernelInfo, line: u32, version: (u32, u32), target: &str) -> Result<(), ParseError> {
    let name = format!("`{}`", info.name);
    let shared = if target.ends_with('a') { crate::Device::MAX_SHARED_BYTES } else { 48 * 1024 };
    within(line, &name, "shared memory", info.static_shared_bytes, shared)?;
    within(line, &name, "parameters", info.parameter_bytes, if version < (8, 1) { 4352 } else { 32_764 })
}
