//! Keeps out of what safe code launches the teamwork that could race there.
//!
//! Each thread calls a `map!` or `reduce!` function a different number of times. So a shared array would be raced on, and
//! a barrier or a shuffle would wait for threads that never come. The macros export `alone: PATH`, which refers to the
//! author's code and not to the skeleton round it.
//!
//! A kernel with a safe output may use what `warpsmith-device` guards, and the collectives of a warp.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Program, layouts};
use crate::{
    Error, Result,
    llvm::{Opcode, Value},
    lower::{AddressSpace, DYNAMIC_SHARED, GUARDED, SHARED},
};

const PREFIX: &str = "alone: ";

/// The words, in a PTX instruction or in an intrinsic's name, which say that other threads must run it too.
const BARRIER: &[&str] = &["bar", "barrier", "mbarrier"];
const COLLECTIVE: &[&str] = &["sync", "aligned"];

/// From the least safe to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Teamwork {
    SharedMemory,
    Barrier,
    GuardedMemory,
    Collective,
}

impl Teamwork {
    /// What a function or a static does itself, leaving aside those that it refers to.
    pub fn of(global: Value) -> Option<Self> {
        let is_marker = [SHARED, DYNAMIC_SHARED].map(str::as_bytes).contains(&global.name_bytes());
        if is_marker || AddressSpace::marked_on(global) == Some(AddressSpace::Shared) {
            return Some(Self::SharedMemory);
        }
        if global.name_bytes() == GUARDED.as_bytes() {
            return Some(Self::GuardedMemory);
        }
        let calls = global.as_function()?.instructions().filter(|it| it.opcode() == Opcode::CALL);
        calls.filter_map(|call| Self::of_callee(call.callee())).min()
    }

    fn of_callee(callee: Value) -> Option<Self> {
        let text = match callee.as_assembly() {
            Some(assembly) => assembly.assembly_text(),
            None if callee.name_bytes().starts_with(b"llvm.nvvm.") => callee.name(),
            None => return None,
        };
        let has = |words: &[&str]| text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| words.contains(&word));
        if has(BARRIER) && !has(&["warp", "guarded"]) {
            return Some(Self::Barrier);
        }
        (has(BARRIER) || has(COLLECTIVE)).then_some(Self::Collective)
    }
}

impl Program {
    pub fn refuse_teamwork_in_expressions(&self) -> Result<()> {
        let advice = "Each thread runs a `map!` or `reduce!` function alone, with all that it calls. Use a local array, \
                      or write a `#[kernel]`, whose threads can work together";
        self.refuse(|name| name.strip_prefix(PREFIX), Teamwork::Collective, advice)?;
        let advice = "A kernel with a safe output shares memory through `tile!`, and meets in `block::reduce` and \
                      `block::scan`. For `shared!` and raw barriers, give it an `Output` and an `unsafe` launch";
        self.refuse(
            |name| Some(name.rsplit_once("::")?.0).filter(|_| self.has_safe_output(name)),
            Teamwork::Barrier,
            advice,
        )
    }

    fn has_safe_output(&self, kernel: &str) -> bool {
        let rows = self.definitions.get(&format!("{}{kernel}", layouts::PREFIX));
        rows.is_some_and(|&rows| self.symbol(rows).layout.contains("//   owner "))
    }

    /// Refuses all teamwork up to `worst` in whatever is reached from a symbol for which there is a `path`.
    fn refuse(&self, path: impl Fn(&str) -> Option<&str>, worst: Teamwork, advice: &str) -> Result<()> {
        let offence = |(name, &root): (&String, _)| {
            let path = path(name)?;
            let what = match self.symbols(&self.reach(vec![root])).filter_map(|symbol| symbol.teamwork).min()? {
                found if found > worst => return None,
                Teamwork::SharedMemory | Teamwork::GuardedMemory => "shared memory",
                Teamwork::Barrier if worst == Teamwork::Barrier => "a raw barrier",
                Teamwork::Barrier | Teamwork::Collective => "a barrier, a shuffle or a vote",
            };
            Some(format!("`{path}` reaches {what}\n"))
        };
        let offences: BTreeSet<String> = self.definitions.iter().filter_map(offence).collect();
        if offences.is_empty() { Ok(()) } else { Err(Error::Kernel(String::from_iter(offences) + advice)) }
    }
}
