//! A program whose variables have been placed in a device's memory.

use crate::{KernelInfo, Program};

/// A [`Program`] loaded on a device. A clone is cheap, and refers to the same variables.
#[derive(Clone, Debug)]
pub struct Module {
    program: Program,
}

impl Module {
    /// The program that was loaded.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Finds a kernel by name. Keep the result: launching it again costs nothing more.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        self.program.kernels().find(|info| info.name == name).map(|info| Kernel { info: info.clone() })
    }

    /// The address and size of a `.global` or `.const` variable.
    pub fn global(&self, _name: &str) -> Option<(u64, usize)> {
        None
    }
}

/// A kernel of a loaded [`Module`]. A clone is cheap.
#[derive(Clone, Debug)]
pub struct Kernel {
    info: KernelInfo,
}

impl Kernel {
    /// Its name, parameters and limits.
    pub fn info(&self) -> &KernelInfo {
        &self.info
    }
}
