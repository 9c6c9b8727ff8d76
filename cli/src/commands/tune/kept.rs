//! Keeping, listing and forgetting winners.

use serde_json::json;
use warpsmith::tune::{Cache, Report, Winner};

use crate::error::{Error, Result};
use crate::globals::Globals;
use crate::table::Table;
use crate::{console, units};

/// Keeps the report's winner if it should be, and gives the notes to print after the result. Nothing here is fatal.
pub fn keep(report: &Report, globals: &Globals) -> Vec<String> {
    let Some(cache) = globals.cache().filter(|_| report.winner().is_some()) else { return Vec::new() };
    match report.to_keep().map(|winner| cache.keep(winner)) {
        None => vec!["the winner is not kept, since it was not timed against the op's default".into()],
        Some(Err(error)) => vec![format!("the winner is not kept: {error}")],
        Some(Ok(contents)) => {
            contents.note.into_iter().chain([format!("the winner is kept in {}", cache.path().display())]).collect()
        }
    }
}

pub fn list(globals: &Globals) -> Result<()> {
    let cache = users_cache()?;
    let contents = cache.read();
    contents.note.iter().for_each(console::note);
    if globals.json {
        return console::print_json(&json!({ "path": cache.path().to_string_lossy(), "winners": contents.winners }));
    }
    if contents.winners.is_empty() {
        return console::print(format!("No winner is kept in {}.", cache.path().display()));
    }
    let mut table = Table::new(&["op", "type", ">size", "winner", ">time", "device", "driver"]);
    for Winner { device, op, dtype, size, config, seconds, .. } in &contents.winners {
        let time = units::time(*seconds);
        table.row([op as &dyn std::fmt::Display, dtype, size, config, &time, &device.name, &device.driver]);
    }
    console::print(format!("{table}\n\nThey are kept in {}.", cache.path().display()))
}

pub fn clear(globals: &Globals) -> Result<()> {
    let cache = users_cache()?;
    cache.clear().map_err(Error::input)?;
    if globals.json {
        return console::print_json(&json!({ "path": cache.path().to_string_lossy(), "winners": [] }));
    }
    console::print(format!("No winner is kept in {} now.", cache.path().display()))
}

fn users_cache() -> Result<Cache> {
    Cache::for_user().ok_or_else(|| Error::input("there is no cache folder; set HOME or XDG_CACHE_HOME"))
}
