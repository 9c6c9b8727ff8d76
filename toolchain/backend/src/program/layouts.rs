//! Tells the host how this compiler lays out each kernel's parameters and each static, in comments that head the PTX:
//!
//! ```text
//! // Layout of scale_f32 in kernels::scale
//! //   slice 4 4 f32
//! // Layout of TABLE
//! //   any-bits 64 8 [f64; 8]
//! ```
//!
//! A row has a form, a size, an alignment and a type. The macros put them in a static called `layout of SYMBOL`, which
//! nothing refers to, so it is in no module.

use super::{Group, Program};
use crate::{
    llvm::Value,
    object::{Kind, Symbol},
};

pub const PREFIX: &str = "layout of ";

impl Program {
    pub fn layouts(&self, group: &Group) -> String {
        let section = |symbol: &Symbol| {
            let rows = match self.definitions.get(&format!("{PREFIX}{}", symbol.name)) {
                Some(&layout) => &self.symbol(layout).layout,
                // No macro sees a `#[no_mangle]` static, so only its first value tells of its type.
                None if symbol.kind == Kind::VisibleState && !symbol.uses.is_empty() => "//   restricted 0 0 &_\n",
                None => return None,
            };
            let path = symbol.name.rsplit_once("::").map(|(path, _)| format!(" in {}", path.escape_default()));
            Some(format!("// Layout of {}{}\n{rows}", self.name_in_ptx(&symbol.name), path.unwrap_or_default()))
        };
        let visible = self.symbols(group).filter(|symbol| matches!(symbol.kind, Kind::Kernel | Kind::VisibleState));
        let mut sections: Vec<String> = visible.filter_map(section).collect();
        sections.sort();
        sections.concat()
    }
}

/// The rows that `global` holds, if it is such a static.
pub fn rows(global: Value) -> String {
    if !global.name_bytes().starts_with(PREFIX.as_bytes()) {
        return String::new();
    }
    // rustc writes a constant as its pointers, with the bytes between them. PTX allows only ASCII, even in a comment.
    let parts: Vec<Value> = global.initializer().operands().collect();
    let text = |pointer: Value| pointer.initializer().string_bytes().escape_ascii();
    let row = |&[form, _, type_name, numbers]: &[Value; 4]| {
        let [_, size, align] = [0, 1, 2].map(|place| u64::from_le_bytes(numbers.string_bytes().as_chunks().0[place]));
        format!("//   {} {size} {align} {}\n", text(form), text(type_name))
    };
    parts.as_chunks().0.iter().map(row).collect()
}
