//! Kernels that start before the stream's last one has ended: `grid::wait_for_earlier_kernels` on the host's side.

use super::{Capability, Properties};
use std::borrow::Cow;

/// What goes before an instruction that only `sm_90` has, in a module that must also load on older GPUs.
const HIDDEN: &str = "// sm_90: ";
const SHOWN: &str = "/* sm_90 */ ";
/// The first driver that can capture an early start in a graph.
const LEAST_DRIVER: u32 = 12_030;

/// `ptx` with its hidden instructions in force, if the device has them.
pub(super) fn enable(ptx: Cow<'static, str>, device: &Properties) -> Cow<'static, str> {
    if device.capability < Capability::SM_90 || device.driver_version < LEAST_DRIVER || !ptx.contains(HIDDEN) {
        return ptx;
    }
    let raised = |line: &str| match line.split_once(' ') {
        Some((".version", version)) if version.parse().is_ok_and(|version: f32| version < 7.8) => {
            ".version 7.8\n".into()
        }
        Some((".target", "sm_75" | "sm_80" | "sm_86" | "sm_89")) => ".target sm_90\n".into(),
        _ => line.replace(HIDDEN, SHOWN) + "\n",
    };
    ptx.lines().map(raised).collect::<String>().into()
}

/// Whether the kernel called `name` waits for earlier ones by itself.
pub(super) fn waits(ptx: &str, name: &str) -> bool {
    let body = ptx.split_once(&format!(".entry {name}(")).and_then(|(_, rest)| rest.split("\n}\n").next());
    body.is_some_and(|body| body.contains(&format!("{SHOWN}griddepcontrol.wait")))
}
