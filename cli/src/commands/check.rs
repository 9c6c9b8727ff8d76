//! `warpsmith check`

use serde::Serialize;
use serde_json::json;
use warpsmith::op::{Checked, Depth, Op, Outcome};
use warpsmith::{Capability, Device, Simulator};

use crate::error::{Error, Result};
use crate::globals::Globals;
use crate::table::Table;
use crate::{console, units};

/// Check every kernel variant against its CPU reference, at awkward sizes
#[derive(clap::Args)]
pub struct Args {
    /// Only this family of ops, such as vector, matrix or reduction
    family: Option<String>,
    /// Only these ops
    #[arg(long, value_name = "OP", value_delimiter = ',')]
    op: Vec<String>,
    /// Try every launch shape on every problem, and the usual large sizes too
    #[arg(long)]
    thorough: bool,
    /// Run only the kernels that this older generation could, such as sm_75 or sm_80
    #[arg(long, value_name = "sm_NN", value_parser = capability)]
    arch: Option<Capability>,
}

fn capability(text: &str) -> Result<Capability, &'static str> {
    let number = text.trim_start_matches("sm_").replace('.', "").parse::<u32>().ok();
    let capability = number.map(|number| Capability { major: number / 10, minor: number % 10 });
    capability.filter(|&capability| capability >= Capability::SM_75).ok_or("give sm_75 or a later one, such as sm_80")
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let ops = chosen_ops(&args)?;
    let device = match args.arch {
        // A simulator of that generation also refuses any newer instruction.
        Some(arch) => globals.open_device_or(Simulator::new().capability(arch))?.limited_to(arch)?,
        None => globals.open_device()?,
    };
    let stream = device.stream()?;
    let depth = if args.thorough { Depth::Thorough } else { Depth::Quick };

    let mut tallies = Vec::new();
    let progress = console::progress(ops.len());
    let finished = progress.wrap_iter(ops.iter()).try_for_each(|op| {
        op.check(&stream, depth, |checked| {
            progress.set_message(format!("{} {}", op.name(), checked.problem));
            Tally::of(op, &checked.config.variant, &mut tallies).add(checked);
        })
    });
    drop(progress);

    let verdict = finished.map_err(Error::from).and_then(|()| verdict(&tallies));
    let printed = if globals.json {
        let (name, arch) = (&device.properties().name, device.capability().to_string());
        let (simulated, passed) = (device.is_simulated(), verdict.is_ok());
        console::print_json(&json!({
            "device": name, "simulated": simulated, "arch": arch, "passed": passed, "variants": tallies,
        }))
    } else {
        console::print(report(&device, &tallies))
    };
    verdict.and(printed)
}

fn chosen_ops(args: &Args) -> Result<Vec<Op>> {
    let mut ops = warpsmith::built_in();
    if let Some(family) = &args.family {
        if !ops.iter().any(|op| op.family() == family) {
            let hint = if ops.iter().any(|op| op.name() == family) { "; for one op, use --op" } else { "" };
            let families = list(ops.iter().map(Op::family));
            return Err(Error::input(format!("there is no family `{family}`; the families are {families}{hint}")));
        }
        ops.retain(|op| op.family() == family);
    }
    if let Some(unknown) = args.op.iter().find(|&name| ops.iter().all(|op| op.name() != name)) {
        let names = list(ops.iter().map(Op::name));
        return Err(Error::input(format!("there is no op `{unknown}` to check; choose from {names}")));
    }
    ops.retain(|op| args.op.is_empty() || args.op.iter().any(|name| name == op.name()));
    Ok(ops)
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names.dedup();
    names.join(", ")
}

/// The runs of one variant of one op.
#[derive(Default, Serialize)]
struct Tally {
    family: &'static str,
    op: &'static str,
    variant: String,
    passed: usize,
    max_error: f64,
    skipped: usize,
    /// Why the first skipped run was.
    skip_reason: Option<String>,
    wrong: Vec<String>,
}

impl Tally {
    fn of<'a>(op: &Op, variant: &str, tallies: &'a mut Vec<Self>) -> &'a mut Self {
        let known = tallies.iter().position(|tally| tally.op == op.name() && tally.variant == variant);
        let index = known.unwrap_or_else(|| {
            tallies.push(Self { family: op.family(), op: op.name(), variant: variant.into(), ..Self::default() });
            tallies.len() - 1
        });
        &mut tallies[index]
    }

    fn add(&mut self, Checked { problem, config, outcome, .. }: Checked) {
        match outcome {
            Outcome::Passed(error) => (self.passed, self.max_error) = (self.passed + 1, self.max_error.max(error)),
            Outcome::Skipped(reason) => {
                self.skipped += 1;
                self.skip_reason.get_or_insert(reason);
            }
            Outcome::Wrong(mismatch) => self.wrong.push(format!("{} on {problem} ({config}): {mismatch}", self.op)),
            other => self.wrong.push(format!("{} on {problem} ({config}): {other:?}", self.op)),
        }
    }

    fn result(&self) -> &'static str {
        match (self.wrong.len(), self.passed) {
            (1.., _) => "WRONG",
            (0, 0) => "skipped",
            (0, 1..) => "ok",
        }
    }
}

fn verdict(tallies: &[Tally]) -> Result<()> {
    const SHOWN: usize = 10;
    let wrong: Vec<&str> = tallies.iter().flat_map(|tally| &tally.wrong).map(String::as_str).collect();
    if !wrong.is_empty() {
        let first = wrong[..wrong.len().min(SHOWN)].join("\n  ");
        return Err(Error::failure(format!("{} runs gave a wrong result, among them:\n  {first}", wrong.len())));
    }
    if tallies.iter().all(|tally| tally.passed == 0) {
        return Err(Error::input("every run was skipped, so nothing was checked"));
    }
    Ok(())
}

fn report(device: &Device, tallies: &[Tally]) -> String {
    let headings = ["family", "op", "variant", ">passed", ">wrong", ">skipped", ">largest error", "result"];
    let mut table = Table::new(&headings);
    let mut skips = String::new();
    for tally @ Tally { family, op, variant, passed, skipped, .. } in tallies {
        let error = if *passed > 0 { units::error(tally.max_error) } else { "-".into() };
        let (wrong, result) = (tally.wrong.len(), tally.result());
        table.row([family as &dyn std::fmt::Display, op, variant, passed, &wrong, skipped, &error, &result]);
        if let Some(reason) = &tally.skip_reason {
            skips += &format!("\n{op} ({variant}) skipped {skipped}, the first because {reason}");
        }
    }
    let total = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let (passed, wrong, skipped) = (total(|t| t.passed), total(|t| t.wrong.len()), total(|t| t.skipped));
    let (name, arch) = (&device.properties().name, device.capability());
    format!("{table}\n{skips}\n{passed} runs passed, {wrong} wrong and {skipped} skipped, on {name} as {arch}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_run_fails_the_check_and_is_named() {
        let right = Tally { passed: 9, ..Tally::default() };
        let wrong = Tally { passed: 8, wrong: vec!["add on f32 33".into()], ..Tally::default() };
        assert_eq!([right.result(), wrong.result()], ["ok", "WRONG"]);
        assert!(matches!(verdict(&[right, wrong]), Err(Error::Failure(message)) if message.contains("add on f32 33")));
    }

    #[test]
    fn a_check_that_ran_nothing_does_not_pass() {
        let skipped = Tally { skipped: 3, ..Tally::default() };
        assert_eq!(skipped.result(), "skipped");
        assert!(verdict(&[skipped]).is_err());
    }
}
