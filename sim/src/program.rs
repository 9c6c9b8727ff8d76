//! A parsed PTX module.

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
#[derive(Clone, Debug)]
pub struct Program {
    kernels: Vec<KernelInfo>,
}

impl Program {
    /// Parses and checks a whole module.
    pub fn parse(_ptx: &str) -> Result<Self, ParseError> {
        Err(ParseError { line: 1, message: "the simulator cannot parse PTX yet".into() })
    }

    /// The `.version`, as (major, minor).
    pub fn version(&self) -> (u32, u32) {
        (0, 0)
    }

    /// The `.target`, such as `sm_90a`.
    pub fn target(&self) -> &str {
        ""
    }

    /// The kernels, in the order of the text.
    pub fn kernels(&self) -> impl Iterator<Item = &KernelInfo> {
        self.kernels.iter()
    }
}
