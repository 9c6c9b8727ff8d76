//! `warpsmith launch`: any kernel of any PTX file, on either device.

mod argument;
mod explain;
mod printing;
mod scalar;
mod shape;

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;
use warpsmith::{Device, Dim3, Function, Launch, Module, Profile, Simulator, Stream};

use self::argument::{Argument, OnDevice, Spec};
use self::explain::Explanation;
use crate::error::{Error, Result};
use crate::globals::Globals;
use crate::{console, units};

/// Far more than any compiler emits for a module, so that a wrong file is refused before it fills memory.
const MAX_PTX_BYTES: u64 = 256 << 20;

/// The most threads that are simulated to explain a launch on a GPU. A larger grid is sampled.
const MAX_EXPLAINED_THREADS: u64 = 1 << 21;

/// Runs a kernel from any PTX file
///
/// On the simulator, faults such as races and out-of-bounds accesses are reported with their thread and source line.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpsmith launch add.ptx add --grid 4 --block 256 \
    in:a.npy in:b.npy out:f32:1000:c.npy u32:1000")]
pub struct Args {
    /// The module
    #[arg(value_name = "FILE.ptx")]
    file: PathBuf,
    /// The name of an `.entry` in it
    kernel: String,
    /// The blocks in the grid
    #[arg(long, value_name = "X[,Y,Z]", value_parser = shape::parse)]
    grid: Dim3,
    /// The threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = shape::parse)]
    block: Dim3,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: usize,
    /// Count what decides the kernel's speed, and name the lines that waste the most
    #[arg(long)]
    explain: bool,
    /// On the simulator, do not look for races, uninitialized reads or skipped barriers
    #[arg(long)]
    no_checks: bool,
    /// On the simulator, the warp instructions after which a block is reported as never ending
    #[arg(long, value_name = "STEPS")]
    step_limit: Option<u64>,
    /// One for each parameter: a scalar such as u32:5, in:FILE, or out:TYPE:LENGTH:FILE, which starts as zeros
    ///
    /// An array is one pointer, so follow it with u64:LENGTH for a Rust slice.
    #[arg(value_name = "ARG")]
    arguments: Vec<Spec>,
}

#[derive(Serialize)]
struct Report<'a> {
    device: &'a str,
    simulated: bool,
    kernel: &'a str,
    grid: [u32; 3],
    block: [u32; 3],
    shared: usize,
    /// A GPU's time for this one launch.
    seconds: Option<f64>,
    outputs: Vec<String>,
    printed: String,
    #[serde(flatten)]
    explanation: Option<Explanation>,
}

/// What a launch left behind.
struct Ran {
    seconds: Option<f64>,
    profile: Option<Profile>,
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let ptx = read_ptx(&args.file)?;
    let arguments = argument::prepare(&args.arguments)?;
    let device = globals.open_device_or(args.simulator())?;
    let mut job = Job::new(&device, &ptx, &args, &arguments)?;

    // JSON must be alone on stdout, so what the kernel prints goes into it.
    let (ran, printed) = if globals.json { printing::divert(|| job.run())? } else { (job.run(), String::new()) };
    let mut ran = ran.inspect_err(|_| printing::show_on_stderr(&printed))?;
    if args.explain && !device.is_simulated() {
        ran.profile = count_on_twin(&device, &ptx, &args, &arguments)?;
    }

    let outputs = job.arguments.save(&job.stream)?;
    let report = Report {
        device: &device.properties().name,
        simulated: device.is_simulated(),
        kernel: &args.kernel,
        grid: shape::axes(args.grid),
        block: shape::axes(args.block),
        shared: args.shared,
        seconds: ran.seconds,
        outputs: outputs.iter().map(|path| path.display().to_string()).collect(),
        printed,
        explanation: ran.profile.as_ref().map(Explanation::new),
    };
    if globals.json { console::print_json(&report) } else { report.show() }
}

impl Args {
    fn simulator(&self) -> Simulator {
        let simulator = Simulator::new().checks(!self.no_checks);
        self.step_limit.into_iter().fold(simulator, Simulator::step_limit)
    }
}

impl Report<'_> {
    fn show(&self) -> Result<()> {
        let time = self.seconds.map(|seconds| format!(" in {}", units::time(seconds))).unwrap_or_default();
        let saved =
            if self.outputs.is_empty() { String::new() } else { format!("; wrote {}", self.outputs.join(", ")) };
        console::note(format_args!("`{}` ran on {}{time}{saved}", self.kernel, self.device));
        self.explanation.iter().try_for_each(console::print)
    }
}

