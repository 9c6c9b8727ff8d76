//! Moves statics into their address spaces.

use crate::{
    Error, Result,
    llvm::{Linkage, Module, Type, Value},
};

/// The symbol through which `cuda_std` reaches dynamic shared memory.
pub const DYNAMIC_SHARED: &str = "_Zcuda_std_dyn_shared";
/// Where a module's panics are recorded. Each module has its own, so it ties no kernels together.
pub const PANIC_RECORD: &str = "__warpsmith_panic_record";

/// With LLVM's numbers, which `#[address_space]` puts in the name of a section.
#[derive(Clone, Copy, PartialEq)]
pub enum AddressSpace {
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

impl AddressSpace {
    pub fn marked_on(variable: Value) -> Option<Self> {
        let number: u32 = variable.section().strip_prefix("nvvm.addrspace.")?.parse().ok()?;
        [Self::Global, Self::Shared, Self::Constant, Self::Local].into_iter().find(|space| *space as u32 == number)
    }
}

/// Whether the host may read and write this static: it is marked as global or constant memory, or it is mutable
/// and `#[no_mangle]`.
pub fn is_visible_to_host(variable: Value) -> bool {
    match AddressSpace::marked_on(variable) {
        Some(space) => matches!(space, AddressSpace::Global | AddressSpace::Constant),
        None => is_mutable(variable) && !variable.name_bytes().starts_with(b"_R"),
    }
}

/// libdevice's tables are not marked constant, but rustc puts nothing in an address space as they are.
pub fn is_mutable(variable: Value) -> bool {
    !bool::from(variable.is_constant()) && variable.kind().address_space() == 0
}

pub fn place(module: Module) -> Result<()> {
    for variable in module.variables() {
        if variable.is_declaration().into() {
            if variable.name() == DYNAMIC_SHARED {
                let array =
                    module.add_variable(module.context().byte_array(0), c"".into(), AddressSpace::Shared as u32);
                array.set_alignment(16);
                replace(variable, array, "dynamic_shared");
            }
            continue;
        }
        match AddressSpace::marked_on(variable) {
            Some(AddressSpace::Shared) => {
                replace(variable, add_shared(module, variable.value_type(), variable.alignment()), "");
            }
            Some(AddressSpace::Local) => {
                return Err(Error::Kernel("a static cannot be in local memory: use a `let` in the kernel".into()));
            }
            space if is_visible_to_host(variable) => expose(module, variable, space.unwrap_or(AddressSpace::Global)),
            _ if is_unterminated_string(variable) => terminate(module, variable),
            _ => variable.set_linkage(Linkage::INTERNAL),
        }
    }
    Ok(())
}

pub fn add_shared(module: Module, kind: Type, alignment: u32) -> Value {
    let array = module.add_variable(kind, c"".into(), AddressSpace::Shared as u32);
    array.set_initializer(kind.undefined());
    array.set_linkage(Linkage::INTERNAL);
    array.set_alignment(alignment);
    array
}

/// Gives short names, which depend on nothing outside the module, to the statics that the host cannot see.
pub fn rename_private(module: Module) {
    let private = module.variables().into_iter().filter(|variable| variable.linkage() == Linkage::INTERNAL);
    for (number, variable) in private.enumerate() {
        variable.set_name(&format!("{}_${number}", if variable.is_in_shared_memory() { "shared" } else { "data" }));
    }
}

fn expose(module: Module, variable: Value, space: AddressSpace) {
    let exposed = module.add_variable(variable.value_type(), c"".into(), space as u32);
    exposed.set_initializer(variable.initializer());
    exposed.set_alignment(variable.alignment());
    exposed.allow_host_writes();
    replace(variable, exposed, &variable.name());
}

fn is_unterminated_string(variable: Value) -> bool {
    let value = variable.initializer();
    variable.is_constant().into() && value.is_string() && !value.string_bytes().ends_with(&[0])
}

/// A panic hands its message to the driver as a C string, and any constant string may be such a message.
fn terminate(module: Module, string: Value) {
    let text = module.context().c_string(string.initializer().string_bytes());
    let terminated = module.add_variable(text.kind(), c"".into(), string.kind().address_space());
    terminated.set_initializer(text);
    terminated.set_alignment(string.alignment());
    terminated.set_linkage(Linkage::INTERNAL);
    terminated.make_constant();
    string.replace_uses(terminated);
    string.delete_variable();
}

fn replace(old: Value, new: Value, name: &str) {
    old.replace_uses(new.cast_address_space(old.kind()));
    old.delete_variable();
    new.set_name(name);
}
