//! What a `#[kernel]` function becomes on the host.

use crate::layout::Parameters;
use crate::parameter::Needs;
use core::{fmt, marker::PhantomData};

/// A kernel that can be launched. `P` is the tuple of its parameter types, so a launch with others does not compile.
pub struct Kernel<P> {
    name: Option<&'static str>,
    path: &'static str,
    layouts: Option<Parameters>,
    instances: &'static [Instance],
    parameters: PhantomData<fn(P)>,
}

impl<P> Kernel<P> {
    #[doc(hidden)]
    pub const fn new(name: Option<&'static str>, path: &'static str) -> Self {
        Self { name, path, layouts: None, instances: &[], parameters: PhantomData }
    }

    /// Has the runtime compare these with the GPU's when it loads the kernel.
    #[doc(hidden)]
    pub const fn with_layouts(self, layouts: Option<Parameters>) -> Self {
        Self { layouts, ..self }
    }

    #[doc(hidden)]
    pub const fn layouts(&self) -> Option<Parameters> {
        self.layouts
    }

    #[doc(hidden)]
    pub const fn with_instances(self, instances: &'static [Instance]) -> Self {
        Self { instances, ..self }
    }

    /// All that were compiled, if safe code can call the kernel or if tuning can choose among them.
    #[doc(hidden)]
    pub const fn instances(&self) -> &'static [Instance] {
        self.instances
    }

    #[doc(hidden)]
    pub const fn untyped(self) -> Kernel<()> {
        Kernel::new(self.name, self.path).with_layouts(self.layouts).with_instances(self.instances)
    }

    /// The name of the PTX entry, or `None` for an instance of a generic kernel that its `#[kernel]` does not list.
    pub const fn name(&self) -> Option<&'static str> {
        self.name
    }

    /// The Rust path of the function, for messages.
    pub const fn path(&self) -> &'static str {
        self.path
    }
}

/// One compiled form of a generic kernel.
#[doc(hidden)]
#[derive(Debug)]
pub struct Instance {
    pub name: &'static str,
    /// An entry for each [`Access`](crate::parameter::Access) that it has. The first is `name`.
    pub entries: &'static [&'static str],
    /// The same for instances that differ only in their integer constants, which tuning may vary.
    pub family: usize,
    /// Those constants, as `TILE=32` and as numbers.
    pub label: &'static str,
    pub constants: &'static [usize],
    pub needs: Needs,
}

/// What safe code can call: a `map!` or `reduce!` function, or a `#[kernel]` with [safe outputs](crate::safe). Each gives
/// its name to a type, for the host's `Program::run`.
///
/// # Safety
/// Only the macros implement it: the host trusts the kernels to have the signatures that the types imply.
pub unsafe trait Callable: 'static {
    /// A tuple of what a call takes.
    type Parameters;

    #[doc(hidden)]
    #[cfg(not(target_os = "cuda"))]
    fn target() -> Target;
}

#[doc(hidden)]
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "it is matched where it is made")]
pub enum Target {
    Pattern(crate::pattern::Kernels),
    Kernel(Kernel<()>),
}

/// A [`Callable`] whose generic arguments are among those that it lists.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not compiled for the GPU",
    note = "list these generic arguments in its `#[kernel(T in [...])]`"
)]
pub trait Compiled: Callable {}

impl<P> Clone for Kernel<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Kernel<P> {}

impl<P> fmt::Debug for Kernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.name).field("path", &self.path).finish()
    }
}

/// Unlike `TypeId::of`, this asks for no `'static` bound, which the kernel's own bounds may not give.
#[doc(hidden)]
#[cfg(not(target_os = "cuda"))]
#[inline]
pub fn same_type<A: ?Sized, B: ?Sized>() -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}
