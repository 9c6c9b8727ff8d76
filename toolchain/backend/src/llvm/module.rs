//! Contexts, modules and target machines.

use std::{ffi::CStr, iter::successors, ptr};

use super::{
    Builder, Context, Machine, Metadata, Module, Ordering, Type, Value,
    api::{self, Buffer, Flag},
    bytes, c_string, text,
};
use crate::{Error, Result, target::Target};

impl Context {
    /// Lends a context to `work`, and then frees it with every module in it.
    pub fn with<R>(work: impl FnOnce(Context) -> R) -> R {
        let context = api::new_context();
        context.on_diagnostic(super::diagnostic, ptr::null_mut());
        let result = work(context);
        context.dispose();
        result
    }

    pub fn empty_module(self) -> Module {
        // Each pass would otherwise make up names for its values, which PTX never shows.
        self.discard_local_names(Flag::YES);
        let module = api::new_module(c"kernel".into(), self);
        module.set_triple(Target::TRIPLE.into());
        let layout = Machine::with(Target::new(75, false, 0), Machine::layout);
        module.set_layout(layout);
        layout.dispose();
        module
    }

    pub fn parse(self, bitcode: &[u8]) -> Module {
        let (buffer, mut module) = (Buffer::borrow(bitcode), None);
        self.read_bitcode(buffer, &mut module);
        buffer.dispose();
        module.expect("an error in bitcode goes to the diagnostic handler")
    }

    /// Reads each function's body when it is first needed, so `bitcode` must outlive the module.
    pub fn parse_lazily(self, bitcode: &[u8]) -> Module {
        let mut module = None;
        self.read_bitcode_lazily(Buffer::borrow(bitcode), &mut module);
        module.expect("an error in bitcode goes to the diagnostic handler")
    }

    pub fn parse_text(self, ir: &str) -> Module {
        let (mut module, mut error) = (None, ptr::null());
        self.read_text(api::copy_buffer(ir.as_ptr(), ir.len(), c"runtime".into()), &mut module, &mut error);
        module.unwrap_or_else(|| panic!("the back end's own IR is wrong: {}", text(error)))
    }

    /// A constant that holds `text` and a NUL.
    pub fn c_string(self, text: &[u8]) -> Value {
        self.string(text.as_ptr(), text.len(), Flag::NO)
    }

    pub fn byte_array(self, len: u64) -> Type {
        self.integer(8).array(len)
    }

    /// Metadata for a loop's back edges, with one property that may have a number.
    pub fn loop_metadata(self, property: &str, number: Option<u64>) -> Value {
        let node = |items: &[Metadata]| self.metadata_node(items.as_ptr(), items.len());
        let mut items = vec![self.metadata_string(property.as_ptr(), property.len())];
        items.extend(number.map(|number| self.integer(32).number(number).as_metadata()));
        // LLVM requires a loop's node to begin with itself.
        let placeholder = self.temporary_node(ptr::null(), 0);
        let whole = node(&[placeholder, node(&items)]);
        placeholder.replace_temporary(whole);
        self.metadata_as_value(whole)
    }
}

impl Module {
    pub fn functions(self) -> Vec<Value> {
        successors(self.first_function(), |function| function.next_function()).collect()
    }

    pub fn variables(self) -> Vec<Value> {
        successors(self.first_variable(), |variable| variable.next_variable()).collect()
    }

    pub fn globals(self) -> Vec<Value> {
        [self.functions(), self.variables()].concat()
    }

    pub fn instructions(self) -> Vec<Value> {
        self.functions().into_iter().flat_map(Value::instructions).collect()
    }

    pub fn function_named(self, name: &str) -> Option<Value> {
        self.function(c_string(name).as_c_str().into())
    }

    /// Every call of the function `name`.
    pub fn calls_to(self, name: &str) -> Vec<Value> {
        let users = self.function_named(name).into_iter().flat_map(Value::users);
        users.filter_map(Value::as_instruction).collect()
    }

    /// Moves `other` into this module. An error goes to the diagnostic handler.
    pub fn link(self, other: Module) {
        self.absorb(other);
    }

