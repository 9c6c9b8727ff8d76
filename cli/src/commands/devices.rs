//! `warpsmith devices`

use serde_json::{Map, Value, json};
use warpsmith::{Device, Dim3, Properties};

use crate::error::Result;
use crate::globals::{DeviceChoice, Globals};
use crate::table::Table;
use crate::{console, units};

/// List the GPUs, with their properties and limits
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, globals: &Globals) -> Result<()> {
    let gpus = match globals.device {
        DeviceChoice::Auto => 0..Device::count()?,
        DeviceChoice::Gpu(ordinal) => ordinal..ordinal.saturating_add(1),
        DeviceChoice::Simulator => 0..0,
    };
    let mut devices = Vec::new();
    for ordinal in gpus {
        devices.push(facts(&ordinal.to_string(), &Device::open(ordinal)?));
    }
    if devices.is_empty() {
        devices.push(facts("sim", &globals.open_device()?));
    }

    if globals.json {
        let object = |facts: Vec<Fact>| facts.into_iter().map(|fact| (fact.key.into(), fact.value)).collect();
        return console::print_json(&devices.into_iter().map(object).collect::<Vec<Map<_, _>>>());
    }
    let line = |index: usize| {
        std::iter::once(devices[0][index].label).chain(devices.iter().map(move |facts| facts[index].text.as_str()))
    };
    let mut table = Table::new(&line(0).collect::<Vec<_>>());
    (1..devices[0].len()).for_each(|index| table.row(line(index)));
    console::print(table)
}

/// One property, for people and for programs.
struct Fact {
    key: &'static str,
    label: &'static str,
    value: Value,
    text: String,
}

fn facts(id: &str, device: &Device) -> Vec<Fact> {
    let p = device.properties();
    let identity = [
        ("device", "Device", word(id)),
        ("name", "Name", word(&p.name)),
        (
            "simulated",
            "Simulated",
            (json!(device.is_simulated()), if device.is_simulated() { "yes" } else { "no" }.into()),
        ),
        ("capability", "Compute capability", word(&format!("{}.{}", p.capability.major, p.capability.minor))),
        (
            "cuda_version",
            "Driver's CUDA version",
            word(&format!("{}.{}", p.driver_version / 1000, p.driver_version % 1000 / 10)),
        ),
    ];
    // The simulator has no clock, so it has no speeds to report.
    let speeds = speeds(p).into_iter().filter(|_| !device.is_simulated());
    let rows = identity.into_iter().chain(speeds).chain(limits(p));
    rows.map(|(key, label, (value, text))| Fact { key, label, value, text }).collect()
}

type Shown = (Value, String);
type Row = (&'static str, &'static str, Shown);

fn speeds(p: &Properties) -> [Row; 2] {
    // Memory moves data on both edges of its clock.
    let bandwidth = 2e3 * f64::from(p.memory_clock_khz) * f64::from(p.memory_bus_bits / 8);
    [
        ("clock_khz", "Peak clock", (json!(p.clock_khz), format!("{} MHz", p.clock_khz / 1000))),
        ("peak_bytes_per_second", "Peak memory bandwidth", (json!(bandwidth), units::rate(bandwidth, "B"))),
    ]
}

fn limits(p: &Properties) -> [Row; 15] {
    [
        ("memory", "Global memory", bytes(p.memory)),
        ("l2_cache", "L2 cache", bytes(p.l2_cache)),
        ("constant_memory", "Constant memory", bytes(p.constant_memory)),
        ("multiprocessors", "Multiprocessors (SMs)", count(p.multiprocessors)),
        ("threads_per_multiprocessor", "Threads in an SM", count(p.threads_per_multiprocessor)),
        ("blocks_per_multiprocessor", "Blocks in an SM", count(p.blocks_per_multiprocessor)),
        ("registers_per_multiprocessor", "Registers in an SM", count(p.registers_per_multiprocessor)),
        ("shared_per_multiprocessor", "Shared memory in an SM", bytes(p.shared_per_multiprocessor)),
        ("max_threads_per_block", "Threads in a block", count(p.max_threads_per_block)),
        ("max_shared_per_block", "Shared memory in a block", bytes(p.max_shared_per_block)),
        ("max_block", "Largest block", axes(p.max_block)),
        ("max_grid", "Largest grid", axes(p.max_grid)),
        ("max_texture_1d", "Largest 1D texture", extents(&p.max_texture_1d)),
        ("max_texture_2d", "Largest 2D texture", extents(&p.max_texture_2d)),
        ("max_texture_3d", "Largest 3D texture", extents(&p.max_texture_3d)),
    ]
}

fn word(text: &str) -> Shown {
    (json!(text), text.into())
}

fn count(value: u32) -> Shown {
    (json!(value), value.to_string())
}

fn bytes(value: usize) -> Shown {
    (json!(value), units::bytes(value as u64))
}

fn axes(Dim3 { x, y, z }: Dim3) -> Shown {
    extents(&[x, y, z].map(|extent| extent as usize))
}

fn extents(sizes: &[usize]) -> Shown {
    (json!(sizes), sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" × "))
}
