//! What all ops share: the flags, the device, and where the result goes.

use std::path::PathBuf;

use warpsmith::{Device, Simulator, Stream};

use super::json;
use crate::console;
use crate::error::Result;
use crate::files::{self, Array, ArrayOutput, ArrayReader, DType, InputOptions};
use crate::globals::Globals;

/// Roughly what the simulator gets through in ten seconds, in elements added.
const SLOW_TO_SIMULATE: usize = 100_000_000;

pub struct Job<'a> {
    pub globals: &'a Globals,
    pub output: Option<PathBuf>,
    pub dtype: Option<DType>,
    pub input: InputOptions,
}

impl Job<'_> {
    /// Where an array result will go, checked now.
    pub fn destination(&self) -> Result<Destination> {
        let file = self.output.as_deref().map(ArrayOutput::new).transpose()?;
        Ok(Destination { file, json: self.globals.json })
    }

    /// The type to work in: `--dtype`, or else the inputs' types promoted as NumPy does.
    pub fn dtype_of<const N: usize>(&self, inputs: [&ArrayReader; N]) -> DType {
        self.dtype.unwrap_or_else(|| inputs.iter().map(|input| input.dtype()).fold(DType::Bool, DType::promote))
    }

    /// Opens the device for about as much work as adding `steps` elements.
    pub fn stream(&self, steps: usize) -> Result<Stream> {
        // Looking for races in the built-in kernels is `check`'s job, and would only slow this down.
        let device = self.globals.open_device_or(Simulator::new().checks(false))?;
        warn_if_slow(&device, steps);
        self.globals.stream(&device)
    }
}

pub fn warn_if_slow(device: &Device, steps: usize) {
    if device.is_simulated() && steps > SLOW_TO_SIMULATE {
        console::warn("this input is large, and the simulator will take long over it");
    }
}

/// A file, or else stdout.
pub struct Destination {
    file: Option<ArrayOutput>,
    json: bool,
}

impl Destination {
    /// Refuses, before the work, a result that the file's format cannot hold.
    pub fn accepts(&self, dtype: DType, shape: &[usize]) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), |file| file.accepts(dtype, shape))
    }

    /// A picture made from `input` will have its colour profile.
    pub fn with_colors_of(mut self, input: &ArrayReader) -> Self {
        self.file.iter_mut().for_each(|file| file.profile.clone_from(&input.profile));
        self
    }

    /// A scalar is printed even when it is also saved.
    pub fn deliver(&self, result: &Array) -> Result<()> {
        if let Some(file) = &self.file {
            file.write(result)?;
        }
        let show_values = self.file.is_none() || result.shape().is_empty();
        if self.json {
            json::print(result, self.file.as_ref().map(ArrayOutput::path), show_values)
        } else if show_values {
            console::write(|out| files::write_text(out, result, ' '))
        } else {
            Ok(())
        }
    }
}
