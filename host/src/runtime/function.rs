//! One loaded kernel: its needs, and launching it.

use super::resource::{Access, Resource};
use super::shape::Extent;
use super::signature::Parameter;
use super::{Arguments, Dim3, Launch, Properties, Stream, lock, raw};
use crate::Result;
use crate::error::{require, supported};
use cust::function::FunctionAttribute;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

/// The shared memory that a block gets without asking for more.
const DEFAULT_SHARED_LIMIT: usize = 48 * 1024;

/// A kernel, loaded on a device.
#[derive(Clone, Debug)]
pub struct Function(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    /// Borrowed from `module`, not static.
    inner: cust::function::Function<'static>,
    name: String,
    parameters: Vec<usize>,
    parameter_types: Vec<String>,
    registers: u32,
    static_shared: usize,
    local: usize,
    max_threads: u32,
    /// Whether it may start before the stream's last kernel has ended.
    starts_early: bool,
    /// The most dynamic shared memory that the driver has been told to allow.
    dynamic_limit: Mutex<usize>,
    /// The block that [`Launch::over`] last chose, and the dynamic shared memory that it chose it for.
    chosen_block: Mutex<Option<(u32, usize)>>,
    ptx: Arc<Cow<'static, str>>,
    module: Arc<Resource>,
}

/// One launch, as [`Stream::trace`] saw it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchRecord {
    /// The kernel.
    pub function: Function,
    /// The grid, in blocks.
    pub grid: Dim3,
    /// The block, in threads.
    pub block: Dim3,
    /// Dynamic shared memory for each block, in bytes.
    pub shared: usize,
}

impl Function {
    pub(super) fn new(
        module: &Arc<Resource>,
        ptx: Arc<Cow<'static, str>>,
        name: &str,
        parameters: Vec<Parameter>,
        starts_early: bool,
    ) -> Result<Self> {
        let (parameter_types, parameters) = parameters.into_iter().unzip();
        module.context.call(|| {
            let inner = module.owned::<raw::code::Code>().module.get_function(name)?;
            let attribute = |which| inner.get_attribute(which).map(i32::unsigned_abs);
            Ok(Self(Arc::new(Loaded {
                name: name.to_owned(),
                parameters,
                parameter_types,
                registers: attribute(FunctionAttribute::NumRegisters)?,
                static_shared: attribute(FunctionAttribute::SharedMemorySizeBytes)? as usize,
                local: attribute(FunctionAttribute::LocalSizeBytes)? as usize,
                max_threads: attribute(FunctionAttribute::MaxThreadsPerBlock)?,
                starts_early,
                dynamic_limit: Mutex::new(0),
                chosen_block: Mutex::new(None),
                ptx,
                module: module.clone(),
                // SAFETY: the field above keeps the module loaded for as long as this handle lives.
                inner: unsafe {
                    std::mem::transmute::<cust::function::Function<'_>, cust::function::Function<'static>>(inner)
                },
            })))
        })
    }

    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The text of its module.
    pub(crate) fn ptx(&self) -> &str {
        &self.0.ptx
    }

    /// The size of each parameter, in bytes. A Rust slice counts as two.
    pub fn parameter_sizes(&self) -> &[usize] {
        &self.0.parameters
    }

    /// The type of each parameter as the PTX declares it, such as `.f32` or `.b8[24]`.
    pub fn parameter_types(&self) -> &[String] {
        &self.0.parameter_types
    }

    /// Registers for each thread. On a simulated device this is an estimate.
    pub fn registers(&self) -> u32 {
        self.0.registers
    }

    /// Static shared memory for each block, in bytes.
    pub fn static_shared(&self) -> usize {
        self.0.static_shared
    }

    /// Local memory for each thread, in bytes: its stack frame and its spills.
    pub fn local_memory(&self) -> usize {
        self.0.local
    }

    /// The largest block that its registers and launch bounds allow.
    pub fn max_threads(&self) -> u32 {
        self.0.max_threads
    }

    /// How many such blocks, with `shared` dynamic bytes each, a multiprocessor holds at once.
    pub fn resident_blocks(&self, block: impl Into<Dim3>, shared: usize) -> Result<u32> {
        let Dim3 { x, y, z } = block.into();
        self.allow_shared(shared)?;
        self.0.module.context.call(|| self.0.inner.max_active_blocks_per_multiprocessor((x, y, z).into(), shared))
    }

