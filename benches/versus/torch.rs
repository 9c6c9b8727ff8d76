//! PyTorch as a peer, in a child process. `peers/pytorch.py` gives the protocol.

use crate::bench::Unavailable;
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use warpsmith::op::Scalar;

pub struct Torch {
    requests: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Torch {
    /// The child ends when this is dropped.
    pub fn start() -> Result<Self> {
        let missing = || Unavailable("its peer needs `python3`, with a PyTorch that can use the GPU".into());
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("peers/pytorch.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (requests, answers) = python.spawn().ok().and_then(|it| it.stdin.zip(it.stdout)).ok_or_else(missing)?;
        let mut torch = Self { requests, answers: BufReader::new(answers).lines() };
        torch.answers.next().ok_or_else(missing)??;
        Ok(torch)
    }

    /// Gives the next function an input.
    pub fn send<T: Scalar>(&mut self, values: &[T], shape: &[usize]) -> Result<()> {
        writeln!(self.requests, "{}", serde_json::json!(["input", T::DTYPE.to_string(), shape]))?;
        Ok(self.requests.write_all(bytemuck::cast_slice(values))?)
    }

    /// Compiles a function for the inputs that were sent.
    pub fn compile(&mut self, function: &str) -> Result<()> {
        Ok(writeln!(self.requests, "{}", serde_json::json!(["compile", function]))?)
    }

    /// Records so many `runs` of one of PyTorch's own ops, on the inputs that were sent.
    pub fn record(&mut self, op: &str, runs: u32) -> Result<()> {
        Ok(writeln!(self.requests, "{}", serde_json::json!(["record", op, runs]))?)
    }

    /// Rounds the last input to `e4m3`.
    pub fn narrow(&mut self) -> Result<()> {
        Ok(writeln!(self.requests, r#"["narrow"]"#)?)
    }

    /// Every `step`th element of the recorded op's result.
    pub fn sample(&mut self, step: usize) -> Result<Vec<f64>> {
        writeln!(self.requests, "{}", serde_json::json!(["sample", step]))?;
        Ok(serde_json::from_str(&self.answers.next().context("PyTorch has stopped")??)?)
    }

    /// The time of one run.
    pub fn seconds(&mut self) -> Result<f64> {
        writeln!(self.requests, r#"["time"]"#)?;
        Ok(self.answers.next().context("PyTorch has stopped")??.parse()?)
    }
}
