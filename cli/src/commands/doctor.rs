//! `warpsmith doctor`: what is installed, what is missing, and how to get it.

use std::path::PathBuf;

use rustc_codegen_nvvm::install::{self, Choice, Rust};
use serde::Serialize;
use warpsmith::{Capability, Device, array};
use warpsmith_driver::Availability;

use crate::console;
use crate::error::{Error, Result};
use crate::globals::Globals;
use crate::table::Table;

/// Check the driver, the GPUs, and the tools that build kernels
#[derive(clap::Args)]
pub struct Args {}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    detail: String,
    fix: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Missing,
    /// Present, but it does not work.
    Failing,
}

const GET_DRIVER: &str =
    "Install NVIDIA's driver; no CUDA toolkit is needed. Until then, kernels run on the simulator.";
const SHOW_GPU: &str = "Check that `nvidia-smi` lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it. A container \
                        needs `--gpus all`.";
const MEND_DRIVER: &str = "See what `nvidia-smi` says. After an update of the driver, restart the machine.";
/// The first that takes PTX 7.8.
const LEAST_DRIVER: u32 = 11_080;
const NEWER_DRIVER: &str = "Install a driver of R520 (CUDA 11.8) or later.";
const NEWER_GPU: &str = "Use a GPU of compute capability 7.5 or later (Turing, 2018), or `--device sim`.";
const GET_RUST: &str = "Only building kernels needs it, beside whichever Rust builds the host: `rustup toolchain install \
                        1.95.0 --profile minimal --component rust-src`. A build tries that by itself, and then \
                        conda-forge through micromamba.";
const GET_SOURCE: &str = "Only building kernels needs it: `rustup component add rust-src --toolchain 1.95.0`. A \
                          build tries that by itself, and then conda-forge through micromamba.";
const GET_LIBDEVICE: &str = "Optional: without it, sin, exp and the like come from Rust's slower libm. Install the CUDA \
                             toolkit and set CUDA_PATH, or install micromamba, with which a build fetches it.";
const GET_PTXAS: &str = "Optional: with it, a build warns of spills and bad inline PTX. It comes with the CUDA toolkit, \
                         or `micromamba install -c conda-forge cuda-nvcc-tools`.";

pub fn run(_: Args, globals: &Globals) -> Result<()> {
    let checks: Vec<Check> = hardware().into_iter().chain(tools()).collect();
    if globals.json {
        console::print_json(&checks)?;
    } else {
        print(&checks)?;
    }
    match checks.iter().find(|check| check.status == Status::Failing) {
        Some(check) => Err(Error::failure(format!("{} is present but does not work", check.name))),
        None => Ok(()),
    }
}

fn print(checks: &[Check]) -> Result<()> {
    let mut table = Table::new(&["Check", "Status", "Found"]);
    for check in checks {
        let status = match check.status {
            Status::Ok => "ok",
            Status::Missing => "missing",
            Status::Failing => "FAILING",
        };
        table.row([&check.name, status, &check.detail]);
    }
    console::print(table)?;
    let mut fixes = checks.iter().filter_map(|check| Some((&check.name, check.fix?)));
    fixes.try_for_each(|(name, fix)| console::print(format_args!("\n{name}: {fix}")))
}

impl Check {
    fn ok(name: impl ToString, detail: impl ToString) -> Self {
        Self { name: name.to_string(), status: Status::Ok, detail: detail.to_string(), fix: None }
    }

    fn missing(name: impl ToString, detail: impl ToString, fix: &'static str) -> Self {
        Self { status: Status::Missing, fix: Some(fix), ..Self::ok(name, detail) }
    }

    fn failing(name: impl ToString, detail: impl ToString, fix: &'static str) -> Self {
        Self { status: Status::Failing, ..Self::missing(name, detail, fix) }
    }

    fn file(name: &str, path: Option<PathBuf>, fix: &'static str) -> Self {
        path.map_or_else(|| Self::missing(name, "not found", fix), |path| Self::ok(name, path.display()))
    }
}

