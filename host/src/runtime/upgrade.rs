//! Newer GPUs' instructions, in a module that must also load on older ones.
//!
//! A line of PTX may end in a comment such as `// sm_80: cp.async.wait_all;`. For a GPU of that generation or a later
//! one, what follows the colon takes the place of the whole line.

use super::{Capability, Properties};
use std::borrow::Cow;

/// The first driver that can capture an early start in a graph.
const LEAST_DRIVER_FOR_SM_90: u32 = 12_030;

/// The generation whose products and attention a device of `capability` can load. Hopper's own are in CUDA 12's PTX.
#[cfg(any(feature = "matmul", feature = "attention"))]
pub(crate) fn loadable(capability: Capability, driver_version: u32) -> Capability {
    if driver_version < 12_000 { capability.min(Capability::SM_80) } else { capability }
}

pub(crate) fn has_sm_90(device: &Properties) -> bool {
    device.capability >= Capability::SM_90 && device.driver_version >= LEAST_DRIVER_FOR_SM_90
}

/// `ptx` with the instructions in force that the device has.
pub(super) fn apply<'a>(ptx: &'a str, device: &Properties) -> Cow<'a, str> {
    let mut ptx = Cow::from(ptx);
    for (has, target, version) in [(device.capability >= Capability::SM_80, 80, 7.0), (has_sm_90(device), 90, 8.0)] {
        let mark = format!("// sm_{target}: ");
        let is_older =
            |name: &str| name.strip_prefix("sm_").and_then(|it| it.parse().ok()).is_some_and(|it: u32| it < target);
        let raised = |line: &str| match (line.split_once(' '), line.split_once(&mark)) {
            (Some((".version", own)), _) if own.parse().is_ok_and(|own: f32| own < version) => {
                format!(".version {version:.1}\n")
            }
            (Some((".target", own)), _) if is_older(own) => format!(".target sm_{target}\n"),
            (_, Some((_, newer))) => format!("{newer}\n"),
            _ => format!("{line}\n"),
        };
        if has && ptx.contains(&mark) {
            ptx = ptx.lines().map(raised).collect::<String>().into();
        }
    }
    ptx
}

/// Whether the kernel called `name` waits for earlier ones by itself, and so may start before they have ended.
pub(super) fn starts_early(ptx: &str, name: &str) -> bool {
    let body = ptx.split_once(&format!(".entry {name}(")).and_then(|(_, rest)| rest.split("\n}\n").next());
    body.is_some_and(|body| body.contains("// sm_90: griddepcontrol.wait"))
}

#[cfg(all(test, feature = "matmul"))]
mod tests {
    use super::*;

    #[test]
    fn hopper_under_an_old_driver_takes_amperes_kernels() {
        let found = [(Capability::SM_90, 11_080), (Capability::SM_90, 12_000), (Capability::SM_75, 11_080)];
        assert_eq!(found.map(|it| loadable(it.0, it.1)), [Capability::SM_80, Capability::SM_90, Capability::SM_75]);
    }
}
