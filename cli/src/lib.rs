//! The `warpsmith` command: arguments, files, tables and pictures. All GPU logic is in the `warpsmith` library.

mod commands;
mod console;
mod error;
mod files;
mod globals;
mod memory;

use std::process::ExitCode;

use clap::Parser;
use warpsmith::tune::{table, units};

/// GPU kernels in plain Rust: run them on your data, check them and tune them.
///
/// With no command, takes the tour: every kernel family runs, and is checked and timed.
#[derive(Parser)]
#[command(name = "warpsmith", version, after_help = EXIT_CODES)]
struct CommandLine {
    #[command(flatten)]
    globals: globals::Globals,
    #[command(subcommand)]
    command: Option<commands::Command>,
}

const EXIT_CODES: &str = "Exit status: 0 success, 1 a wrong result or a device fault, 2 bad input or usage.";

#[doc(hidden)]
pub fn main() -> ExitCode {
    let CommandLine { globals, command } = CommandLine::parse();
    let outcome = match command {
        Some(command) => command.run(&globals),
        None => commands::tour::run(&globals),
    };
    outcome.map_or_else(error::Error::report, |()| ExitCode::SUCCESS)
}
