//! Operations for each byte, and the roofline.

use super::Figure::{self, Number, Rate, Share};
use super::lab::{Lab, built_in};
use super::reference::decay;
use super::trial::{Bench, Trial};
use crate::op::{DType, Problem, Size, Work};
use crate::ops::KERNELS;
use crate::{Launch, Result};
use warpsmith_kernels::lessons::decay_all;

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    let trials = lab.compare(|bench| {
        let (len, side, bodies) = bench.size((1 << 12, 64, 256), (1 << 26, 4096, 1 << 17));
        let ops =
            [("add", Size::from(len)), ("dot", len.into()), ("matmul", [side; 3].into()), ("nbody", bodies.into())];
        for (name, size) in ops {
            let mut case = built_in(name)?.case(bench.stream, Problem::new(DType::F32, size))?;
            bench.case(format!("{name}, {size}"), &mut case, bench.stream)?;
        }
        multiply_adds(bench, len)
    })?;
    lab.say(
        "A kernel's intensity is its floating-point operations for each byte that it must read or write. The last rows \
         are one kernel, doing ever more multiply-adds on each element.",
    );

    let best = |amount: fn(&Work) -> f64| {
        trials.iter().filter_map(|trial| Some(amount(&trial.work) / trial.seconds?)).reduce(f64::max)
    };
    let roofs = best(|work| work.bytes).zip(best(|work| work.flops));
    lab.table(trials.iter().map(|trial| {
        let mut row = trial.bandwidth_row("kernel", [("FLOPs a byte", Number(trial.work.flops / trial.work.bytes))]);
        row.extend(roofs.and_then(|roofs| on_the_roofline(trial, roofs)).into_iter().flatten());
        row
    }));
    let ridge = match roofs {
        Some((bytes, flops)) => {
            format!(
                "The best rates above, {:.0} GB/s and {:.1} TFLOP/s, meet at {:.0}",
                bytes / 1e9,
                flops / 1e12,
                flops / bytes
            )
        }
        None => "The simulator has no rates, but a GPU's two limits meet at some tens of".into(),
    };
    lab.say(format!(
        "No kernel beats the lower of two roofs: the peak arithmetic, and its intensity times the bandwidth. {ridge} FLOPs \
         a byte. Below that, as for add and dot, arithmetic is free and only moving fewer bytes helps. The intensity of \
         matmul and of N-body grows with their size, provided that tiles let them reuse what they load."
    ));
    Ok(())
}

fn multiply_adds(bench: &mut Bench<'_>, len: usize) -> Result<()> {
    let x = bench.random(len)?;
    [32, 128, 1024].into_iter().try_for_each(|steps: u32| {
        let (on_device, on_host, shape) = (x.clone(), x.clone(), Launch::covering(len / 4, 1, 256));
        bench.kernel(
            format!("{steps} multiply-adds"),
            (len, Work::new(8 * len, 2 * steps as usize * len)),
            // SAFETY: the skeleton gives each element to one thread of a one-dimensional launch.
            move |stream, y| unsafe { KERNELS.launch(stream, decay_all(), shape, (on_device.view(), steps, y)) },
            move |i| decay(on_host.values()[i], steps),
        )
    })
}

fn on_the_roofline(trial: &Trial, (bandwidth, arithmetic): (f64, f64)) -> Option<[(&'static str, Figure); 3]> {
    let (for_bytes, for_flops, seconds) = (trial.work.bytes / bandwidth, trial.work.flops / arithmetic, trial.seconds?);
    Some([
        ("arithmetic", Rate(trial.work.flops / seconds, "FLOP")),
        ("roof", Figure::label(if for_bytes > for_flops { "memory" } else { "arithmetic" })),
        ("of the roof", Share(for_bytes.max(for_flops) / seconds)),
    ])
}