/// The kernel and its arguments on one device.
struct Job<'a> {
    args: &'a Args,
    stream: Stream,
    function: Function,
    arguments: OnDevice<'a>,
}

impl<'a> Job<'a> {
    fn new(device: &Device, ptx: &str, args: &'a Args, arguments: &'a [Argument]) -> Result<Self> {
        let function = Module::load(device, ptx.to_owned()).and_then(|module| module.function(&args.kernel));
        let function = function.map_err(|error| blame_file(&args.file, error))?;
        argument::check(&args.arguments, &function)?;
        let stream = device.stream()?;
        Ok(Self { args, arguments: OnDevice::upload(&stream, arguments)?, stream, function })
    }

    fn run(&mut self) -> Result<Ran> {
        let stream = self.stream.clone();
        let ran = if !stream.device().is_simulated() {
            stream.time(|| self.launch()).map(|time| Ran { seconds: Some(time.as_secs_f64()), profile: None })
        } else if self.args.explain {
            self.count(None).map(|profile| Ran { seconds: None, profile })
        } else {
            self.launch().and_then(|()| stream.synchronize()).map(|()| Ran { seconds: None, profile: None })
        };
        ran.map_err(describe_fault)
    }

    fn count(&mut self, sample: Option<u32>) -> warpsmith::Result<Option<Profile>> {
        Ok(self.stream.clone().count(sample, || self.launch())?.pop().map(|(_, profile)| profile))
    }

    fn launch(&mut self) -> warpsmith::Result<()> {
        let shape = Launch::new(self.args.grid, self.args.block).shared(self.args.shared);
        // SAFETY: running an unchecked kernel is this command's purpose. It is given only device memory, whose bytes
        // are valid whatever it does to them.
        unsafe { self.function.launch(&self.stream, shape, &self.arguments.list()) }
    }
}

/// Repeats a GPU's launch on a simulated device of the same generation, since only that can count.
fn count_on_twin(gpu: &Device, ptx: &str, args: &Args, arguments: &[Argument]) -> Result<Option<Profile>> {
    console::note("the counts come from a second run, on the simulator");
    let limits = gpu.properties();
    let twin = args.simulator().checks(false).capability(limits.capability).multiprocessors(limits.multiprocessors);
    let blocks = MAX_EXPLAINED_THREADS / args.block.count();
    let sample = (args.grid.count() > blocks).then_some(blocks as u32);
    let mut job = Job::new(&twin.open()?, ptx, args, arguments)?;
    // The GPU has printed it all once.
    printing::divert(|| job.count(sample))?.0.map_err(describe_fault)
}

fn read_ptx(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_PTX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::reading(path, cause))? as u64 > MAX_PTX_BYTES {
        return Err(Error::reading(path, format!("it is over {}, so it is not PTX", units::bytes(MAX_PTX_BYTES))));
    }
    // Some tools save PTX with its C string's end, and some editors start it with a byte order mark.
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_end_matches('\0').trim_start_matches('\u{feff}');
    if let Some((before, _)) = text.split_once('\0') {
        let line = before.matches('\n').count() + 1;
        return Err(Error::reading(path, format!("line {line} is binary data, and PTX is text, as `nvcc -ptx` makes")));
    }
    Ok(text.to_owned())
}

/// A module that does not load is bad input, unless the device is at fault.
fn blame_file(path: &Path, error: warpsmith::Error) -> Error {
    /// The driver's codes for an invalid image, no code for the device, invalid PTX, and too new a version.
    const BAD_MODULE: [u32; 4] = [200, 209, 218, 222];
    let cause = match error {
        warpsmith::Error::Driver(error) if BAD_MODULE.contains(&error.code) => error.log.unwrap_or(error.description),
        warpsmith::Error::Invalid(cause) => cause,
        other => return other.into(),
    };
    Error::input(format!("cannot load {}: {cause}", path.display()))
}

/// Leads with the fault, since the call that met it is only the wait for the kernel.
fn describe_fault(error: warpsmith::Error) -> Error {
    /// The driver's codes for a shape that the kernel itself rules out: a block or cluster that it fixes, or registers.
    const BAD_SHAPE: [u32; 3] = [1, 701, 912];
    let fault = match error {
        warpsmith::Error::Fault(fault) => fault,
        warpsmith::Error::Driver(refusal) if BAD_SHAPE.contains(&refusal.code) => return Error::input(refusal),
        other => return other.into(),
    };
    let warpsmith::DriverError { name, description, log, .. } = *fault;
    Error::failure(
        log.unwrap_or_else(|| format!("{description} ({name}); for the thread and the line, add --device sim")),
    )
}
