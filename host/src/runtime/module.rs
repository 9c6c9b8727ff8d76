//! PTX loaded on a device, and its constant memory.

use super::layout::Layout;
use super::raw::code::Code;
use super::resource::{Access, Resource};
use super::transfer::start_copy;
use super::{Device, Function, Stream, View, ViewMut, raw, signature, upgrade};
use crate::error::require;
use crate::{Error, Result};
use bytemuck::Pod;
use std::borrow::Cow;
use std::ffi::CString;
use std::sync::{Arc, MutexGuard};

const UNSUPPORTED_PTX_VERSION: u32 = 222;

/// Any PTX, compiled for a device. Kernels built with the project come through a [`Program`](super::Program) instead.
#[derive(Debug)]
pub struct Module {
    /// As it was given, which is how tuning knows it.
    ptx: Arc<Cow<'static, str>>,
    has_sm_90: bool,
    pub(super) resource: Arc<Resource>,
}

impl Module {
    /// Compiles `ptx` for the device. A failure carries the compiler's log.
    pub fn load(device: &Device, ptx: impl Into<Cow<'static, str>>) -> Result<Self> {
        let (ptx, context) = (ptx.into(), device.context());
        let text = c_string(&upgrade::apply(&ptx, device.properties()), "the PTX")?;
        let as_library = !device.is_simulated() && device.properties().driver_version >= 12_000;
        let mut module = context.call(|| Code::load(&text, as_library));
        if let Err(Error::Driver(error)) = &mut module {
            error.log = error.log.take().or_else(|| raw::compiler_log(&text));
            if error.code == UNSUPPORTED_PTX_VERSION {
                let advice = "the driver is older than this PTX; the built-in kernels need R520 (CUDA 11.8) or later";
                error.log = Some(error.log.take().map_or(advice.into(), |log| format!("{log}\n{advice}")));
            }
        }
        let module = module?;
        context.stack.provide_for(context, &ptx);
        if let Some(panics) = &context.panics {
            context.call(|| panics.connect(&module.module, &ptx))?;
        }
        let has_sm_90 = upgrade::has_sm_90(device.properties());
        Ok(Self { ptx: Arc::new(ptx), has_sm_90, resource: Resource::new(context, module) })
    }

    /// The kernel called `name`.
    pub fn function(&self, name: &str) -> Result<Function> {
        let parameters = signature::parameters(&self.ptx, name).ok_or_else(|| {
            let names = signature::kernel_names(&self.ptx).join(", ");
            Error::Invalid(format!("the PTX has no kernel called `{name}`; its kernels are: {names}"))
        })?;
        let starts_early = self.has_sm_90 && upgrade::starts_early(&self.ptx, name);
        Function::new(&self.resource, self.ptx.clone(), name, parameters, starts_early)
    }

    /// Takes the static called `name`, in constant or global memory, for work on `stream`.
    pub fn constant<'a>(&'a self, stream: &'a Stream, name: &str) -> Result<Constant<'a>> {
        let symbol = c_string(name, "the static's name")?;
        let (address, bytes) =
            self.resource.context.call(|| raw::global(&self.resource.owned::<Code>().module, &symbol))?;
        let exclusive = self.resource.hold();
        stream.enqueue_alone([(&self.resource, Access::Write)], |_| Ok(()))?;
        Ok(Constant {
            name: name.to_owned(),
            layout: Layout::of_static(&self.ptx, name),
            memory: ViewMut(View::from_parts(&self.resource, address, bytes)),
            stream,
            _exclusive: exclusive,
        })
    }
}

/// A module's static, such as an array in constant memory.
///
/// A module has one copy for all streams. While this guard lives nobody else can write it, so keep the guard until the
/// kernels that read what you wrote are queued.
#[derive(Debug)]
pub struct Constant<'a> {
    name: String,
    layout: Option<Layout<'a>>,
    memory: ViewMut<'a, u8>,
    stream: &'a Stream,
    _exclusive: MutexGuard<'a, ()>,
}

impl Constant<'_> {
    /// Queues a copy of `data` to the start of the static.
    ///
    /// A Rust static must be of a type for which any bytes are valid: numbers and raw pointers, in arrays and
    /// `#[repr(C)]` structs. One that holds a reference, a `bool` or an enum is an error.
    pub fn write<'a, T: Pod>(&mut self, data: impl Into<View<'a, T>>) -> Result<()> {
        self.layout.map_or(Ok(()), |layout| layout.check_write::<T>(&self.name))?;
        // SAFETY: any bytes are valid, or else the static is one that only `unsafe` code declares or reaches.
        unsafe { self.write_unchecked(data) }
    }

    /// As [`write`](Self::write), for a static of any type.
    ///
    /// # Safety
    /// The bytes must leave a valid value of the static's type, as the GPU's compiler lays it out.
    pub unsafe fn write_unchecked<'a, T: Pod>(&mut self, data: impl Into<View<'a, T>>) -> Result<()> {
        let (data, room) = (data.into().cast::<u8>()?, self.memory.len());
        require!(data.len() <= room, "cannot write {} bytes to a static of {room}", data.len());
        let to = self.memory.view_mut().slice(..data.len())?;
        // SAFETY: both resources wait for this stream before they are freed.
        self.stream.enqueue_alone([data.read(), to.write()], |queue| unsafe { start_copy(data, to, queue) })
    }
}

fn c_string(text: &str, what: &str) -> Result<CString> {
    CString::new(text).map_err(|nul| Error::Invalid(format!("{what} has a NUL at byte {}", nul.nul_position())))
}
