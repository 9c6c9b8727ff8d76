//! Why a command stopped, and the exit status that says so.

use std::fmt::{self, Display};
use std::path::Path;
use std::process::ExitCode;

use crate::console;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    /// Bad input or usage: exit 2.
    Input(String),
    /// A wrong result or a device fault: exit 1.
    Failure(String),
    /// The reader of our output has all that it wants, as `head` does: no message, and exit 0.
    ClosedPipe,
    /// A child process has printed the message, and ended with this status.
    Reported(u8),
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub fn failure(message: impl Display) -> Self {
        Self::Failure(message.to_string())
    }

    pub fn reading(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("cannot write {}: {cause}", path.display()))
    }

    /// Prints the message and gives the exit status.
    pub fn report(self) -> ExitCode {
        let status = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::Reported(status) => return ExitCode::from(status),
            Self::Failure(_) => 1,
            Self::Input(_) => 2,
        };
        console::error(&self);
        ExitCode::from(status)
    }
}

impl From<warpsmith::Error> for Error {
    fn from(error: warpsmith::Error) -> Self {
        use warpsmith::Error::{Invalid, NoDevice, Unsupported};
        match error {
            NoDevice(_) | Invalid(_) | Unsupported(_) => Self::input(error),
            warpsmith::Error::Driver(driver) if driver.name == "CUDA_ERROR_OUT_OF_MEMORY" => Self::input(driver),
            _ => Self::failure(error),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(message) | Self::Failure(message) => f.write_str(message),
            Self::ClosedPipe => f.write_str("the output was closed"),
            Self::Reported(status) => write!(f, "a child process ended with status {status}"),
        }
    }
}
