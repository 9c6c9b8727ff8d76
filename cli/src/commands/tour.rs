//! The tour: what `warpsmith` does with no command.

use crate::error::{Error, Result};
use crate::globals::Globals;

pub fn run(_globals: &Globals) -> Result<()> {
    Err(Error::input("this build has no kernels to tour; see `warpsmith --help`"))
}
