//! The GPU architecture and PTX version of a module.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// 90 for `sm_90` and `sm_90a`.
    pub capability: u32,
    /// Whether the code runs on this architecture alone, as `sm_90a` code does.
    pub exact: bool,
    /// 80 for PTX 8.0.
    pub ptx: u32,
}

/// The PTX version that brought each qualifier of inline assembly.
const QUALIFIERS: &[(&str, u32)] = &[("L1::", 74), ("L2::", 74), ("shared::", 78)];

impl Target {
    pub const TRIPLE: &std::ffi::CStr = c"nvptx64-nvidia-cuda";

    /// The target with the lowest PTX version, from `ptx` up, that knows the architecture.
    pub fn new(capability: u32, exact: bool, ptx: u32) -> Self {
        let lowest = match capability {
            // No driver that cust supports is older than PTX 7.0.
            ..=80 => 70,
            81..=86 => 71,
            87..=90 if !exact => 78,
            87..=90 => 80,
            91..=100 => 86,
            _ => 87,
        };
        Self { capability, exact, ptx: ptx.max(lowest) }
    }

    /// The lowest target that serves both.
    pub fn join(self, other: Self) -> Result<Self> {
        let (older, newer) = if self.capability <= other.capability { (self, other) } else { (other, self) };
        if older.exact && older.capability < newer.capability {
            let (older, newer) = (older.name(), newer.name());
            return Err(Error::Kernel(format!("no GPU runs both {older} and {newer} code: change an `arch` option")));
        }
        Ok(Self::new(newer.capability, older.exact || newer.exact, older.ptx.max(newer.ptx)))
    }

    /// Raises the PTX version to what `assembly` is known to need.
    pub fn allow_assembly(&mut self, assembly: &str) {
        let needs = QUALIFIERS.iter().filter(|(qualifier, _)| assembly.contains(qualifier));
        self.ptx = needs.fold(self.ptx, |version, (_, needed)| version.max(*needed));
    }

    pub fn name(self) -> String {
        format!("sm_{}{}", self.capability, if self.exact { "a" } else { "" })
    }
}
