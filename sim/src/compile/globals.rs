//! The names that a whole module shares: its functions, and its variables outside registers and local memory.

use std::collections::HashMap;

use crate::ParseError;
use crate::ptx::{self, Initial, Space};

#[derive(Clone, Copy, Debug)]
pub enum Global {
    Variable(u32),
    /// An index among the functions that have bodies.
    Function(u32),
    /// A function that is only declared, which the simulator may provide.
    External,
}

/// One element of a variable's initial value.
#[derive(Clone, Copy, Debug)]
pub struct InitialElement {
    pub index: usize,
    /// An address to add to `value` once the module is loaded.
    pub base: Option<Global>,
    pub value: u64,
    pub shift: u32,
}

/// A `.global`, `.const` or `.shared` variable.
#[derive(Debug)]
pub struct GlobalVariable {
    pub name: String,
    pub space: Space,
    pub size: usize,
    pub align: usize,
    pub element_bytes: usize,
    pub initial: Vec<InitialElement>,
}

#[derive(Default)]
pub struct Globals<'a> {
    names: HashMap<&'a str, Global>,
    pub variables: Vec<GlobalVariable>,
}

impl<'a> Globals<'a> {
    pub fn collect(module: &ptx::Module<'a>) -> Result<Self, ParseError> {
        let mut globals = Self::default();
        let defined = module.functions.iter().filter(|function| function.body.is_some());
        for (index, function) in (0..).zip(defined) {
            if globals.names.insert(function.name, Global::Function(index)).is_some() {
                return Err(ParseError::new(function.line, format!("`{}` is defined twice", function.name)));
            }
        }
        for (alias, function) in &module.aliases {
            globals.names.extend(globals.find(function).map(|function| (*alias, function)));
        }
        for function in &module.functions {
            globals.names.entry(function.name).or_insert(Global::External);
        }
        // All the names come first, since an initial value may point at a later variable.
        globals.names.extend((0..).zip(&module.variables).map(|(index, at)| (at.name, Global::Variable(index))));
        for variable in &module.variables {
            globals.define(variable)?;
        }
        Ok(globals)
    }

    pub fn find(&self, name: &str) -> Option<Global> {
        self.names.get(name).copied()
    }

    pub fn define(&mut self, variable: &ptx::Variable) -> Result<u32, ParseError> {
        let element = |&(index, initial): &(usize, Initial)| match initial {
            Initial::Number(number) => {
                Ok(InitialElement { index, base: None, value: number.bits(variable.ty), shift: 0 })
            }
            Initial::Address { name, offset, shift } => match self.find(name) {
                None => Err(ParseError::new(variable.line, format!("`{name}` is not declared"))),
                base => Ok(InitialElement { index, base, value: offset as u64, shift }),
            },
        };
        let initial = variable.initial.iter().map(element).collect::<Result<_, _>>()?;
        let &ptx::Variable { name, space, size, align, ty, .. } = variable;
        self.variables.push(GlobalVariable {
            name: name.into(),
            space,
            size,
            align,
            element_bytes: ty.bytes(),
            initial,
        });
        Ok(self.variables.len() as u32 - 1)
    }
}
