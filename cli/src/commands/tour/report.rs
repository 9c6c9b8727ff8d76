//! The tour's table.

use serde_json::json;
use warpsmith::{Device, Dim3};

use super::Stop;
use super::timing::Speed;
use crate::error::Result;
use crate::table::Table;
use crate::{console, units};

/// Above this many operations for each byte, arithmetic limits an op and not memory.
const COMPUTE_BOUND: f64 = 10.0;

pub fn json(device: &Device, stops: &[Stop]) -> Result<()> {
    console::print_json(&json!({
        "device": device.properties().name,
        "simulated": device.is_simulated(),
        "cpu_threads": rayon::current_num_threads(),
        "passed": stops.iter().all(|stop| stop.mismatch.is_none()),
        "ops": stops,
    }))
}

pub fn table(device: &Device, stops: &[Stop]) -> Result<()> {
    let all_threads = format!(">vs {} threads", rayon::current_num_threads());
    let mut headings = vec!["family", "op", "type", ">size", ">grid", ">block", ">error", "check"];
    if device.is_simulated() {
        headings.push(">time to simulate");
    } else {
        headings.extend([">time", ">rate", "CPU code", ">vs 1 thread", &all_threads]);
    }
    let mut table = Table::new(&headings);
    stops.iter().for_each(|stop| table.row(cells(stop)));
    let name = &device.properties().name;
    console::print(format!("{name}\n\n{table}\n\n{}", footnotes(device, stops).join("\n")))
}

fn cells(stop: &Stop) -> Vec<String> {
    let mut cells = vec![stop.family.into(), stop.op.into(), stop.dtype.clone(), stop.size.clone()];
    if stop.skipped.is_some() {
        cells.extend(["-", "-", "-", "skipped"].map(String::from));
        return cells;
    }
    cells.extend([stop.grid, stop.block].map(|[x, y, z]| Dim3 { x, y, z }.to_string()));
    cells.extend(match stop.mismatch {
        None => [units::error(stop.max_error), "ok".into()],
        Some(_) => ["-".into(), "WRONG".into()],
    });
    cells.extend(stop.simulation_seconds.map(units::time));
    cells.extend(stop.speed.iter().flat_map(speed_cells));
    cells
}

fn speed_cells(speed: &Speed) -> [String; 5] {
    let rate = if speed.flops_per_second > COMPUTE_BOUND * speed.bytes_per_second {
        units::rate(speed.flops_per_second, "FLOP")
    } else {
        units::rate(speed.bytes_per_second, "B")
    };
    let [one, all] = speed.cpu.as_ref().map_or(["-".into(), "-".into()], |cpu| {
        [cpu.one_thread_seconds, cpu.all_threads_seconds]
            .map(|seconds| format!("{}×", units::three_figures(seconds / speed.seconds)))
    });
    [units::time(speed.seconds), rate, speed.cpu.as_ref().map_or("-", |cpu| cpu.peer).into(), one, all]
}

fn footnotes(device: &Device, stops: &[Stop]) -> Vec<String> {
    let mut notes = vec!["The error is the largest absolute difference from the CPU reference.".to_owned()];
    notes.push(if device.is_simulated() {
        "These kernels ran on the simulator, which says nothing of a GPU's time, rate or speed-up.".into()
    } else {
        "Times are medians with the data already on the GPU. A speed-up is over the CPU code named, at the same size."
            .into()
    });
    if cfg!(debug_assertions) && !device.is_simulated() {
        notes.push("This build is not optimised, which inflates the speed-ups: use `cargo run --release`.".into());
    }
    notes.extend(stops.iter().filter_map(|stop| Some(format!("{} was skipped: {}", stop.op, stop.skipped.as_ref()?))));
    let pictures: Vec<_> = stops.iter().filter_map(|stop| stop.picture.as_ref()?.to_str()).collect();
    if !pictures.is_empty() {
        notes.push(format!("Pictures: {}", pictures.join(", ")));
    }
    notes
}
