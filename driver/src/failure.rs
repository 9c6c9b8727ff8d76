//! What is known about a thread's last failed call, beyond the code that cust can carry.

use std::cell::Cell;
use std::fmt;

use crate::code::Code;
use crate::libcuda;

/// A driver call that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The entry point, such as `cuMemAlloc_v2`.
    pub call: &'static str,
    /// The driver's own code, even where cust was handed `CUDA_ERROR_UNKNOWN` in its place.
    pub code: u32,
    /// The code's name, such as `CUDA_ERROR_OUT_OF_MEMORY`.
    pub name: String,
    /// What the code means.
    pub description: String,
    /// The simulator's fault report, parse error or reason for refusing; or why libcuda could not be used.
    pub detail: Option<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with {} ({}): ", self.call, self.name, self.code)?;
        f.write_str(self.detail.as_ref().unwrap_or(&self.description))
    }
}

impl std::error::Error for Failure {}

/// Why a call did not succeed.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) code: Code,
    pub(crate) detail: Option<String>,
}

pub(crate) type Outcome<T = ()> = Result<T, Refusal>;

impl Code {
    pub(crate) fn because(self, detail: impl Into<String>) -> Refusal {
        Refusal { code: self, detail: Some(detail.into()) }
    }

    #[inline]
    pub(crate) fn outcome(self) -> Outcome {
        if self == Self::SUCCESS { Ok(()) } else { Err(self.into()) }
    }
}

impl From<Code> for Refusal {
    fn from(code: Code) -> Self {
        Self { code, detail: None }
    }
}

impl Refusal {
    pub(crate) fn of(self, call: &'static str) -> Failure {
        let (name, description) = libcuda::describe(self.code).unwrap_or((c"unrecognised code", c"unknown error"));
        Failure {
            call,
            code: self.code.0,
            name: name.to_string_lossy().into_owned(),
            description: description.to_string_lossy().into_owned(),
            detail: self.detail,
        }
    }
}

thread_local! {
    static LAST: Cell<Option<(&'static str, Refusal)>> = const { Cell::new(None) };
}

/// Takes this thread's last failed call. A query that answers "not ready" has not failed.
pub fn take_failure() -> Option<Failure> {
    LAST.try_with(Cell::take).ok().flatten().map(|(call, refusal)| refusal.of(call))
}

/// Ends an entry point: keeps a failure for [`take_failure`], and gives the result that cust may see.
#[inline]
pub(crate) fn conclude(call: &'static str, outcome: Outcome) -> cust_raw::CUresult {
    outcome.map_or_else(|refusal| record(call, refusal), |()| Code::SUCCESS).for_cust()
}

#[cold]
fn record(call: &'static str, refusal: Refusal) -> Code {
    let code = refusal.code;
    if code != Code::NOT_READY {
        // Resources are also dropped while a thread exits, when `LAST` may be gone and nobody is left to ask.
        let _ = LAST.try_with(|last| last.set(Some((call, refusal))));
    }
    code
}
