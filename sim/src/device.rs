//! A simulated device.

use std::fmt;

use crate::exec::{self, Grid, Resources, Worker};
use crate::{Fault, Kernel, Launch, Memory, MemoryError, Module, Options, Outcome, Program, Texture, TextureError};

/// A simulated GPU: its memory and its textures. Devices share nothing, and one stays usable after a fault.
#[derive(Default)]
pub struct Device {
    resources: Resources,
    workers: Vec<Worker>,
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
        &self.resources.memory
    }

    /// Global memory, to allocate and write.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.resources.memory
    }

    /// Allocates and initializes the program's `.global` and `.const` variables.
    pub fn load(&mut self, program: &Program) -> Result<Module, MemoryError> {
        Module::load(program, &mut self.resources.memory)
    }

    /// Frees a module's variables.
    pub fn unload(&mut self, module: &Module) {
        module.unload(&mut self.resources.memory);
    }

    /// Returns the handle that a kernel passes to `tex`. It is never zero.
    pub fn create_texture(&mut self, texture: Texture) -> Result<u64, TextureError> {
        texture.validate(&self.resources.memory)?;
        self.textures_created += 1;
        self.resources.textures.insert(self.textures_created, texture);
        Ok(self.textures_created)
    }

    /// Forgets a texture. Its memory stays allocated.
    pub fn destroy_texture(&mut self, handle: u64) -> Result<(), TextureError> {
        self.resources.textures.remove(&handle).map(drop).ok_or(TextureError("no live texture has this handle"))
    }

    /// Runs a kernel to its end, or to its first fault.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch, options: &Options) -> Result<Outcome, Box<Fault>> {
        if kernel.0.needs.grid_workspace {
            self.reset_grid_workspace()
                .map_err(|error| Fault::invalid_launch(&kernel.info().name, error.to_string()))?;
        }
        self.resources.timeline.start_launch(&mut self.resources.memory);
        exec::run(&Grid::new(&kernel.0, &self.resources, launch, *options)?, &mut self.workers)
    }

    /// Zeroes the words in which cooperative groups keep the grid's barrier, as the driver does for each launch.
    fn reset_grid_workspace(&mut self) -> Result<(), MemoryError> {
        const BYTES: usize = 64;
        let Resources { memory, grid_workspace, .. } = &mut self.resources;
        if *grid_workspace == 0 {
            *grid_workspace = memory.allocate(BYTES)?;
        }
        memory.fill(*grid_workspace, &[0], BYTES)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("allocated_bytes", &self.memory().allocated_bytes()).finish_non_exhaustive()
    }
}
