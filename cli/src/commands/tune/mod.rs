//! `warpsmith tune`

mod csv;
mod kept;
mod supervisor;
#[cfg(test)]
mod tests;
mod worker;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::json;
use warpsmith::op::{DType, Op, Size};
use warpsmith::tune::{Report, Status, Tuner};
use warpsmith::{Config, Device, Dim3};

use crate::console;
use crate::error::{Error, Result};
use crate::files::OutputFile;
use crate::globals::Globals;

/// Beyond this many times an op's usual size, a sweep takes the simulator minutes.
const LONG_ON_THE_SIMULATOR: f64 = 32.0;

/// Sweep an op's block and grid shapes, check each, and rank and explain them
#[derive(clap::Args)]
pub struct Args {
    /// The op, such as add, matrix-add, transpose or sum
    op: Option<String>,
    /// The element type [default: the op's first]
    #[arg(long, value_name = "T")]
    dtype: Option<DType>,
    /// The size, such as 2^26 or 4096x4096 [default: one that fills a GPU, or a small one on the simulator]
    #[arg(long, value_name = "N|RxC")]
    size: Option<Size>,
    /// Only these variants
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    variant: Vec<String>,
    /// Try these blocks in place of the op's own list, such as 96,32x8
    #[arg(long, value_name = "X[xY[xZ]]", value_delimiter = ',', value_parser = block)]
    block: Vec<Dim3>,
    /// Time with the data left in the L2 cache, which is otherwise emptied before each run
    #[arg(long)]
    warm: bool,
    /// End the sweep after about this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    budget: Option<Duration>,
    /// Take a run that lasts this long to hang [default: 20 on a GPU]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// Print every shape's figures as CSV
    #[arg(long)]
    csv: bool,
    /// Also write a self-contained page with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// List the winners that are kept
    #[arg(long, conflicts_with_all = ["op", "csv", "report"])]
    list_cache: bool,
    /// Forget the winners that are kept
    #[arg(long, conflicts_with_all = ["op", "csv", "report", "list_cache"])]
    clear_cache: bool,
    /// Be the process that sweeps for another
    #[arg(long, hide = true)]
    worker: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above 0, such as 2.5")
}

fn block(text: &str) -> Result<Dim3, &'static str> {
    let sides: Option<Vec<u32>> =
        text.split(['x', 'X', '×']).map(|side| side.trim().parse().ok().filter(|&side| side > 0)).collect();
    match sides.as_deref() {
        Some(&[x]) => Ok(x.into()),
        Some(&[x, y]) => Ok((x, y).into()),
        Some(&[x, y, z]) => Ok((x, y, z).into()),
        _ => Err("give one to three numbers above 0, such as 256 or 32x8"),
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    if args.list_cache {
        return kept::list(globals);
    }
    if args.clear_cache {
        return kept::clear(globals);
    }
    let op = find(args.op.as_deref())?;
    if args.worker {
        return sweep(&op, &args, globals);
    }
    if args.csv && globals.json {
        return Err(Error::input("--csv and --json both print to standard output; give one of them"));
    }
    let page = args.report.as_deref().map(page_file).transpose()?;
    let program = std::env::current_exe().map_err(|cause| Error::failure(format!("cannot start a worker: {cause}")))?;
    let worker = || {
        let mut command = Command::new(&program);
        // An argument after `--` would be taken for the op.
        command.args(std::env::args_os().skip(1).filter(|argument| argument != "--")).arg("--worker");
        command
    };
    let report = supervisor::sweep(worker, args.budget)?;

    // The sweep's result is kept even if whoever reads the output has gone.
    let kept = kept::keep(&report, globals);
    let written = page.map_or(Ok(()), |page| write_page(&page, &report));
    let printed = print(&report, &args, globals);
    report.warnings().iter().for_each(console::warn);
    kept.iter().for_each(console::note);
    verdict(&report).and(written).and(printed)
}

fn find(name: Option<&str>) -> Result<Op> {
    let mut ops = warpsmith::built_in();
    if let Some(place) = ops.iter().position(|op| Some(op.name()) == name) {
        return Ok(ops.swap_remove(place));
    }
    let names = ops.iter().map(Op::name).collect::<Vec<_>>().join(", ");
    let problem = name.map_or("name the op to tune".into(), |name| format!("there is no op `{name}` to tune"));
    Err(Error::input(format!("{problem}; choose from {names}")))
}

