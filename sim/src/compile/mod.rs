//! From the syntax tree to code that the executor can run.
//!
//! Each function is decoded twice. The first pass finds its branches and what each instruction reads and writes.
//! From those come an order for the instructions and a compact place for each register, which the second pass uses.

mod code;
mod decoder;
mod function;
mod globals;
mod layout;
mod liveness;
mod names;

pub(crate) use code::*;
pub(crate) use decoder::{Decoded, Decoder};
pub(crate) use globals::{Global, GlobalVariable};
pub(crate) use names::Binding;

use crate::exec::Constants;
use crate::{ParseError, ptx};

/// Compiles a module. `vectorize` allows the handlers that need AVX2, where the host has it.
pub(crate) fn compile(module: ptx::Module, vectorize: bool) -> Result<Code, ParseError> {
    let mut globals = globals::Globals::collect(&module)?;
    let mut constants = Constants::default();
    let (mut functions, mut sites) = (Vec::new(), Vec::new());
    for function in &module.functions {
        if let Some(body) = &function.body {
            let first_site = sites.len() as u32;
            sites.extend(body.instructions.iter().map(|at| Site { ptx_line: at.line, source_mark: at.source_mark }));
            functions.push(function::compile(function, body, first_site, &mut globals, &mut constants, vectorize)?);
        }
    }
    let variables = globals.variables;
    Ok(Code { functions, variables, constants, sites, source_marks: module.source_marks, files: module.files })
}
