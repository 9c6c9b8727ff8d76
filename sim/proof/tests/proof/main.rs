//! The simulator against references on the CPU, and against a GPU's recorded answers.

mod mutations;
mod outputs;
mod references;
mod verdicts;

use std::sync::Arc;

use warpsmith_sim::{ParseError, Program};
use warpsmith_sim_proof::Case;

/// Gives `check` each case with its parsed module, and fails with a list of all that it objects to.
fn check_all(
    cases: &[Case],
    parse: fn(&str) -> Result<Program, ParseError>,
    check: impl Fn(&Case, &Program) -> Option<String>,
) {
    let mut objections = Vec::new();
    for module in cases.chunk_by(|a, b| Arc::ptr_eq(&a.ptx, &b.ptx)) {
        let program = parse(&module[0].ptx).unwrap_or_else(|error| panic!("{}: {error}", module[0].name));
        objections.extend(module.iter().filter_map(|case| Some(format!("{}: {}", case.name, check(case, &program)?))));
    }
    assert!(
        !cases.is_empty() && objections.is_empty(),
        "{} of {} differ:\n{}",
        objections.len(),
        cases.len(),
        objections.join("\n")
    );
}
