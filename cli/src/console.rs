//! Results go to stdout; notes and progress go to stderr. Unlike `println!`, nothing here panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::{Error, Result};
pub use crate::table::printable;

/// Prints a result and a newline on stdout.
pub fn print(result: impl Display) -> Result<()> {
    write(|out| writeln!(out, "{result}"))
}

/// Prints `value` as one JSON document on stdout.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    write(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Lends `content` a buffered stdout.
pub fn write(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    content(&mut out).and_then(|()| out.flush()).map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::input(format!("cannot write to standard output: {cause}")),
    })
}

pub fn note(message: impl Display) {
    tell("note", &message);
}

pub fn warn(message: impl Display) {
    tell("warning", &message);
}

pub fn error(message: impl Display) {
    tell("error", &message);
}

fn tell(label: &str, message: &dyn Display) {
    // With stderr gone, there is nowhere left to report that.
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}

/// A bar of `steps` steps on stderr. It is drawn only on a terminal, and vanishes when dropped.
pub fn progress(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is well formed");
    ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
