//! `warpsmith lesson`

mod capture;
mod page;

use clap::builder::PossibleValuesParser;
use serde_json::json;
use warpsmith::lesson::{LESSONS, Lesson, Part};

use crate::console;
use crate::error::{Error, Result};
use crate::globals::Globals;
use crate::table::Table;
use capture::Capture;
use page::Section;

/// Run a classic CUDA experiment, and see what it shows
#[derive(clap::Args)]
pub struct Args {
    /// The lesson; without one, they are listed
    #[arg(value_parser = PossibleValuesParser::new(LESSONS.iter().map(Lesson::name)))]
    name: Option<String>,
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    match LESSONS.iter().find(|lesson| Some(lesson.name()) == args.name.as_deref()) {
        Some(lesson) => teach(lesson, globals),
        None => list(globals),
    }
}

fn list(globals: &Globals) -> Result<()> {
    if globals.json {
        let entry = |lesson: &Lesson| json!({"name": lesson.name(), "question": lesson.question()});
        return console::print_json(&LESSONS.iter().map(entry).collect::<Vec<_>>());
    }
    let mut table = Table::new(&["lesson", "answers"]);
    LESSONS.iter().for_each(|lesson| table.row([lesson.name(), lesson.question()]));
    console::print(format!("{table}\n\nRun one with `warpsmith lesson NAME`."))
}

fn teach(lesson: &Lesson, globals: &Globals) -> Result<()> {
    let device = globals.open_device()?;
    let (mut sections, mut wrong) = (Vec::new(), Vec::new());
    let mut capture =
        Capture::start().map_err(|cause| Error::failure(format!("cannot collect the kernels' output: {cause}")))?;
    lesson.run(&device.stream()?, |part| {
        sections.extend(capture.take().map(Section::Printed));
        match part {
            Part::Text(text) => sections.push(Section::Text(text)),
            Part::Table(rows) => sections.push(Section::Table(rows)),
            Part::Wrong(mismatch) => wrong.push(mismatch),
            other => sections.push(Section::Text(format!("{other:?}"))),
        }
    })?;
    drop(capture);

    let (name, simulated) = (&device.properties().name, device.is_simulated());
    let printed = if globals.json {
        let sections: Vec<_> = sections.iter().map(Section::to_json).collect();
        console::print_json(&json!({
            "lesson": lesson.name(), "device": name, "simulated": simulated, "passed": wrong.is_empty(), "sections": sections,
        }))
    } else {
        let sections: Vec<_> = sections.iter().map(Section::to_text).collect();
        let source = if simulated {
            "These are the simulator's counts. On a GPU the lesson shows times as well.".into()
        } else {
            format!("Times are from {name}. Counts of lanes and accesses are the simulator's, at a smaller size.")
        };
        console::print(format!("{}: {}\n\n{}\n\n{source}", lesson.name(), lesson.question(), sections.join("\n\n")))
    };
    if wrong.is_empty() {
        printed
    } else {
        Err(Error::failure(format!("a kernel's result is wrong: {}", wrong.join("; "))))
    }
}
