//! Where a kernel's variables are in shared memory.

use std::ops::Range;

use crate::compile::{Code, Needs};
use crate::ptx::Space;

/// The driver keeps the first KiB of a block's shared memory for itself, on sm_80 and later.
pub(crate) const RESERVED_BYTES: u32 = 1024;
/// Left between variables, so that an overrun lands in none. It is one word for each bank, which moves no bank.
const GAP_BYTES: u32 = 128;

#[derive(Debug)]
pub(crate) struct SharedLayout {
    /// Each variable's addresses and name, in address order.
    pub variables: Vec<(Range<u32>, String)>,
    pub dynamic_start: u32,
}

impl SharedLayout {
    /// Places the shared variables in `needs`, and writes their addresses into `addresses`.
    pub fn new(code: &Code, needs: &Needs, addresses: &mut [u64]) -> Self {
        let used = needs.variables.iter().map(|&index| (index as usize, &code.variables[index as usize]));
        let (dynamic, fixed): (Vec<_>, Vec<_>) =
            used.filter(|(_, variable)| variable.space == Space::Shared).partition(|(_, variable)| variable.size == 0);
        let mut variables = Vec::from_iter(needs.reserved_shared.then(|| (0..RESERVED_BYTES, "reserved".into())));
        let mut next = RESERVED_BYTES + if needs.reserved_shared { GAP_BYTES } else { 0 };
        for (index, variable) in fixed {
            let start = next.next_multiple_of(variable.align as u32);
            addresses[index] = start.into();
            variables.push((start..start + variable.size as u32, variable.name.clone()));
            next = start + variable.size as u32 + GAP_BYTES;
        }
        let align = dynamic.iter().map(|(_, variable)| variable.align as u32).fold(16, u32::max);
        let dynamic_start = next.next_multiple_of(align);
        dynamic.into_iter().for_each(|(index, _)| addresses[index] = dynamic_start.into());
        Self { variables, dynamic_start }
    }

    /// The variable that an address is in, or else the nearest. Dynamic shared memory has no name.
    #[inline(always)]
    pub fn near(&self, address: u64, dynamic: &Range<u32>) -> (Range<u32>, Option<&str>) {
        let is_dynamic = !dynamic.is_empty() && address.saturating_add((GAP_BYTES / 2).into()) >= dynamic.start.into();
        let first_reaching = self.variables.iter().find(|(range, _)| address < (range.end + GAP_BYTES / 2).into());
        match first_reaching.or(self.variables.last()) {
            Some((range, name)) if !is_dynamic => (range.clone(), Some(name)),
            _ => (dynamic.clone(), None),
        }
    }
}
