//! One module for each command. Each has an `Args`, whose doc comment is its help, and a `run(args, &globals)`.

mod check;
mod devices;
mod doctor;
mod init;
mod launch;
mod lesson;
mod new;
mod run;
pub mod tour;
mod tune;

use crate::error::Result;
use crate::globals::Globals;

macro_rules! commands {
    ($($command:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($command($module::Args),)*
        }

        impl Command {
            pub fn run(self, globals: &Globals) -> Result<()> {
                match self {
                    $(Self::$command(args) => $module::run(args, globals),)*
                }
            }
        }
    };
}

commands! {
    Run => run,
    Launch => launch,
    Check => check,
    Tune => tune,
    Devices => devices,
    Doctor => doctor,
    New => new,
    Init => init,
    Lesson => lesson,
}
