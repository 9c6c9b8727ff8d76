//! The classic CUDA experiments, on real kernels.
//!
//! A lesson counts what its kernels do on a simulated device and, given a GPU, times them there too.
//!
//! ```
//! use warpsmith::lesson::{LESSONS, Part};
//!
//! let stream = warpsmith::Device::simulated()?.stream()?;
//! let divergence = LESSONS.iter().find(|lesson| lesson.name() == "divergence").unwrap();
//! divergence.run(&stream, |part| assert!(!matches!(part, Part::Wrong(_))))?;
//! # Ok::<(), warpsmith::Error>(())
//! ```

mod coalescing;
mod divergence;
mod first_kernel;
mod indexing;
mod intensity;
mod lab;
mod layouts;
mod memory;
mod reference;
mod scheduling;
mod three_ways;
mod transfers;
mod trial;

use crate::{Result, Stream};
use lab::Lab;

/// Every lesson, in the order to take them.
pub static LESSONS: &[Lesson] = &[
    Lesson::new("first-kernel", "What does it take to run a kernel, and to time it?", first_kernel::teach),
    Lesson::new("indexing", "Which element does each thread get?", indexing::teach),
    Lesson::new("layouts", "How should threads be laid over a matrix?", layouts::teach),
    Lesson::new("divergence", "What does a branch cost?", divergence::teach),
    Lesson::new("coalescing", "What does the pattern of a warp's addresses cost?", coalescing::teach),
    Lesson::new("memory", "Which kind of memory should hold a small table?", memory::teach),
    Lesson::new("intensity", "Is a kernel limited by memory or by arithmetic?", intensity::teach),
    Lesson::new("scheduling", "Where and when does each block run?", scheduling::teach),
    Lesson::new("transfers", "How does data best reach the GPU?", transfers::teach),
    Lesson::new("three-ways", "A library call, a map! or a kernel by hand?", three_ways::teach),
];

/// An experiment, and what it shows.
#[derive(Debug)]
pub struct Lesson {
    name: &'static str,
    question: &'static str,
    teach: fn(&mut Lab<'_>) -> Result<()>,
}

impl Lesson {
    const fn new(name: &'static str, question: &'static str, teach: fn(&mut Lab<'_>) -> Result<()>) -> Self {
        Self { name, question, teach }
    }

    /// Its name, such as `coalescing`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it answers.
    pub fn question(&self) -> &'static str {
        self.question
    }

    /// Runs it, and gives `report` each part in turn. Some lessons' kernels print, to stdout, between the parts.
    pub fn run(&self, stream: &Stream, mut report: impl FnMut(Part)) -> Result<()> {
        (self.teach)(&mut Lab::new(stream, &mut report))
    }
}

/// A piece of a lesson's report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Part {
    /// A paragraph.
    Text(String),
    /// Rows, each with the same headings over its figures.
    Table(Vec<Vec<(&'static str, Figure)>>),
    /// A kernel's output differed from its reference in this way.
    Wrong(String),
}

/// A cell of a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Figure {
    /// A name or a shape.
    Label(String),
    /// A count or a ratio.
    Number(f64),
    /// A part of a whole, from 0 to 1.
    Share(f64),
    /// A time, which a simulated device never reports.
    Seconds(f64),
    /// So many each second of this unit, such as `B` or `FLOP`.
    Rate(f64, &'static str),
}

impl Figure {
    fn label(text: impl ToString) -> Self {
        Self::Label(text.to_string())
    }
}

type Row = Vec<(&'static str, Figure)>;
