//! A simulated device.

use std::collections::HashMap;

use crate::{Fault, Kernel, Launch, Memory, MemoryError, Module, Options, Outcome, Program, Texture, TextureError};

/// A simulated GPU: its memory and its textures. Devices share nothing, and one stays usable after a fault.
#[derive(Debug, Default)]
pub struct Device {
    memory: Memory,
    textures: HashMap<u64, Texture>,
    textures_created: u64,
}

impl Device {
    /// The most shared memory, static and dynamic together, that a block can have: 227 KiB, as on an H100.
    pub const MAX_SHARED_BYTES: usize = 227 * 1024;

    /// A device with nothing allocated.
    pub fn new() -> Self {
        Self::default()
    }

    /// Global memory.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Global memory, to allocate and write.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// Allocates and initializes the program's `.global` and `.const` variables.
    pub fn load(&mut self, _program: &Program) -> Result<Module, MemoryError> {
        unimplemented!("no program can be parsed yet")
    }

    /// Frees a module's variables.
    pub fn unload(&mut self, _module: &Module) {}

    /// Returns the handle that a kernel passes to `tex`. It is never zero.
    pub fn create_texture(&mut self, texture: Texture) -> Result<u64, TextureError> {
        texture.validate(&self.memory)?;
        self.textures_created += 1;
        self.textures.insert(self.textures_created, texture);
        Ok(self.textures_created)
    }

    /// Forgets a texture. Its memory stays allocated.
    pub fn destroy_texture(&mut self, handle: u64) -> Result<(), TextureError> {
        self.textures.remove(&handle).map(drop).ok_or(TextureError("no live texture has this handle"))
    }

    /// Runs a kernel to its end, or to its first fault.
    pub fn launch(&mut self, _kernel: &Kernel, _launch: &Launch, _options: &Options) -> Result<Outcome, Box<Fault>> {
        unimplemented!("no program can be parsed yet")
    }
}
