//! The same work, split between threads so that warps do or do not diverge.

use super::Figure::{Number, Share};
use super::Lab;
use super::reference::{decay, settle};
use super::trial::ratio;
use crate::op::Work;
use crate::ops::KERNELS;
use crate::{Launch, Result};
use warpsmith_kernels::lessons::branch_by_group;

const STEPS: u32 = 1024;
const GROUPS: [(&str, usize); 3] = [("odd and even threads", 1), ("halves of a warp", 16), ("odd and even warps", 32)];

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    let trials = lab.compare(|bench| {
        let len = bench.size(512, 1 << 24);
        let x = bench.random(len)?;
        GROUPS.iter().try_for_each(|&(label, group)| {
            let (on_device, on_host, shape) = (x.clone(), x.clone(), Launch::covering(len, 1, 256));
            bench.kernel(
                label,
                (len, Work::new(8 * len, 2 * STEPS as usize * len)),
                // SAFETY: each element has one thread, and the kernel checks its bounds.
                move |stream, y| unsafe {
                    KERNELS.launch(stream, branch_by_group(), shape, (on_device.view(), group, STEPS, y))
                },
                move |i| (if i & group == 0 { decay } else { settle })(on_host.values()[i], STEPS),
            )
        })
    })?;

    lab.say(format!("Half of the threads take each side of a branch, and each side is {STEPS} multiply-adds."));
    lab.table(trials.iter().map(|trial| {
        let counts = &trial.counts;
        let busy = Share(ratio(counts.thread_instructions, 32 * counts.warp_instructions));
        let instructions = Number(ratio(counts.warp_instructions, counts.global_stores.requests).round());
        trial.row("the branch parts", [("lanes at work", busy), ("instructions a warp", instructions)])
    }));
    lab.say(format!(
        "The 32 threads of a warp share one instruction at a time. If they disagree at a branch, the warp runs both \
         sides with some lanes idle, so parting odd from even threads takes {} of parting whole warps. A branch is cheap \
         when each warp agrees with itself: group the work that way.",
        trials[0].against(&trials[2], "instructions", |counts| counts.warp_instructions)
    ));
    Ok(())
}
