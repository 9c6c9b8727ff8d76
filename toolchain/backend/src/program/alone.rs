//! Keeps what threads do together out of `map!` and `reduce!` functions.
//!
//! Those are launched by safe code, in any shape, and each thread calls them a different number of times. So a shared
//! array would be raced on, and a barrier or a shuffle would wait for threads that never come. The macros export
//! `alone: PATH`, which refers to the author's code and not to the skeleton round it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Program;
use crate::{
    Error, Result,
    llvm::{Opcode, Value},
    lower::{AddressSpace, DYNAMIC_SHARED, SHARED},
};

const PREFIX: &str = "alone: ";

/// The words, in a PTX instruction or in an intrinsic's name, which say that other threads must run it too.
const COLLECTIVE: &[&str] = &["sync", "aligned", "bar", "barrier", "mbarrier"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Teamwork {
    SharedMemory,
    Collective,
}

impl Teamwork {
    /// What a function or a static does itself, leaving aside those that it refers to.
    pub fn of(global: Value) -> Option<Self> {
        let is_marker = [SHARED, DYNAMIC_SHARED].map(str::as_bytes).contains(&global.name_bytes());
        if is_marker || AddressSpace::marked_on(global) == Some(AddressSpace::Shared) {
            return Some(Self::SharedMemory);
        }
        let mut calls = global.as_function()?.instructions().filter(|it| it.opcode() == Opcode::CALL);
        calls.any(|call| is_collective(call.callee())).then_some(Self::Collective)
    }
}

fn is_collective(callee: Value) -> bool {
    let text = match callee.as_assembly() {
        Some(assembly) => assembly.assembly_text(),
        None if callee.name_bytes().starts_with(b"llvm.nvvm.") => callee.name(),
        None => return false,
    };
    text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| COLLECTIVE.contains(&word))
}

impl Program {
    pub fn refuse_teamwork_in_expressions(&self) -> Result<()> {
        let offence = |(name, &root): (&String, _)| {
            let path = name.strip_prefix(PREFIX)?;
            let what = match self.symbols(&self.reach(vec![root])).filter_map(|symbol| symbol.teamwork).min()? {
                Teamwork::SharedMemory => "shared memory",
                Teamwork::Collective => "a barrier, a shuffle or a vote",
            };
            Some(format!("`{path}` reaches {what}\n"))
        };
        let offences: BTreeSet<String> = self.definitions.iter().filter_map(offence).collect();
        if offences.is_empty() {
            return Ok(());
        }
        Err(Error::Kernel(format!(
            "{}Each thread runs a `map!` or `reduce!` function alone, with all that it calls. Use a local array, or \
             write a `#[kernel]`, whose threads can work together",
            String::from_iter(offences)
        )))
    }
}
