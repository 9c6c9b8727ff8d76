//! Functions, statics and instructions.

use std::iter::successors;

use super::{
    Block, Context, Metadata, Type, TypeKind, Value,
    api::{self, Flag},
    bytes, text,
};

/// The place of a function's own attributes. Its parameters count from 1.
pub const FUNCTION: u32 = u32::MAX;

fn kind(name: &str) -> u32 {
    api::attribute_kind(name.as_ptr(), name.len())
}

impl Value {
    pub fn context(self) -> Context {
        self.kind().context()
    }

    pub fn name_bytes<'a>(self) -> &'a [u8] {
        let mut len = 0;
        bytes(self.raw_name(&mut len), len)
    }

    pub fn name(self) -> String {
        String::from_utf8_lossy(self.name_bytes()).into_owned()
    }

    pub fn set_name(self, name: &str) {
        self.set_raw_name(name.as_ptr(), name.len());
    }

    pub fn section(self) -> String {
        text(self.raw_section())
    }

    pub fn is_intrinsic(self) -> bool {
        self.name_bytes().starts_with(b"llvm.")
    }

    pub fn is_kernel(self) -> bool {
        const PTX_KERNEL: u32 = 71;
        self.calling_convention() == PTX_KERNEL
    }

    pub fn is_in_shared_memory(self) -> bool {
        self.kind().address_space() == 3
    }

    /// Tells the optimiser that the host may have written this static.
    pub fn allow_host_writes(self) {
        self.set_externally_initialized(Flag::YES);
    }

    pub fn make_constant(self) {
        self.set_constant(Flag::YES);
    }

    pub fn is_string(self) -> bool {
        self.as_data().is_some_and(|data| data.holds_bytes().into())
    }

    pub fn string_bytes<'a>(self) -> &'a [u8] {
        let mut len = 0;
        bytes(self.raw_string(&mut len), len)
    }

    pub fn as_number(self) -> Option<u64> {
        self.as_integer().map(Value::integer_value)
    }

    pub fn as_float(self) -> Option<f64> {
        self.as_real().map(|real| real.real_value(&mut { Flag::NO }))
    }

    pub fn assembly_text(self) -> String {
        let mut len = 0;
        String::from_utf8_lossy(bytes(self.raw_assembly(&mut len), len)).into_owned()
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.count_operands()).map(move |place| self.operand(place as u32))
    }

    pub fn users(self) -> impl Iterator<Item = Value> {
        successors(self.first_use(), |usage| usage.next()).map(|usage| usage.user())
    }

    /// The functions and statics that refer to this value, directly or inside a constant.
    pub fn owners(self) -> Vec<Value> {
        let mut owners = Vec::new();
        for user in self.users() {
            match (user.as_instruction(), user.as_global()) {
                (Some(instruction), _) => owners.push(instruction.block().function()),
                (_, Some(global)) => owners.push(global),
                _ => owners.extend(user.owners()),
            }
        }
        owners
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.first_block(), |block| block.next())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(|block| successors(block.first_instruction(), |last| last.next_instruction()))
    }

    /// The number in a function's attribute, which is 0 for a plain flag.
    pub fn attribute_value(self, place: u32, name: &str) -> Option<u64> {
        self.attribute(place, kind(name)).map(|attribute| attribute.value())
    }

    pub fn type_attribute(self, place: u32, name: &str) -> Option<Type> {
        self.attribute(place, kind(name)).map(|attribute| attribute.kind())
    }

    pub fn add_flag(self, name: &str) {
        self.add_attribute(FUNCTION, self.context().enum_attribute(kind(name), 0));
    }

    pub fn remove_flag(self, name: &str) {
        self.remove_enum_attribute(FUNCTION, kind(name));
    }

    pub fn add_type_attribute(self, place: u32, name: &str, value: Type) {
        self.add_attribute(place, self.context().type_attribute(kind(name), value));
    }

    pub fn add_setting(self, place: u32, key: &str, value: &str) {
        let setting =
            self.context().string_attribute(key.as_ptr(), key.len() as u32, value.as_ptr(), value.len() as u32);
        self.add_attribute(place, setting);
    }

    pub fn remove_setting(self, key: &str) {
        self.remove_string_attribute(FUNCTION, key.as_ptr(), key.len() as u32);
    }

    pub fn call_attribute_value(self, place: u32, name: &str) -> Option<u64> {
        self.call_attribute(place, kind(name)).map(|attribute| attribute.value())
    }

    pub fn set_call_flag(self, name: &str, on: bool) {
        if on {
            self.add_call_attribute(FUNCTION, self.context().enum_attribute(kind(name), 0));
        } else {
            self.remove_call_attribute(FUNCTION, kind(name));
        }
    }

    pub fn attach(self, name: &str, node: Value) {
        self.set_metadata(self.context().metadata_kind(name.as_ptr(), name.len() as u32), node);
    }
}

impl Block {
    pub fn successors(self) -> Vec<Block> {
        let last = self.terminator();
        (0..last.successor_count()).map(|place| last.successor(place)).collect()
    }
}

impl Type {
    /// The width of an integer type.
    pub fn bits(self) -> Option<u32> {
        (self.category() == TypeKind::INTEGER).then(|| self.integer_bits())
    }

    /// The width of `f32` or `f64`.
    pub fn float_bits(self) -> Option<u32> {
        match self.category() {
            TypeKind::FLOAT => Some(32),
            TypeKind::DOUBLE => Some(64),
            _ => None,
        }
    }

    pub fn number(self, value: u64) -> Value {
        self.constant(value, Flag::NO)
    }
}

impl Metadata {
    /// The source file of a scope.
    pub fn file_name<'a>(self) -> &'a [u8] {
        let mut len = 0;
        self.file().map_or(&[], |file| bytes(file.raw_file_name(&mut len), len as usize))
    }
}
