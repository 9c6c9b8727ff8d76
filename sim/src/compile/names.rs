//! The names inside one function, and the layout of its parameters and local variables.

use std::collections::HashMap;

use super::FrameLayout;
use super::globals::{Global, Globals};
use crate::exec::{Class, MAX_STACK_BYTES};
use crate::ptx::{self, Space, Type};
use crate::{Parameter, ParseError};

#[derive(Clone, Copy, Debug)]
pub enum Binding<'a> {
    /// `declaration` and `number` together tell registers apart, as in the `%r` and the `5` of `%r5`.
    Register {
        declaration: u32,
        number: u32,
        ty: Type,
        vector: usize,
    },
    /// A `.local` variable, or a `.param` variable of a call.
    Frame {
        offset: u32,
        size: u32,
        space: Space,
    },
    KernelParameter {
        offset: u32,
    },
    Global(Global),
    Label(&'a ptx::Label<'a>),
}

pub struct Names<'a> {
    parents: &'a [u32],
    bindings: HashMap<(u32, &'a str), Binding<'a>>,
    /// The families declared as `%r<N>`, whose binding holds the `N` as its number.
    numbered: HashMap<(u32, &'a str), Binding<'a>>,
    register_ids: HashMap<[u32; 3], u32>,
    /// The class of each register that an instruction has named, by its id.
    pub register_classes: Vec<Class>,
    pub kernel_parameters: Vec<Parameter>,
    pub frame: FrameLayout,
}

impl<'a> Names<'a> {
    pub fn new(function: &'a ptx::Function, body: &'a ptx::Body, globals: &mut Globals) -> Result<Self, ParseError> {
        let mut names = Self {
            parents: &body.parents,
            bindings: HashMap::new(),
            numbered: HashMap::new(),
            register_ids: HashMap::new(),
            register_classes: Vec::new(),
            kernel_parameters: Vec::new(),
            frame: FrameLayout { align: 16, ..FrameLayout::default() },
        };
        let mut variables: Vec<_> = function.results.iter().map(|variable| (0, variable)).collect();
        for parameter in &function.parameters {
            if function.is_kernel { names.add_kernel_parameter(parameter)? } else { variables.push((0, parameter)) }
        }
        variables.extend(body.variables.iter().map(|(scope, variable)| (*scope, variable)));
        variables.sort_by_key(|(scope, _)| *scope);
        names.lay_out_frame(&variables)?;

        for (declaration, &(scope, variable)) in (0..).zip(&variables) {
            let &ptx::Variable { name, line, ty, vector, numbered, .. } = variable;
            let register = Binding::Register { declaration, number: numbered.unwrap_or(0), ty, vector };
            match variable.space {
                Space::Param | Space::Local => {}
                Space::Register if numbered.is_some() => drop(names.numbered.insert((scope, name), register)),
                Space::Register => names.bind(scope, name, line, register)?,
                _ => names.bind(scope, name, line, Binding::Global(Global::Variable(globals.define(variable)?)))?,
            }
        }
        for label in &body.labels {
            names.bind(label.scope, label.name, label.line, Binding::Label(label))?;
        }
        Ok(names)
    }

    fn bind(&mut self, scope: u32, name: &'a str, line: u32, binding: Binding<'a>) -> Result<(), ParseError> {
        match self.bindings.insert((scope, name), binding) {
            Some(_) => Err(ParseError::new(line, format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    fn add_kernel_parameter(&mut self, variable: &'a ptx::Variable) -> Result<(), ParseError> {
        const MAX_PARAMETER_BYTES: usize = 32_764;
        let &ptx::Variable { name, line, size, align, .. } = variable;
        let offset = self.kernel_parameters.last().map_or(0, |last| last.offset + last.size).next_multiple_of(align);
        if offset + size > MAX_PARAMETER_BYTES {
            return Err(ParseError::new(line, format!("the parameters take over {MAX_PARAMETER_BYTES} bytes")));
        }
        self.kernel_parameters.push(Parameter { name: name.into(), offset, size });
        self.bind(0, name, line, Binding::KernelParameter { offset: offset as u32 })
    }

    /// Sibling scopes share the room for their `.param` variables. The `.local` ones come last, so that an access
    /// past their end is past the frame's end. `variables` is sorted by scope.
    fn lay_out_frame(&mut self, variables: &[(u32, &'a ptx::Variable)]) -> Result<(), ParseError> {
        let mut ends = Vec::new();
        for &(scope, variable) in variables.iter().filter(|(_, variable)| variable.space == Space::Param) {
            while ends.len() <= scope as usize {
                ends.push(ends.get(self.parents[ends.len()] as usize).copied().unwrap_or(0));
            }
            ends[scope as usize] = self.place(scope, variable, ends[scope as usize])?;
        }
        self.frame.locals_start = ends.into_iter().max().unwrap_or(0);
        self.frame.size = self.frame.locals_start;
        for &(scope, variable) in variables.iter().filter(|(_, variable)| variable.space == Space::Local) {
            self.frame.size = self.place(scope, variable, self.frame.size)?;
        }
        Ok(())
    }

    /// Puts a variable in the frame, at or after `start`, and returns its end.
    fn place(&mut self, scope: u32, variable: &'a ptx::Variable, start: u32) -> Result<u32, ParseError> {
        let &ptx::Variable { name, line, space, size, align, .. } = variable;
        let offset = start.next_multiple_of(align as u32);
        if offset as usize + size > MAX_STACK_BYTES as usize {
            return Err(ParseError::new(line, format!("`{name}` does not fit in a thread's 512 KiB of local memory")));
        }
        self.frame.align = self.frame.align.max(align as u32);
        self.bind(scope, name, line, Binding::Frame { offset, size: size as u32, space })?;
        Ok(offset + size as u32)
    }

    pub fn find(&self, mut scope: u32, name: &'a str) -> Option<Binding<'a>> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let wanted = name[stem.len()..].parse::<u32>().ok();
        loop {
            if let Some(wanted) = wanted
                && let Some(&Binding::Register { declaration, number, ty, vector }) = self.numbered.get(&(scope, stem))
                && wanted < number
            {
                return Some(Binding::Register { declaration, number: wanted, ty, vector });
            }
            match self.bindings.get(&(scope, name)) {
                None if scope != 0 => scope = self.parents[scope as usize],
                found => return found.copied(),
            }
        }
    }

    /// A small number for a register, the same each time that `key` is given.
    pub fn register_id(&mut self, key: [u32; 3], class: Class) -> u32 {
        *self.register_ids.entry(key).or_insert_with(|| {
            self.register_classes.push(class);
            self.register_classes.len() as u32 - 1
        })
    }
}
