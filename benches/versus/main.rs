//! Times Warpsmith's ops against NVIDIA's libraries and textbook CUDA C++, on one GPU in one run.

mod bench;
mod cases;
mod chart;
mod cublas;
mod nvcc;
mod race;
mod summary;

use anyhow::{Context, Result, ensure};
use bench::{Bench, Unavailable};
use clap::Parser;
use race::Row;
use serde::Serialize;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use summary::Summary;
use warpsmith::Device;

/// Times Warpsmith's ops against NVIDIA's libraries and textbook CUDA C++. A ratio above 1 means that ours is faster.
#[derive(Parser)]
#[command(name = "warpsmith-versus", version)]
struct Args {
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Also draw the ratios in this SVG file
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Run only the cases whose names contain one of these, such as `matmul/bf16`
    filter: Vec<String>,
}

#[derive(Serialize)]
struct Report {
    device: String,
    cases: Vec<Row>,
    /// The randomly shaped products among them, taken together.
    #[serde(skip_serializing_if = "Option::is_none")]
    random_shapes: Option<Summary>,
    /// The cases whose peer is not installed.
    skipped: Vec<Unmeasured>,
    /// The cases that gave a wrong result or an error.
    failed: Vec<Unmeasured>,
}

#[derive(Serialize)]
struct Unmeasured {
    name: String,
    reason: String,
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(report) if report.failed.is_empty() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(args: &Args) -> Result<Report> {
    let mut cases = cases::all();
    let names = cases.iter().map(|case| case.name.as_str()).collect::<Vec<_>>().join(", ");
    cases.retain(|case| args.filter.is_empty() || args.filter.iter().any(|part| case.name.contains(part)));
    ensure!(!cases.is_empty(), "no case's name contains {:?}; the cases are {names}", args.filter);

    let device = Device::open(0).context("nothing was measured, since timings need a GPU")?;
    let (bench, mut stdout) = (Bench::new(&device)?, io::stdout());
    let mut report = Report {
        device: device.properties().name.clone(),
        cases: vec![],
        random_shapes: None,
        skipped: vec![],
        failed: vec![],
    };
    if !args.json {
        writeln!(stdout, "{}\n{}", report.device, Row::heading())?;
    }
    for case in cases {
        match case.measure(&bench) {
            Ok(row) => {
                if !args.json {
                    writeln!(stdout, "{row}")?;
                }
                report.cases.push(row);
            }
            Err(error) => {
                let skipped = error.is::<Unavailable>();
                eprintln!("{} {}: {error:#}", if skipped { "skipped" } else { "FAILED" }, case.name);
                let list = if skipped { &mut report.skipped } else { &mut report.failed };
                list.push(Unmeasured { name: case.name, reason: format!("{error:#}") });
            }
        }
    }
    report.random_shapes = Summary::of(report.cases.iter().filter(|row| row.name.starts_with(cases::RANDOM)));
    if args.json {
        writeln!(stdout, "{}", serde_json::to_string_pretty(&report)?)?;
    } else if let Some(summary) = &report.random_shapes {
        writeln!(stdout, "{summary}")?;
    }
    if let Some(path) = &args.chart {
        let named = report.cases.iter().filter(|row| !row.name.starts_with(cases::RANDOM));
        let random = report.random_shapes.iter().map(|summary| ("matmul/bf16/random, mean", summary.geometric_mean));
        let ratios: Vec<_> = named.map(|row| (row.name.as_str(), row.ratio)).chain(random).collect();
        std::fs::write(path, chart::draw(&ratios)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(report)
}
