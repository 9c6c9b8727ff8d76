//! One launch of one test kernel.

use std::sync::Arc;

use warpsmith_sim::{Device, Fault, Launch, Options, Outcome, Program};

use crate::Comparison;
use crate::tensor::Tensor;
use crate::textures::Image;

/// Every kernel takes a pointer to its input, a pointer to its output and, if it has one, a texture or a tensor map.
#[derive(Clone)]
pub struct Case {
    /// What its answer is filed under.
    pub name: String,
    /// The module, which consecutive cases share.
    pub ptx: Arc<str>,
    /// The entry point.
    pub kernel: String,
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// The input's bytes.
    pub input: Vec<u8>,
    /// The size of the output.
    pub output_bytes: usize,
    /// Whether the output starts as zeros, and not uninitialized.
    pub zeroes_output: bool,
    /// What the kernel samples.
    pub texture: Option<Image>,
    /// What the kernel copies boxes of.
    pub tensor: Option<Tensor>,
    /// How close the simulator's output must be to the GPU's.
    pub comparison: Comparison,
}

impl Case {
    /// One block of `threads`, named after its kernel, whose output must match bit for bit.
    pub fn new(ptx: &Arc<str>, kernel: &str, threads: u32, input: Vec<u8>, output_bytes: usize) -> Self {
        Self {
            name: kernel.into(),
            ptx: ptx.clone(),
            kernel: kernel.into(),
            grid: [1; 3],
            block: [threads, 1, 1],
            shared_bytes: 0,
            input,
            output_bytes,
            zeroes_output: true,
            texture: None,
            tensor: None,
            comparison: Comparison::Exact,
        }
    }

    /// Runs on a new simulated device, and returns the output. `program` is this case's PTX.
    pub fn simulate(&self, program: &Program, options: Options) -> Result<(Vec<u8>, Outcome), Box<Fault>> {
        let mut device = Device::new();
        let kernel = device.load(program).expect("it loads").kernel(&self.kernel).expect("the module has the kernel");
        let mut upload = |bytes: &[u8], written: bool| {
            let address = device.memory_mut().allocate(bytes.len()).expect("there is room");
            device.memory_mut().write(address, if written { bytes } else { &[] }).expect("it fits");
            address
        };
        let mut output = vec![0; self.output_bytes];
        let mut arguments = vec![upload(&self.input, true), upload(&output, self.zeroes_output)];
        if let Some(tensor) = self.tensor {
            arguments.push(upload(&tensor.describe(arguments[1]).encode().expect("the map is valid"), true));
        } else if let Some(image) = &self.texture {
            let texture = image.describe(upload(&image.texels, true));
            arguments.push(device.create_texture(texture).expect("the texture is valid"));
        }
        let launch = Launch::new(self.grid, self.block, bytemuck::cast_slice(&arguments));
        let outcome = device.launch(&kernel, &launch.dynamic_shared_bytes(self.shared_bytes), &options)?;
        device.memory().read(arguments[1], &mut output).expect("it fits");
        Ok((output, outcome))
    }
}
