//! A simulated device's state, and the running of its queued work.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_uint;
use std::io::Write;
use std::sync::Arc;

use cust_raw::{
    CUarray_st, CUevent_st, CUfunc_st, CUgraph_st, CUgraphExec_st, CUmipmappedArray_st, CUmod_st, CUstream_st,
};

use super::capture::{Captures, Graph};
use super::event::Event;
use super::function::Function;
use super::generation::Generation;
use super::handle::Table;
use super::module::Module;
use super::pinned::Pinned;
use super::queue::{Point, Queues};
use super::texture::Array;
use super::{Options, Profile, Resources};
use crate::code::Code;
use crate::failure::{Outcome, Refusal};

type Action = dyn Fn(&mut Device) -> Outcome + Send + Sync;

/// One item of a stream or a graph. An error from it is a fault of the device.
#[derive(Clone)]
pub(super) struct Work(Arc<Action>);

impl Work {
    pub(super) fn new(action: impl Fn(&mut Device) -> Outcome + Send + Sync + 'static) -> Self {
        Self(Arc::new(action))
    }

    /// Holds a place in a stream.
    pub(super) fn nothing() -> Self {
        Self::new(|_| Ok(()))
    }

    pub(super) fn run(&self, device: &mut Device) -> Outcome {
        (self.0)(device)
    }
}

pub(super) struct Counting {
    pub(super) sample_blocks: Option<u32>,
    pub(super) launches: Vec<(String, Profile)>,
}

/// A device and its primary context.
pub(crate) struct Device {
    pub(super) ordinal: u32,
    pub(super) options: Options,
    pub(super) generation: Generation,
    pub(super) retained: usize,
    pub(super) stack_limit: u32,
    pub(super) simulator: warpsmith_sim::Device,

    /// What the caller may free, by address. Arrays and modules own the simulator's other allocations.
    pub(super) allocations: BTreeSet<u64>,
    pub(super) pinned: Pinned,
    pub(super) modules: Table<CUmod_st, Module>,
    pub(super) functions: Table<CUfunc_st, Function>,
    pub(super) arrays: Table<CUarray_st, Array>,
    /// The handle of each level's array. They share one allocation, the largest first.
    pub(super) mipmaps: Table<CUmipmappedArray_st, Vec<usize>>,
    pub(super) textures: BTreeSet<u64>,
    /// Each stream's flags.
    pub(super) streams: Table<CUstream_st, c_uint>,
    pub(super) events: Table<CUevent_st, Event>,
    pub(super) graphs: Table<CUgraph_st, Graph>,
    pub(super) executables: Table<CUgraphExec_st, Graph>,

    pub(super) queues: Queues<Work>,
    pub(super) captures: Captures,
    /// For each stream or event that was last found not ready, the point that it had yet to reach.
    polled: HashMap<usize, Point>,
    fault: Option<Refusal>,

    pub(super) calls: u64,
    pub(super) planned_failure: Option<(u64, Code)>,
    /// Whether the call in progress will report a failure whatever it does.
    pub(super) call_is_failing: bool,
    pub(super) counting: Option<Counting>,
    pub(super) peak_memory: usize,
    pub(super) printed: String,
    pub(super) keeps_output: bool,
}

impl Device {
    pub(super) fn new(ordinal: u32, options: Options) -> Self {
        Self {
            ordinal,
            generation: Generation::of(options.compute_capability),
            options: Options { multiprocessors: options.multiprocessors.max(1), ..options },
            retained: 0,
            stack_limit: super::context::DEFAULT_STACK_BYTES,
            simulator: warpsmith_sim::Device::new(),
            allocations: BTreeSet::new(),
            pinned: Pinned::default(),
            modules: Table::of("module"),
            functions: Table::of("function"),
            arrays: Table::of("array"),
            mipmaps: Table::of("mipmap"),
            textures: BTreeSet::new(),
            streams: Table::of("stream"),
            events: Table::of("event"),
            graphs: Table::of("graph"),
            executables: Table::of("executable graph"),
            queues: Queues::new(),
            captures: Captures::default(),
            polled: HashMap::new(),
            fault: None,
            calls: 0,
            planned_failure: None,
            call_is_failing: false,
            counting: None,
            peak_memory: 0,
            printed: String::new(),
            keeps_output: false,
        }
    }

    /// Counts a call, and refuses it if it was chosen to fail, or if it needs a context that has faulted.
    pub(super) fn admit_call(&mut self, in_context: bool) -> Outcome {
        self.calls += 1;
        let planned = self.planned_failure.filter(|&(call, _)| call == self.calls);
        let refusal = match planned.map(|(_, code)| code.because("the simulator was told to fail this call")) {
            Some(refusal) if refusal.code.is_sticky() => Some(self.fail(refusal)),
            planned => self.fault.clone().filter(|_| in_context).or(planned),
        };
        self.call_is_failing = refusal.is_some();
        refusal.map_or(Ok(()), Err)
    }

    /// Stops the device for good, and returns its first fault.
    pub(super) fn fail(&mut self, fault: Refusal) -> Refusal {
        self.queues = Queues::new();
        self.fault.get_or_insert(fault).clone()
    }

    pub(super) fn has_faulted(&self) -> bool {
        self.fault.is_some()
    }

    pub(super) fn run_to(&mut self, goal: Option<Point>) -> Outcome {
        while let Some(work) = goal.and_then(|goal| self.queues.next_toward(goal)) {
            work.run(self).map_err(|fault| self.fail(fault))?;
        }
        Ok(())
    }

    /// Runs work up to `goal` for a host that waits, which is when a GPU's printing appears.
    pub(super) fn wait_for(&mut self, goal: Option<Point>) -> Outcome {
        let outcome = self.run_to(goal);
        if !self.keeps_output && !self.printed.is_empty() {
            // Like C's `printf`, a kernel's cannot report a closed pipe.
            let mut stdout = std::io::stdout().lock();
            let _ = stdout.write_all(std::mem::take(&mut self.printed).as_bytes()).and_then(|()| stdout.flush());
        }
        outcome
    }

    pub(super) fn wait_for_all(&mut self) -> Outcome {
        while let Some(end) = self.queues.newest_end() {
            self.wait_for(Some(end))?;
        }
        self.wait_for(None)
    }

    /// Answers whether a stream or event has reached `goal`. The first answer is "not yet", so that callers meet it.
    /// Asking again runs the work, so that a polling loop ends.
    pub(super) fn poll(&mut self, handle: usize, goal: Option<Point>) -> Outcome {
        self.polled.retain(|_, point| !self.queues.reached(*point));
        let Some(goal) = goal.filter(|&goal| !self.queues.reached(goal)) else { return Ok(()) };
        match self.polled.insert(handle, goal) {
            Some(_) => self.run_to(Some(goal)),
            None => Err(Code::NOT_READY.into()),
        }
    }

    pub(super) fn resources(&self) -> Resources {
        Resources {
            allocations: self.allocations.len(),
            device_bytes: self.simulator.memory().allocated_bytes(),
            pinned_allocations: self.pinned.len(),
            pinned_bytes: self.pinned.bytes(),
            modules: self.modules.len(),
            streams: self.streams.len(),
            events: self.events.len(),
            arrays: self.arrays.len(),
            textures: self.textures.len(),
            graphs: self.graphs.len() + self.executables.len(),
        }
    }
}
