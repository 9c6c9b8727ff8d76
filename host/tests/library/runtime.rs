//! The runtime. Tests take a GPU where there is one, unless they plant a fault or look inside the simulator.

mod faults;
mod graphs;
mod guest;
mod interop;
mod launches;
mod sharing;
mod streamed;
mod textures;
mod transfers;

use super::stream;
use warpsmith::cust::context::{Context, CurrentContext};
use warpsmith::{Arguments, Device, Function, Launch, Module, Result, Stream, View, ViewMut};

const PTX: &str = include_str!("runtime/kernels.ptx");

fn function(device: &Device, name: &str) -> Result<Function> {
    Module::load(device, PTX)?.function(name)
}

/// Queues `to = from + step`, with the kernel `offset`.
fn offset(stream: &Stream, kernel: &Function, from: View<'_, u32>, to: ViewMut<'_, u32>) -> Result<()> {
    let (shape, mut arguments) = (Launch::new(1, from.len() as u32), Arguments::new());
    // SAFETY: a thread touches its own element of each. Only a simulated device is given too short an output.
    unsafe { kernel.launch(stream, shape, arguments.pointer(from).pointer_mut(to)) }
}

/// A hold on a simulated device from outside the library, through which a test watches it and makes it fail.
pub struct Watch {
    ordinal: u32,
    _context: Context,
}

impl Watch {
    pub fn new(device: &Device) -> Self {
        device.make_current().unwrap();
        let device = CurrentContext::get_device().unwrap();
        Self { ordinal: device.as_raw().unsigned_abs(), _context: Context::new(device).unwrap() }
    }

    pub fn calls_during(&self, work: impl FnOnce()) -> u64 {
        let before = warpsmith_driver::simulated::calls_made(self.ordinal);
        work();
        warpsmith_driver::simulated::calls_made(self.ordinal) - before
    }

    fn resources(&self) -> warpsmith_driver::simulated::Resources {
        warpsmith_driver::simulated::live_resources(self.ordinal)
    }
}

#[track_caller]
fn assert_mentions<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "{message}");
}
