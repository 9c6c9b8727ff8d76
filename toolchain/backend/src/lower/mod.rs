//! Rewrites a freshly linked module into what LLVM's NVPTX target needs and rustc cannot say.

mod entries;
mod instructions;
mod loops;
mod markers;
mod statics;

pub use instructions::substitute;
pub use markers::{GUARDED, SHARED};
pub use statics::{AddressSpace, DYNAMIC_SHARED, PANIC_RECORD, is_mutable, is_visible_to_host};

use crate::{
    Options, Result,
    llvm::{FUNCTION, Linkage, Module, Value},
    target::Target,
};

/// What a module's kernels ask for.
pub struct Needs {
    /// The lowest target that can run them.
    pub target: Target,
    pub local_memory: bool,
}

pub fn run(module: Module, options: &Options) -> Result<Needs> {
    if !options.line_info {
        module.strip_debug_info();
    }
    let mut needs = Needs { target: Target::new(options.capability, false, 0), local_memory: false };
    entries::apply_options(module, &mut needs)?;
    defined_functions(module).for_each(|function| prepare_function(function, options));
    let assembly: Vec<String> =
        module.instructions().into_iter().filter_map(|it| instructions::rewrite(it, module, options)).collect();
    assembly.iter().for_each(|text| needs.target.allow_assembly(text));
    needs.local_memory |= assembly.iter().any(|text| text.contains("// local_memory"));
    statics::place(module)?;
    markers::resolve(module, needs.target)?;
    if assembly.iter().any(|text| text.contains("wgmma")) {
        remove_calls(module)?;
    }
    statics::rename_private(module);
    Ok(needs)
}

fn prepare_function(function: Value, options: &Options) {
    // Until the optimiser proves otherwise, any function may hold a barrier, which must not be copied into a branch.
    function.add_flag("convergent");
    // One compiled `core` serves every target.
    function.remove_setting("target-cpu");
    function.remove_setting("target-features");
    if options.flush_to_zero {
        function.add_setting(FUNCTION, "denormal-fp-math-f32", "preserve-sign,preserve-sign");
    }
    if function.is_kernel() {
        return;
    }
    function.set_linkage(Linkage::INTERNAL);
    // Once a panic is inlined, the message that the handler ignores is never built, and needs no stack frame.
    if function.attribute_value(FUNCTION, "noreturn").is_some() {
        force_inline(function);
    }
}

/// One call anywhere in a kernel, even one that never runs, makes ptxas wait for each `wgmma` before the next. A panic
/// then reaches the host through its record alone.
fn remove_calls(module: Module) -> Result<()> {
    module.calls_to("__assertfail").into_iter().for_each(Value::erase);
    defined_functions(module).filter(|function| !function.is_kernel()).for_each(force_inline);
    // The optimiser would inline all of these at once, and then take five times as long to simplify every copy.
    let callees_first = c"function(sroa,simplifycfg),\
        cgscc(inline<only-mandatory>,function(sroa,instcombine<no-verify-fixpoint>,simplifycfg)),globaldce";
    module.run_passes(callees_first, None)
}

fn defined_functions(module: Module) -> impl Iterator<Item = Value> {
    module.functions().into_iter().filter(|function| !bool::from(function.is_declaration()))
}

fn force_inline(function: Value) {
    function.remove_flag("noinline");
    function.add_flag("alwaysinline");
    function.users().filter_map(Value::as_instruction).filter(|user| instructions::is_call(*user)).for_each(|call| {
        call.set_call_flag("noinline", false);
    });
}
