//! The process that sweeps. A fault or a hang costs a process its GPU, so this is never the command's own.
//!
//! It reads one line of [`Orders`] on stdin, and writes a line for each [`Message`] on stdout.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use warpsmith::tune::{Progress, Report, Stage, Tuner};
use warpsmith::{Config, Device};

use crate::console;
use crate::error::{Error, Result};

/// Goes before each message, since kernels may print to stdout too.
pub const MARK: &str = "\u{1e}warpsmith ";
/// What loading a candidate's kernels may add to its first run.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub skip: Vec<Config>,
    pub budget: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// A step, and how long a silence after it means that it hangs in a way that the tuner cannot notice.
    Step(Progress, Option<Duration>),
    Done(Box<Report>),
}

/// Sweeps as ordered. An error is reported by this process, as any command's is.
pub fn serve(tuner: Tuner<'_>, device: &Device, timeout: Option<Duration>) -> Result<()> {
    let orders = io::stdin().lines().next().and_then(|line| serde_json::from_str(&line.ok()?).ok());
    let Orders { skip, budget } = orders.ok_or_else(|| Error::input("--worker is for `warpsmith tune`'s own use"))?;
    std::thread::spawn(leave_with_the_supervisor);

    let tuner = tuner.skip(skip).budget(budget.unwrap_or(Duration::MAX)).timeout(timeout.unwrap_or(Duration::MAX));
    let report = tuner.run_with_progress(device, |step| {
        // A warm sample is two runs.
        let silence =
            timeout.filter(|_| runs_a_candidate(step.stage)).map(|limit| limit.saturating_mul(2).saturating_add(GRACE));
        // If the supervisor has gone, the other thread ends the process.
        let _ = send(&Message::Step(step, silence));
    })?;
    send(&Message::Done(Box::new(report)))
}

/// Whether a death or a silence in this stage is the candidate's doing.
pub fn runs_a_candidate(stage: Stage) -> bool {
    matches!(stage, Stage::Running | Stage::Timing)
}

fn send(message: &Message) -> Result<()> {
    console::print(format!("{MARK}{}", serde_json::to_string(message).map_err(Error::failure)?))
}

/// The supervisor holds stdin open for as long as it lives, so not even `kill -9` leaves a worker on the GPU.
fn leave_with_the_supervisor() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs no handler that would wait for a hung kernel.
    unsafe { libc::_exit(1) }
}
