//! The kernels that a build script compiled, and typed launches of them.

use super::{ArgumentList, Arguments, Capability, Constant, Device, Function, Launch, Module, Stream};
use crate::error::supported;
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};
use warpsmith_device::Kernel;

/// A module as the build script lists it: its PTX, its target, its kernels and its statics.
type Source = (&'static str, &'static str, &'static [&'static str], &'static [&'static str]);

/// Embeds the kernels that this crate's build script compiled, as a [`Program`].
///
/// ```text
/// static KERNELS: warpsmith::Program = warpsmith::include_kernels!();
/// ```
#[macro_export]
macro_rules! include_kernels {
    () => {
        $crate::Program::from_sources(include!(concat!(env!("OUT_DIR"), "/kernels.rs")))
    };
}

/// A crate's kernels as PTX, from [`include_kernels!`](crate::include_kernels). Each is loaded on its first use.
#[derive(Debug)]
pub struct Program {
    sources: &'static [Source],
}

impl Program {
    #[doc(hidden)]
    pub const fn from_sources(sources: &'static [Source]) -> Self {
        Self { sources }
    }

    /// Queues `kernel` on `stream`. Arguments of the wrong types or number do not compile.
    ///
    /// # Safety
    /// As for [`Function::launch`].
    pub unsafe fn launch<'a, P>(
        &self,
        stream: &Stream,
        kernel: Kernel<P>,
        shape: Launch,
        arguments: impl ArgumentList<'a, P>,
    ) -> Result<()> {
        let mut list = Arguments::new();
        arguments.add_all_to(&mut list);
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.function(stream.device(), kernel)?.launch(stream, shape, &list) }
    }

    /// Loads `kernel`, to ask about its registers or its occupancy.
    pub fn function<P>(&self, device: &Device, kernel: Kernel<P>) -> Result<Function> {
        let name = kernel.name().ok_or_else(|| {
            Error::Unsupported(format!("`{}` is not compiled for these generic arguments", kernel.path()))
        })?;
        self.function_named(device, name)
    }

    /// Loads a kernel that has no typed handle, such as one marked with `cuda_std`'s own `#[kernel]`.
    pub fn function_named(&self, device: &Device, name: &'static str) -> Result<Function> {
        // A static string's address identifies it, so a launch compares no text.
        let key = (self.sources.as_ptr().addr(), name.as_ptr().addr(), name.len(), device.capability());
        let functions = &device.shared.loaded.functions;
        if let Some(function) = functions.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(function.clone());
        }
        let function = self.module(device, name, |source| source.2)?.function(name)?;
        Ok(functions.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(function).clone())
    }

    /// Takes the static called `name`, in constant or global memory, for work on `stream`.
    pub fn constant<'a>(&self, stream: &'a Stream, name: &str) -> Result<Constant<'a>> {
        self.module(stream.device(), name, |source| source.3)?.constant(stream, name)
    }

    /// The PTX of every module.
    pub fn ptx(&self) -> impl Iterator<Item = &'static str> {
        self.sources.iter().map(|source| source.0)
    }

    /// The loaded module that has `name` among its `names`.
    fn module<'d>(&self, device: &'d Device, name: &str, names: fn(&Source) -> &[&str]) -> Result<&'d Module> {
        let source = self.sources.iter().find(|source| names(source).contains(&name));
        let &(ptx, target, ..) = source.ok_or_else(|| Error::Invalid(format!("this program has no `{name}`")))?;
        let capability = device.capability();
        supported!(runs_on(target, capability), "`{name}` is built for {target}, and this device is {capability}");
        device.shared.loaded.module(device, ptx)
    }
}

/// Whether code for `target` runs on a device. A target with a suffix, such as `sm_90a`, runs on that one alone.
fn runs_on(target: &str, device: Capability) -> bool {
    let digits = target.trim_matches(|c: char| !c.is_ascii_digit());
    let number: u32 = digits.parse().expect("the build script names targets as sm_NN");
    let needed = Capability { major: number / 10, minor: number % 10 };
    if target.ends_with(digits) { device >= needed } else { device == needed }
}

/// What programs have loaded on one device. Nothing is unloaded before the device closes.
#[derive(Debug, Default)]
pub(super) struct Loaded {
    functions: RwLock<BTreeMap<(usize, usize, usize, Capability), Function>>,
    modules: elsa::sync::FrozenMap<usize, Box<Module>>,
}

impl Loaded {
    fn module(&self, device: &Device, ptx: &'static str) -> Result<&Module> {
        let key = ptx.as_ptr().addr();
        match self.modules.get(&key) {
            Some(module) => Ok(module),
            // If two threads load it at once, both get the copy that was inserted first.
            None => Ok(self.modules.insert(key, Box::new(Module::load(device, ptx)?))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_runs_on_later_devices_unless_it_has_a_suffix() {
        let blackwell = Capability { major: 10, minor: 0 };
        assert!(runs_on("sm_75", blackwell) && runs_on("sm_90a", Capability::SM_90));
        assert!(!runs_on("sm_90a", blackwell) && !runs_on("sm_80", Capability::SM_75));
    }
}