/// The worker's side of the command.
fn sweep(op: &Op, args: &Args, globals: &Globals) -> Result<()> {
    let device = globals.open_device()?;
    let usual = op.usual_problem(&device);
    let (dtype, size) = (args.dtype.unwrap_or(usual.dtype), args.size.unwrap_or(usual.size));
    if device.is_simulated() && args.budget.is_none() && growth(size, usual.size) > LONG_ON_THE_SIMULATOR {
        console::warn(format!("size {size} will take the simulator long; --budget SECONDS sets a limit"));
    }
    let mut tuner = Tuner::new(op).dtype(dtype).size(size).warm(args.warm);
    if !args.variant.is_empty() || !args.block.is_empty() {
        tuner = tuner.configs(chosen_configs(op, &device, dtype, args)?);
    }
    // The simulator is slow and finds endless loops by itself, so it has no timeout unless one is asked for.
    worker::serve(tuner, &device, args.timeout.or((!device.is_simulated()).then_some(Tuner::DEFAULT_TIMEOUT)))
}

/// How many times the elements of `usual` there are in `size`, in which one number stands for every axis.
fn growth(size: Size, usual: Size) -> f64 {
    let rank = size.as_slice().len().max(usual.as_slice().len());
    let volume = |size: Size| size.as_slice().iter().cycle().take(rank).map(|&extent| extent as f64).product::<f64>();
    volume(size) / volume(usual)
}

fn chosen_configs(op: &Op, device: &Device, dtype: DType, args: &Args) -> Result<Vec<Config>> {
    let mut variants = op.variants(device, dtype);
    if let Some(unknown) = args.variant.iter().find(|&name| variants.iter().all(|variant| variant.name() != name)) {
        let (op, names) = (op.name(), variants.iter().map(|variant| variant.name()).collect::<Vec<_>>().join(", "));
        return Err(Error::input(format!("{op} has no variant `{unknown}` for {dtype} here; choose from {names}")));
    }
    variants.retain(|variant| args.variant.is_empty() || args.variant.iter().any(|name| name == variant.name()));
    let listed = variants.iter().flat_map(|variant| variant.configs());
    if args.block.is_empty() {
        return Ok(listed.collect());
    }
    Ok(listed.flat_map(|config| args.block.iter().map(move |&block| config.clone().with_block(block))).collect())
}

/// Any other extension is refused, so that a slip cannot overwrite the user's data with a page.
fn page_file(path: &Path) -> Result<OutputFile> {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension != "html" && extension != "htm" => {
            Err(Error::writing(path, "a report is a web page, so end its name in .html"))
        }
        _ => OutputFile::new(path),
    }
}

fn write_page(file: &OutputFile, report: &Report) -> Result<()> {
    file.write(|out| out.write_all(report.html().as_bytes()))?;
    console::note(format!("the report is in {}", file.path().display()));
    Ok(())
}

fn print(report: &Report, args: &Args, globals: &Globals) -> Result<()> {
    if args.csv {
        return console::write(|out| csv::write(out, report));
    }
    if !globals.json {
        return console::print(report.table());
    }
    let mut document = json!(report);
    for (place, candidate) in report.candidates.iter().enumerate() {
        document["candidates"][place]["share_of_ceiling"] = json!(report.share_of_ceiling(candidate));
    }
    document["winner"] = json!(report.winner().map(|winner| &winner.config));
    document["reasons"] = json!(report.reasons());
    document["warnings"] = json!(report.warnings());
    console::print_json(&document)
}

fn verdict(report: &Report) -> Result<()> {
    let failed =
        [Status::Wrong, Status::Faulted, Status::TimedOut].map(|status| (report.with_status(status).count(), status));
    let failed: Vec<_> =
        failed.iter().filter(|(count, _)| *count > 0).map(|(count, status)| format!("{count} {status}")).collect();
    if !failed.is_empty() {
        return Err(Error::failure(format!("some shapes of {} failed: {}", report.op, failed.join(", "))));
    }
    if report.with_status(Status::Correct).next().is_none() {
        return Err(Error::input(format!("none of these shapes of {} can run, so nothing was tuned", report.op)));
    }
    Ok(())
}
