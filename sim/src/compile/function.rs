//! Compiles one function.

use super::globals::Globals;
use super::names::Names;
use super::{Action, Decoder, FrameLayout, Function, Needs, Op, Place, layout, liveness};
use crate::exec::Constants;
use crate::ptx::{self, Name, Operand};
use crate::{KernelInfo, ParseError, isa};

/// What the decoders of one function's instructions share.
pub struct Shared<'a, 'm> {
    pub names: Names<'a>,
    pub globals: &'m Globals<'a>,
    pub constants: &'m mut Constants,
    pub needs: Needs,
    pub syntax: &'a ptx::Function<'a>,
    /// The row of each register, from the second pass on.
    pub rows: Option<Vec<u32>>,
    pub vectorize: bool,
}

impl<'a> Shared<'a, '_> {
    fn decode(&mut self, instruction: &'a ptx::Instruction, site: u32) -> Result<Op, ParseError> {
        Decoder::new(instruction, self).finish(site, isa::decode).map_err(|message| {
            ParseError::new(instruction.line, format!("cannot run `{}`: {message}", instruction.mnemonic()))
        })
    }

    /// Where a function that is not a kernel keeps its parameters or its results.
    fn places(&mut self, variables: &'a [ptx::Variable], at: &'a ptx::Instruction) -> Result<Vec<Place>, ParseError> {
        let (line, variables) = (self.syntax.line, if self.syntax.is_kernel { &[] } else { variables });
        let mut decoder = Decoder::new(at, self);
        let named = variables.iter().map(|variable| Operand::Name(Name { text: variable.name, ..Name::default() }));
        named.map(|name| decoder.place(&name, false).map_err(|message| ParseError::new(line, message))).collect()
    }
}

pub fn compile<'a>(
    syntax: &'a ptx::Function,
    body: &'a ptx::Body,
    first_site: u32,
    globals: &mut Globals<'a>,
    constants: &mut Constants,
    vectorize: bool,
) -> Result<Function, ParseError> {
    let names = Names::new(syntax, body, globals)?;

    let mut shared = Shared { names, globals, constants, needs: Needs::default(), syntax, rows: None, vectorize };
    // The closing `ret` is in the outermost scope, where the parameters are.
    let outermost = &body.instructions[body.instructions.len() - 1];

    let drafts = body.instructions.iter().zip(first_site..).map(|(instruction, site)| shared.decode(instruction, site));
    let mut ops = layout::lay_out(drafts.collect::<Result<_, _>>()?);
    let mut inputs = shared.places(&syntax.parameters, outermost)?;
    inputs.extend(shared.places(&syntax.results, outermost)?);
    let inputs: Vec<_> =
        inputs.iter().filter_map(|place| if let Place::Register(slot) = place { slot.row() } else { None }).collect();
    let assignment = liveness::assign(&ops, &shared.names.register_classes, &inputs);

    shared.rows = Some(assignment.rows);
    for draft in ops.iter_mut().filter(|op| !matches!(op.action, Action::Jump(_))) {
        let mut op = shared.decode(&body.instructions[(draft.site - first_site) as usize], draft.site)?;
        op.action.targets_mut().copy_from_slice(draft.action.targets());
        *draft = op;
    }
    Ok(Function {
        name: syntax.name.into(),
        line: syntax.line,
        kernel: syntax.is_kernel.then(|| kernel_info(syntax, &shared.names, assignment.pressure)),
        ops,
        registers: assignment.counts,
        parameters: shared.places(&syntax.parameters, outermost)?,
        results: shared.places(&syntax.results, outermost)?,
        frame: shared.names.frame,
        gpu_stack: gpu_stack(shared.names.frame, assignment.pressure),
        needs: shared.needs,
    })
}

/// Its local variables, its return address, and room to save every register that it has live at once.
fn gpu_stack(frame: FrameLayout, pressure: u32) -> u32 {
    (frame.size - frame.locals_start + 8 + 4 * pressure).next_multiple_of(8)
}

/// Everything but the shared memory, which depends on the functions that the kernel calls.
fn kernel_info(syntax: &ptx::Function, names: &Names, pressure: u32) -> KernelInfo {
    /// The stack pointer and the temporaries that machine code needs beyond the PTX's own values.
    const OVERHEAD_REGISTERS: u32 = 4;
    const REGISTERS_PER_MULTIPROCESSOR: u32 = 65_536;
    let shape = |wanted: &str| {
        let (_, numbers) = syntax.tuning.iter().find(|(directive, _)| *directive == wanted)?;
        Some([0, 1, 2].map(|axis| numbers.get(axis).map_or(1, |&extent| extent.max(1))))
    };
    let bound = shape("reqntid").or(shape("maxntid")).map(|shape| shape.into_iter().fold(1, u32::saturating_mul));
    let min_blocks = shape("minnctapersm").map(|[blocks, ..]| blocks);
    let resident_threads = bound.map_or(1, |threads| threads.saturating_mul(min_blocks.unwrap_or(1)));
    let cap = shape("maxnreg").map_or(REGISTERS_PER_MULTIPROCESSOR / resident_threads / 8 * 8, |[cap, ..]| cap);
    KernelInfo {
        name: syntax.name.into(),
        parameters: names.kernel_parameters.clone(),
        parameter_bytes: names.kernel_parameters.last().map_or(0, |last| last.offset + last.size),
        static_shared_bytes: 0,
        local_bytes: (names.frame.size - names.frame.locals_start) as usize,
        registers: (pressure + OVERHEAD_REGISTERS).min(cap).clamp(8, 255),
        max_threads: bound.unwrap_or(u32::MAX).min(1024),
        required_block: shape("reqntid"),
        required_cluster: shape("reqnctapercluster"),
        min_blocks_per_multiprocessor: min_blocks,
    }
}
