//! The compiled form of a module.

use std::collections::{BTreeSet, HashMap};

use super::GlobalVariable;
use crate::exec::{Constants, Context, RegisterCounts, Slot, Step};
use crate::ptx::SourceMark;
use crate::{Location, SourceLine};

/// Runs one instruction for the active lanes of a warp.
pub type Handler = Box<dyn Fn(&mut Context) -> Step + Send + Sync>;

/// What an instruction does. Branch targets are instruction indices until the function is laid out.
pub enum Action {
    Run(Handler),
    Branch(u32),
    /// A branch that the layout added, which is not counted.
    Jump(u32),
    Switch(Slot, Box<[u32]>),
    Call(Box<Call>),
    Return,
    Exit,
}

impl Action {
    pub fn run(handler: impl Fn(&mut Context) -> Step + Send + Sync + 'static) -> Self {
        Self::Run(Box::new(handler))
    }

    pub fn targets(&self) -> &[u32] {
        match self {
            Self::Branch(target) | Self::Jump(target) => std::slice::from_ref(target),
            Self::Switch(_, targets) => targets,
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Branch(target) | Self::Jump(target) => std::slice::from_mut(target),
            Self::Switch(_, targets) => targets,
            _ => &mut [],
        }
    }
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Place>,
    pub results: Vec<Place>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Direct(u32),
    Pointer(Slot),
}

/// Where an argument or a result is kept.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// A `.param` variable, in the function's part of local memory.
    Frame {
        offset: u32,
        size: u32,
    },
    Register(Slot),
}

/// How an instruction passes on values that were never initialized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spread {
    /// Its results are undefined if any source is.
    #[default]
    Computes,
    /// It only moves or masks bits, so its results are undefined only if every register source is.
    Moves,
    /// Its third source picks one of the first two.
    Selects,
    /// Its handler does the tracking.
    Custom,
}

pub struct Op {
    pub action: Action,
    pub guard: Option<Slot>,
    /// The index into [`Code::sites`].
    pub site: u32,
    pub spread: Spread,
    pub reads: Box<[Slot]>,
    pub writes: Box<[Slot]>,
}

impl Op {
    pub fn falls_through(&self) -> bool {
        self.guard.is_some() || matches!(self.action, Action::Run(_) | Action::Call(_))
    }

    /// The ops that can follow this one, which is at `index`.
    pub fn successors(&self, index: u32) -> impl DoubleEndedIterator<Item = u32> {
        self.falls_through().then_some(index + 1).into_iter().chain(self.action.targets().iter().copied())
    }
}

/// What a function needs from its launch.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub variables: BTreeSet<u32>,
    pub callees: BTreeSet<u32>,
    pub calls_pointers: bool,
    /// It has a load that can wait for another thread's store.
    pub polls: bool,
    /// It reads `%envreg`, which is how cooperative groups find the grid's barrier.
    pub grid_workspace: bool,
    /// It uses the shared memory that the driver reserves for each block.
    pub reserved_shared: bool,
}

pub struct Function {
    pub name: String,
    pub line: u32,
    /// What the PTX declares, if this is a kernel.
    pub kernel: Option<crate::KernelInfo>,
    /// In the order that reconverges a warp soonest.
    pub ops: Vec<Op>,
    pub registers: RegisterCounts,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
    pub frame: FrameLayout,
    /// An estimate of the stack that a call to it takes on a GPU, in bytes.
    pub gpu_stack: u32,
    pub needs: Needs,
}

/// A function's part of each thread's local memory: `.param` variables, then `.local` ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameLayout {
    pub locals_start: u32,
    pub size: u32,
    pub align: u32,
}

/// An instruction of the text.
pub struct Site {
    pub ptx_line: u32,
    pub source_mark: Option<u32>,
}

pub struct Code {
    pub functions: Vec<Function>,
    pub variables: Vec<GlobalVariable>,
    pub constants: Constants,
    pub sites: Vec<Site>,
    pub source_marks: Vec<SourceMark>,
    pub files: HashMap<u32, String>,
}

impl Code {
    pub fn locate(&self, site: u32) -> Location {
        let Site { ptx_line, source_mark } = self.sites[site as usize];
        let mark = |index: Option<u32>| index.map(|index| self.source_marks[index as usize]);
        let source = std::iter::successors(mark(source_mark), |inner| mark(inner.inlined_at))
            .filter(|mark| mark.line != 0)
            .filter_map(|mark| Some(SourceLine { file: self.files.get(&mark.file)?.clone(), line: mark.line }))
            .collect();
        Location { ptx_line, source }
    }

    /// Whether a kernel with these needs recurses or calls through a pointer. The driver gives any other all the stack
    /// that it can use.
    pub fn has_unbounded_stack(&self, needs: &Needs) -> bool {
        let mut left = needs.callees.clone();
        let is_last =
            |index: &u32, left: &BTreeSet<u32>| self.functions[*index as usize].needs.callees.is_disjoint(left);
        while let Some(&leaf) = left.iter().find(|index| is_last(index, &left)) {
            left.remove(&leaf);
        }
        needs.calls_pointers || !left.is_empty()
    }

    /// What a kernel needs, together with everything that it can call.
    pub fn needs_of(&self, kernel: usize) -> Needs {
        let mut all = Needs::default();
        let mut pending = vec![kernel as u32];
        while let Some(index) = pending.pop() {
            if !all.callees.insert(index) {
                continue;
            }
            let needs = &self.functions[index as usize].needs;
            if needs.calls_pointers && !all.calls_pointers {
                pending.extend((0..).zip(&self.functions).filter(|(_, f)| f.kernel.is_none()).map(|(index, _)| index));
            }
            pending.extend(&needs.callees);
            all.variables.extend(&needs.variables);
            all.calls_pointers |= needs.calls_pointers;
            all.polls |= needs.polls;
            all.grid_workspace |= needs.grid_workspace;
            all.reserved_shared |= needs.reserved_shared;
        }
        all
    }
}