fn hardware() -> Vec<Check> {
    match warpsmith_driver::availability() {
        Availability::NoDriver(why) => vec![Check::missing("driver", why, GET_DRIVER)],
        Availability::NoGpu => vec![Check::ok("driver", "loaded"), Check::missing("GPU", "none is visible", SHOW_GPU)],
        Availability::Failing(failure) => vec![Check::failing("driver", warpsmith::Error::from(failure), MEND_DRIVER)],
        Availability::Gpus(count) => {
            let gpus: Vec<_> = (0..count).map(Device::open).collect();
            let version = gpus.iter().flatten().next().map(|gpu| gpu.properties().driver_version);
            let version =
                version.map_or("loaded".into(), |number| format!("CUDA {}.{}", number / 1000, number % 1000 / 10));
            [Check::ok("driver", version)].into_iter().chain(gpus.into_iter().enumerate().map(gpu)).collect()
        }
    }
}

fn gpu((number, opened): (usize, warpsmith::Result<Device>)) -> Check {
    let name = format!("GPU {number}");
    let describe = |gpu: &Device| format!("{}, {}", gpu.properties().name, gpu.capability());
    match opened {
        Ok(gpu) if gpu.capability() < Capability::SM_75 => Check::failing(name, describe(&gpu), NEWER_GPU),
        Ok(gpu) if gpu.properties().driver_version < LEAST_DRIVER => Check::failing(name, describe(&gpu), NEWER_DRIVER),
        Ok(gpu) => match try_kernels(&gpu) {
            Ok(()) => Check::ok(name, describe(&gpu) + "; kernels load and run"),
            Err(error) => Check::failing(name, format!("{}: {error}", describe(&gpu)), MEND_DRIVER),
        },
        Err(error) => Check::failing(name, error, MEND_DRIVER),
    }
}

/// A product in bf16 takes the newest PTX that the device is given.
fn try_kernels(device: &Device) -> Result<()> {
    const SIDE: usize = 256;
    let stream = &device.stream()?;
    let ones = stream.array_from(&[half::bf16::ONE; SIDE * SIDE], &[SIDE, SIDE])?;
    let product = array::cast::<f32, _>(stream, &array::matmul(stream, &ones, &ones)?)?;
    let is_right = array::sum(stream, &product, ..)?.to_vec(stream)? == [SIDE.pow(3) as f32];
    is_right.then_some(()).ok_or_else(|| Error::failure("a product of ones came out wrong"))
}

fn tools() -> [Check; 4] {
    let choice = Choice::installed();
    let source = choice.as_ref().and_then(|choice| choice.rust.installed_source());
    let rust = match (choice, Rust::find()) {
        (Some(Choice { note: Some(note), .. }), _) => Check::ok("Rust", note),
        (Some(choice), _) => Check::ok("Rust", choice.rust.version()),
        (None, Ok(rust)) => Check::missing("Rust", format!("this build of {} is untested", rust.version()), GET_RUST),
        (None, Err(rustc_codegen_nvvm::Error::Toolchain(why))) => Check::missing("Rust", why, GET_RUST),
        (None, Err(error)) => Check::missing("Rust", error, GET_RUST),
    };
    let fetchable = |name, path, fix| match (&path, install::find_micromamba()) {
        (None, Some(_)) => Check::ok(name, "a build fetches it with micromamba when it is first needed"),
        _ => Check::file(name, path, fix),
    };
    [
        rust,
        fetchable("rust-src", source, GET_SOURCE),
        fetchable("libdevice", install::find_libdevice(), GET_LIBDEVICE),
        Check::file("ptxas", install::find_ptxas(), GET_PTXAS),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_ok_only_if_its_kernels_run() {
        let check = gpu((0, Device::simulated()));
        assert!(check.status == Status::Ok && check.detail.ends_with("kernels load and run"), "{}", check.detail);
    }
}
