//! Records a Hopper GPU's answers. `ncu` and `compute-sanitizer` must be on the path.
//!
//! `record FOLDER [SUITE...]` writes `FOLDER/SUITE.tsv`. Pass `answers` to replace the ones that the tests read.
//! If `FOLDER/raw` exists, each whole output and each tool's report goes there too, to show which values differ.

mod gpu;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use gpu::{Gpu, Result};
use warpsmith_sim_proof::{Case, faults, instructions, programs, tensor, textures, traffic};

const SUITES: [&str; 7] = ["instructions", "programs", "tensor", "textures", "printed", "traffic", "faults"];

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--run", prefix] => run_matching(prefix),
        [folder] => SUITES.iter().try_for_each(|suite| record(folder.as_ref(), suite)),
        [folder, suites @ ..] => suites.iter().try_for_each(|suite| record(folder.as_ref(), suite)),
        [] => Err(format!("usage: record FOLDER [SUITE...], where the suites are {SUITES:?}").into()),
    }
}

fn record(folder: &Path, suite: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    let raw = Raw(Some(folder.join("raw")).filter(|raw| raw.is_dir()));
    let lines = match suite {
        "instructions" => outputs(&instructions::cases(), suite, &raw)?,
        "programs" => outputs(&programs::cases(), suite, &raw)?,
        "textures" => outputs(&textures::cases(), suite, &raw)?,
        "tensor" => outputs(&tensor::cases(), suite, &raw)?,
        "printed" => vec![format!("printing\t{:?}\n", run_child(&[], "control/printing")?)],
        "traffic" => counters(&raw)?,
        "faults" => verdicts(&raw)?,
        _ => return Err(format!("`{suite}` is not one of {SUITES:?}").into()),
    };
    eprintln!("{suite}: {} answers", lines.len());
    Ok(fs::write(folder.join(format!("{suite}.tsv")), lines.concat())?)
}

/// Where whole outputs are kept, if anywhere.
struct Raw(Option<PathBuf>);

impl Raw {
    fn keep(&self, name: &str, bytes: &[u8]) -> Result<()> {
        Ok(self.0.iter().try_for_each(|folder| fs::write(folder.join(name), bytes))?)
    }
}

fn outputs(cases: &[Case], suite: &str, raw: &Raw) -> Result<Vec<String>> {
    let (mut gpu, mut lines, mut all) = (Gpu::open()?, Vec::new(), Vec::new());
    for case in cases {
        let output = match gpu.run(case) {
            Ok(output) => output,
            Err(error) => return raw.keep(suite, &all).and(Err(format!("{}: {error}", case.name).into())),
        };
        lines.push(format!("{}\t{}\n", case.name, case.comparison.answer(&output)));
        all.extend(output);
    }
    raw.keep(suite, &all).map(|()| lines)
}

/// What a child process does: runs the traffic cases, or the one case with this name.
fn run_matching(name: &str) -> Result<()> {
    let others = || faults::cases().into_iter().map(|(_, case)| case).chain(programs::cases());
    let cases = if name == "traffic" {
        traffic::cases()
    } else {
        others().find(|case| case.name == name).into_iter().collect()
    };
    let mut gpu = Gpu::open()?;
    cases.iter().try_for_each(|case| gpu.run(case).map(drop))
}

/// Runs this program again under a tool, and returns what the two printed.
fn run_child(tool: &[&str], name: &str) -> Result<String> {
    let this = env::current_exe()?;
    let mut words = tool.iter().map(Path::new).chain([this.as_path()]);
    let program = words.next().unwrap_or(&this);
    let output = Command::new(program).args(words).args(["--run", name]).output();
    let output = output.map_err(|error| format!("cannot start {}: {error}", program.display()))?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn counters(raw: &Raw) -> Result<Vec<String>> {
    let metrics = traffic::METRICS.join(",");
    let options = "ncu --clock-control none --cache-control none --replay-mode application --csv --page raw --metrics";
    let report = run_child(&Vec::from_iter(options.split(' ').chain([&*metrics])), "traffic")?;
    raw.keep("traffic", report.as_bytes())?;
    let table: Vec<_> = report.lines().filter(|line| line.starts_with('"')).collect();
    let table = table.join("\n");
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let headers = reader.headers()?.clone();
    let columns = traffic::METRICS.map(|metric| headers.iter().position(|header| header == metric));
    // The first row under the headings holds the units.
    let (rows, cases) = (reader.records().skip(1).collect::<csv::Result<Vec<_>>>()?, traffic::cases());
    if rows.len() != cases.len() || columns.contains(&None) {
        return Err(format!("ncu did not count every launch:\n{report}").into());
    }
    let counts =
        |row: &csv::StringRecord| columns.iter().flatten().map(|&column| &row[column]).collect::<Vec<_>>().join(" ");
    Ok(cases.iter().zip(&rows).map(|(case, row)| format!("{}\t{}\n", case.name, counts(row))).collect())
}

fn verdict(report: &str) -> Option<&'static str> {
    let phrases = [
        ("is misaligned", "misaligned"),
        ("is out of bounds", "out-of-bounds"),
        ("Race reported", "race"),
        ("Uninitialized __global__", "uninitialized"),
        ("Barrier error", "barrier"),
        ("Assertion", "assertion"),
        ("SUMMARY: 0 ", faults::CLEAN),
    ];
    phrases.into_iter().find(|(phrase, _)| report.contains(phrase)).map(|(_, verdict)| verdict)
}

/// A fault ends a process's use of the GPU, so each kernel gets its own.
fn verdicts(raw: &Raw) -> Result<Vec<String>> {
    const AT_ONCE: usize = 12;
    let judge = |(tool, case): &(&str, Case)| -> Result<String> {
        let report = run_child(&["compute-sanitizer", "--print-limit", "2", "--tool", tool], &case.name)?;
        raw.keep(&case.name, report.as_bytes())?;
        Ok(format!("{}\t{}\n", case.name, verdict(&report).unwrap_or("unrecognized")))
    };
    let mut lines = Vec::new();
    for batch in faults::cases().chunks(AT_ONCE) {
        thread::scope(|scope| -> Result<()> {
            let children: Vec<_> =
                batch.iter().map(|case| scope.spawn(|| judge(case).map_err(|error| error.to_string()))).collect();
            for child in children {
                lines.push(child.join().map_err(|_| "a thread panicked")??);
            }
            Ok(())
        })?;
    }
    Ok(lines)
}
