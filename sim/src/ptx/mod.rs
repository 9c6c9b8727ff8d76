//! PTX text to a syntax tree. Nothing here knows what an instruction means.

mod body;
mod declaration;
mod lexer;
mod module;
mod operand;
mod syntax;
mod types;

pub(crate) use module::parse;
pub(crate) use syntax::*;
pub(crate) use types::{Kind, Space, Type};
