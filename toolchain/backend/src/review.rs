//! Warnings about PTX that works but will be slow, or that the driver will refuse.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use crate::{Error, Module, Result};

/// libdevice's sine and cosine have a small array for huge arguments, which costs nothing for others.
const HARMLESS_STACK_BYTES: u64 = 48;

/// What shows in the PTX itself.
pub fn of_text(module: &Module) -> Option<String> {
    let prints = module.ptx.contains("vprintf") && !module.allows_local_memory();
    prints.then(|| format!("it prints, which can slow it tenfold even if the line never runs. {HOW_TO_ALLOW}"))
}

const HOW_TO_ALLOW: &str = "If that is intended, write #[kernel(local_memory)]";

/// What ptxas says of the module, with `--verbose`.
pub fn assemble(ptxas: &Path, module: &Module) -> Result<String> {
    let run = || {
        let mut child = Command::new(ptxas)
            .args(["--verbose", "--gpu-name", module.target(), "--output-file", "/dev/null", "/dev/stdin"])
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // If ptxas stops reading, its complaint says why.
        let _ = child.stdin.take().map(|mut input| input.write_all(module.ptx.as_bytes()));
        child.wait_with_output()
    };
    Ok(String::from_utf8_lossy(&run().map_err(Error::io("run", ptxas))?.stderr).into_owned())
}

/// The first thing in ptxas's report that the author should know.
pub fn of_report(report: &str, allows_local_memory: bool) -> Option<String> {
    let message = |line: &str| line.split_once(" : ").map_or(line, |(_, message)| message).trim().to_owned();
    if let Some(line) = report.lines().find(|line| line.contains("error ") || line.contains("fatal ")) {
        return Some(format!("ptxas refuses it, so the driver may too: {}", message(line)));
    }
    if let Some(line) = report.lines().find(|line| line.contains("(C75")) {
        return Some(format!("ptxas says: {}", message(line)));
    }
    let bytes = |what| {
        let counts = report.split([',', '\n']).filter_map(|part| part.trim().strip_suffix(what)?.parse::<u64>().ok());
        counts.max().unwrap_or(0)
    };
    let problem = match (bytes(" bytes spill stores"), bytes(" bytes stack frame")) {
        _ if allows_local_memory => return None,
        (0, ..=HARMLESS_STACK_BYTES) => return None,
        (0, stack) => format!("{stack} bytes are in slow local memory: look for an array with an index that varies"),
        (spilled, _) => format!("{spilled} bytes of registers spill to slow local memory: keep fewer values at once"),
    };
    Some(format!("{problem}. {HOW_TO_ALLOW}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(stack: u32, spill: u32) -> String {
        let sizes = format!("{stack} bytes stack frame, {spill} bytes spill stores, {spill} bytes spill loads");
        format!("ptxas info    : Function properties for k\n    {sizes}\nptxas info    : Used 24 registers\n")
    }

    #[test]
    fn local_memory_is_reported_unless_it_is_small_or_allowed() {
        assert!(of_report(&frame(256, 0), false).unwrap().starts_with("256 bytes are in slow local memory"));
        assert!(of_report(&frame(16, 12), false).unwrap().starts_with("12 bytes of registers spill"));
        assert_eq!(of_report(&frame(32, 0), false), None);
        assert_eq!(of_report(&frame(256, 12), true), None);
    }

    #[test]
    fn refusals_and_serialised_wgmma_are_always_reported() {
        let refusal = "ptxas /dev/stdin, line 9; error   : Unknown modifier '.gl'\n";
        assert!(of_report(refusal, true).unwrap().ends_with("Unknown modifier '.gl'"));
        let note = "ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized\n";
        assert!(of_report(note, true).unwrap().contains("(C7510)"));
    }
}