    pub fn size_of(self, kind: Type) -> u64 {
        self.layout().size_of(kind)
    }

    pub fn bitcode(self) -> Vec<u8> {
        self.write_bitcode().into_bytes()
    }

    pub fn verify(self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut error = ptr::null();
        if self.check(RETURN_STATUS, &mut error).into() { Err(Error::Llvm(text(error))) } else { Ok(()) }
    }

    pub fn run_passes(self, passes: &CStr, machine: Option<Machine>) -> Result<()> {
        let options = api::new_pass_options();
        let failure = self.run(passes.into(), machine, options);
        options.dispose();
        failure.map_or(Ok(()), |failure| Err(Error::Llvm(text(failure.message()))))
    }
}

impl Machine {
    pub fn with<R>(target: Target, work: impl FnOnce(Machine) -> R) -> R {
        const AGGRESSIVE: u32 = 3;
        let (triple, mut backend) = (Target::TRIPLE.into(), None);
        api::find_backend(triple, &mut backend, &mut ptr::null());
        let (cpu, features) = (c_string(&target.name()), c_string(&format!("+ptx{}", target.ptx)));
        let backend = backend.expect("NVPTX was registered when LLVM was loaded");
        let machine = backend.machine(triple, cpu.as_c_str().into(), features.as_c_str().into(), AGGRESSIVE, 0, 0);
        let result = work(machine);
        machine.dispose();
        result
    }

    pub fn assembly(self, module: Module) -> Result<String> {
        const ASSEMBLY: u32 = 0;
        let (mut output, mut error) = (None, ptr::null());
        match (self.emit(module, ASSEMBLY, &mut error, &mut output), output) {
            (Flag::NO, Some(output)) => Ok(String::from_utf8_lossy(&output.into_bytes()).into_owned()),
            _ => Err(Error::Llvm(text(error))),
        }
    }
}

impl Builder {
    /// Lends a builder that inserts before `instruction`, at its source line.
    pub fn before<R>(instruction: Value, work: impl FnOnce(Builder) -> R) -> R {
        let builder = instruction.context().new_builder();
        builder.move_before(instruction);
        let result = work(builder);
        builder.dispose();
        result
    }

    pub fn add_fence(self, ordering: Ordering) {
        self.fence(ordering, Flag::NO, c"".into());
    }

    /// Cuts an integer, or extends it with zeros.
    pub fn resize(self, integer: Value, to: Type) -> Value {
        self.cast_integer(integer, to, Flag::NO, c"".into())
    }

    /// Inline PTX that only computes `$0` from `$1`. Both have `operand`'s type: a float, or 32 bits of integer.
    pub fn add_assembly(self, text: &str, operand: Value) -> Value {
        let register = operand.kind().float_bits().map_or('r', |bits| if bits == 32 { 'f' } else { 'd' });
        let (kind, rules) = (operand.kind().function(&operand.kind(), 1, Flag::NO), format!("={register},{register}"));
        let code =
            kind.assembly(text.as_ptr(), text.len(), rules.as_ptr(), rules.len(), Flag::NO, Flag::NO, 0, Flag::NO);
        let call = self.call(kind, code, &operand, 1, c"".into());
        // As a plain flag, `memory` means that it touches none. Loads and stores can then still merge across it.
        ["memory", "nounwind", "willreturn"].into_iter().for_each(|flag| call.set_call_flag(flag, true));
        call
    }

    pub fn add_call(self, function: Value, arguments: &[Value]) -> Value {
        self.call(function.value_type(), function, arguments.as_ptr(), arguments.len() as u32, c"".into())
    }
}

impl Buffer {
    fn borrow(bytes: &[u8]) -> Self {
        api::borrow_buffer(bytes.as_ptr(), bytes.len(), c"bitcode".into(), Flag::NO)
    }

    fn into_bytes(self) -> Vec<u8> {
        let copy = bytes(self.start(), self.size()).to_vec();
        self.dispose();
        copy
    }
}
