//! Running workers until one gets through the sweep, each skipping the shapes that ended the ones before.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use warpsmith::Config;
use warpsmith::tune::{Progress, Report, Stage, Status};

use super::worker::{MARK, Message, Orders, runs_a_candidate};
use crate::console;
use crate::error::{Error, Result};

/// A shape that ended a worker.
struct Culprit {
    config: Config,
    status: Status,
    reason: Option<String>,
}

enum Ending {
    Finished(Box<Report>),
    Lost(Culprit),
}

pub fn sweep(worker: impl Fn() -> Command, budget: Option<Duration>) -> Result<Report> {
    let (start, mut culprits) = (Instant::now(), Vec::<Culprit>::new());
    let mut report = loop {
        let skip = culprits.iter().map(|culprit| culprit.config.clone()).collect();
        let orders = Orders { skip, budget: budget.map(|budget| budget.saturating_sub(start.elapsed())) };
        match Worker::start(worker(), &orders)?.follow()? {
            Ending::Finished(report) => break *report,
            Ending::Lost(culprit) => {
                console::note(format!("`{}` {}; the sweep goes on in a new process", culprit.config, culprit.status));
                culprits.push(culprit);
            }
        }
    };
    for Culprit { config, status, reason } in culprits {
        if let Some(candidate) = report.candidates.iter_mut().find(|candidate| candidate.config == config) {
            (candidate.status, candidate.reason) = (status, reason);
        }
    }
    report.candidates.sort_by_key(|candidate| candidate.status);
    report.seconds = start.elapsed().as_secs_f64();
    Ok(report)
}

struct Worker {
    process: Child,
    messages: Receiver<Message>,
}

impl Worker {
    fn start(mut command: Command, orders: &Orders) -> Result<Self> {
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = process.map_err(|cause| Error::failure(format!("cannot start a worker: {cause}")))?;
        let (stdin, stdout) = process.stdin.as_mut().zip(process.stdout.take()).expect("both are piped");
        // This fails only if the worker has already ended, which `follow` then reports.
        let _ = writeln!(stdin, "{}", serde_json::json!(orders));
        Ok(Self { process, messages: listen(stdout) })
    }

    fn follow(mut self) -> Result<Ending> {
        let (mut bar, mut suspect, mut silence) = (None, None, None);
        let (status, reason) = loop {
            match self.messages.recv_timeout(silence.unwrap_or(Duration::MAX)) {
                Ok(Message::Step(step, limit)) => {
                    show(bar.get_or_insert_with(|| console::progress(0)), &step);
                    (suspect, silence) = (step.config.filter(|_| runs_a_candidate(step.stage)), limit);
                }
                Ok(Message::Done(report)) => {
                    let Some(culprit) = report.culprit().cloned() else { return Ok(Ending::Finished(report)) };
                    suspect = Some(culprit.config);
                    break (culprit.status, culprit.reason);
                }
                Err(RecvTimeoutError::Timeout) => {
                    break (Status::TimedOut, silence.map(|limit| format!("it had not returned after {limit:?}")));
                }
                Err(RecvTimeoutError::Disconnected) => break (Status::Faulted, Some(self.cause_of_death()?)),
            }
        };
        match suspect {
            Some(config) => Ok(Ending::Lost(Culprit { config, status, reason })),
            None => Err(Error::failure(format!("the sweep failed: {}", reason.unwrap_or_default()))),
        }
    }

    /// A worker that ended with one of our own exit statuses has said why, and the command ends with the same.
    fn cause_of_death(&mut self) -> Result<String> {
        let status = self.process.wait().map_err(Error::failure)?;
        match status.code() {
            Some(code @ (1 | 2)) => Err(Error::Reported(code as u8)),
            _ => Ok(format!("the worker died ({status})")),
        }
    }
}

impl Drop for Worker {
    /// Its work is over either way, and only a kill ends a kernel that hangs.
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Passes on the worker's messages. Whatever else it prints is a kernel's, and goes to stderr.
fn listen(stdout: ChildStdout) -> Receiver<Message> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(stdout).split(b'\n').map_while(io::Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let (printed, message) = line.split_once(MARK).unwrap_or((&line, ""));
            if !printed.is_empty() {
                let _ = writeln!(io::stderr(), "{}", console::printable(printed));
            }
            if serde_json::from_str(message).is_ok_and(|message| sender.send(message).is_err()) {
                return;
            }
        }
    });
    receiver
}

fn show(bar: &ProgressBar, step: &Progress) {
    let doing = match step.stage {
        Stage::Running | Stage::Checking => "checking",
        Stage::Timing => "timing",
        Stage::Counting => "counting",
        _ => "preparing",
    };
    bar.update(|state| {
        state.set_len(step.total.max(1) as u64);
        state.set_pos(step.done as u64);
    });
    bar.set_message(step.config.as_ref().map_or(doing.to_owned(), |config| format!("{doing} {config}")));
}