    /// Queues the kernel on `stream`, once its arguments and its shape have been checked.
    ///
    /// # Safety
    /// With these arguments and this shape, the kernel must stay within the memory that it is given, write only what
    /// was passed as mutable, and have no data race. A run on the simulator checks most of that.
    pub unsafe fn launch(&self, stream: &Stream, shape: Launch, arguments: &Arguments<'_>) -> Result<()> {
        arguments.check()?;
        self.check_arguments(&arguments.sizes)?;
        let (grid, block) = self.resolve(shape)?;
        self.check_shape(stream.device().properties(), grid, block, shape.shared)?;
        self.allow_shared(shape.shared)?;

        let mut next = arguments.bytes.as_ptr().cast_mut().cast::<c_void>();
        let advance = |&size: &usize| {
            let after = next.wrapping_byte_add(size);
            std::mem::replace(&mut next, after)
        };
        let pointers: SmallVec<[_; 16]> = arguments.sizes.iter().map(advance).collect();
        let uses = arguments.uses.iter().copied().chain([(&self.0.module, Access::Read)]);
        let axes = |Dim3 { x, y, z }| (x, y, z);
        // SAFETY: each pointer leads to a value of its parameter's size, and the caller vouches for the kernel.
        stream.enqueue(uses, |queue| unsafe {
            let (function, early) = (&self.0.inner, self.0.starts_early);
            if early || shape.cluster != 1 {
                raw::launch(queue, function, ([grid, block], shape), early, &pointers)
            } else {
                queue.launch(function, axes(grid), axes(block), shape.shared as u32, &pointers)
            }
        })?;
        if let Some(trace) = &stream.trace {
            lock(trace).push(LaunchRecord { function: self.clone(), grid, block, shared: shape.shared });
        }
        Ok(())
    }

    fn check_arguments(&self, sizes: &[usize]) -> Result<()> {
        let Loaded { name, parameters, .. } = &*self.0;
        let (wanted, given) = (parameters.len(), sizes.len());
        require!(wanted == given, "`{name}` takes {wanted} arguments, not {given} (a slice is a pointer and a length)");
        for (number, (wanted, given)) in (1..).zip(parameters.iter().zip(sizes)) {
            require!(wanted == given, "argument {number} of `{name}` must be {wanted} bytes, not {given}");
        }
        Ok(())
    }

    fn resolve(&self, shape: Launch) -> Result<(Dim3, Dim3)> {
        match shape.extent {
            Extent::Given { grid, block } => Ok((grid, block)),
            Extent::Threads(len) => self.resolve(Launch::covering(len, 1, self.best_block(shape.shared)?)),
        }
    }

    fn best_block(&self, shared: usize) -> Result<u32> {
        let mut chosen = lock(&self.0.chosen_block);
        if let Some((block, _)) = chosen.filter(|&(_, chosen_for)| chosen_for == shared) {
            return Ok(block);
        }
        self.allow_shared(shared)?;
        // Above this, blocks gain no occupancy and leave a longer tail.
        let limit = self.0.max_threads.min(256);
        let (_, block) =
            self.0.module.context.call(|| self.0.inner.suggested_launch_configuration(shared, limit.into()))?;
        Ok(chosen.insert((block, shared)).0)
    }

    fn check_shape(&self, limits: &Properties, grid: Dim3, block: Dim3, dynamic: usize) -> Result<()> {
        let Loaded { name, max_threads, registers, static_shared, .. } = &*self.0;
        let Properties { max_block, max_grid, max_threads_per_block, max_shared_per_block, .. } = limits;
        let (threads, shared) = (block.count(), dynamic.saturating_add(*static_shared));
        require!(
            threads > 0 && grid.count() > 0,
            "cannot launch `{name}`: grid {grid} of blocks {block} has no threads"
        );
        supported!(
            threads <= u64::from(*max_threads_per_block),
            "cannot launch `{name}`: a block of {block} has {threads} threads, and the device allows {max_threads_per_block}"
        );
        supported!(block.fits(*max_block), "cannot launch `{name}`: block {block} exceeds the device's {max_block}");
        supported!(grid.fits(*max_grid), "cannot launch `{name}`: grid {grid} exceeds the device's {max_grid}");
        supported!(
            threads <= u64::from(*max_threads),
            "cannot launch `{name}`: its launch bounds and {registers} registers allow {max_threads} threads, not {threads}"
        );
        supported!(
            shared <= *max_shared_per_block,
            "cannot launch `{name}`: it needs {shared} bytes of shared memory, and the device allows {max_shared_per_block}"
        );
        Ok(())
    }

    /// Opts in to more than the default shared memory, if `dynamic` bytes need that.
    fn allow_shared(&self, dynamic: usize) -> Result<()> {
        if dynamic.saturating_add(self.0.static_shared) > DEFAULT_SHARED_LIMIT {
            let mut limit = lock(&self.0.dynamic_limit);
            if dynamic > *limit {
                self.0.module.context.call(|| raw::allow_dynamic_shared(&self.0.inner, dynamic))?;
                *limit = dynamic;
            }
        }
        Ok(())
    }
}
