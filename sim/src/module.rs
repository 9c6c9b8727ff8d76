//! A program whose variables have been placed in a device's memory.

use std::sync::Arc;

use crate::compile::{Global, GlobalVariable, Needs};
use crate::exec::window;
use crate::ptx::Space;
use crate::shared_layout::SharedLayout;
use crate::{KernelInfo, Memory, MemoryError, Program};

/// A [`Program`] loaded on a device. A clone is cheap, and refers to the same variables.
#[derive(Clone, Debug)]
pub struct Module {
    program: Program,
    /// The address of each variable, or zero for a shared one.
    addresses: Arc<[u64]>,
}

impl Module {
    pub(crate) fn load(program: &Program, memory: &mut Memory) -> Result<Self, MemoryError> {
        let variables = &program.code().variables;
        let mut addresses = vec![0; variables.len()];
        let allocated = variables.iter().zip(&mut addresses).try_for_each(|(variable, address)| {
            if variable.space != Space::Shared {
                *address = memory.insert(variable.size, Some(variable.name.clone()), variable.space == Space::Const)?;
            }
            Ok(())
        });
        let module = Self { program: program.clone(), addresses: addresses.into() };
        let loaded = allocated
            .and_then(|()| module.placed().try_for_each(|(at, variable)| module.initialize(at, variable, memory)));
        loaded.inspect_err(|_| module.unload(memory))?;
        Ok(module)
    }

    fn placed(&self) -> impl Iterator<Item = (u64, &GlobalVariable)> {
        self.addresses.iter().copied().zip(&self.program.code().variables).filter(|(address, _)| *address != 0)
    }

    fn initialize(&self, address: u64, variable: &GlobalVariable, memory: &mut Memory) -> Result<(), MemoryError> {
        // A new allocation is already zeros, and leaving it untouched keeps a huge one from taking up the host's memory.
        memory.overwrite(address, variable.size)?;
        variable.initial.iter().try_for_each(|element| {
            let base = match element.base {
                Some(Global::Variable(index)) => self.addresses[index as usize],
                Some(function) => window::function_address(function),
                None => 0,
            };
            let bytes = u128::from(base.wrapping_add(element.value) >> element.shift).to_le_bytes();
            memory.write(address + (element.index * variable.element_bytes) as u64, &bytes[..variable.element_bytes])
        })
    }

    pub(crate) fn unload(&self, memory: &mut Memory) {
        // Unloading twice finds nothing left to free, which is no error.
        self.placed().for_each(|(address, _)| drop(memory.free(address)));
    }

    /// The program that was loaded.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Finds a kernel by name. Keep the result: launching it again costs nothing more.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        let code = self.program.code();
        let function = code.functions.iter().position(|function| function.name == name)?;
        let info = code.functions[function].kernel.clone()?;
        let (needs, mut addresses) = (code.needs_of(function), self.addresses.to_vec());
        let shared = SharedLayout::new(code, &needs, &mut addresses);
        let (program, has_unbounded_stack) = (self.program.clone(), code.has_unbounded_stack(&needs));
        Some(Kernel(Arc::new(LoadedKernel { program, function, info, needs, has_unbounded_stack, addresses, shared })))
    }

    /// The address and size of a `.global` or `.const` variable.
    pub fn global(&self, name: &str) -> Option<(u64, usize)> {
        self.placed().find(|(_, variable)| variable.name == name).map(|(address, variable)| (address, variable.size))
    }
}

#[derive(Debug)]
pub(crate) struct LoadedKernel {
    pub program: Program,
    pub function: usize,
    pub info: KernelInfo,
    pub needs: Needs,
    pub has_unbounded_stack: bool,
    /// The address of each variable in its own state space.
    pub addresses: Vec<u64>,
    pub shared: SharedLayout,
}

/// A kernel of a loaded [`Module`]. A clone is cheap.
#[derive(Clone, Debug)]
pub struct Kernel(pub(crate) Arc<LoadedKernel>);

impl Kernel {
    /// Its name, parameters and limits.
    pub fn info(&self) -> &KernelInfo {
        &self.0.info
    }
}
