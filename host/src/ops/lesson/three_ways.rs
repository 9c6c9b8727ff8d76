//! One computation as a library call, as a `map!` and as a kernel written by hand, beside the CPU.

use super::Figure::{self, Number, Rate, Seconds};
use super::lab::{Lab, built_in};
use super::trial::{Bench, ratio};
use crate::op::{Case, DType, Expected, Problem, Work};
use crate::ops::KERNELS;
use crate::{Launch, Result, Stream, View, ViewMut, vector};
use warpsmith_kernels::lessons as kernels;

const ALPHA: f32 = 2.5;
const GPU_LEN: usize = 1 << 26;

type Way = for<'a> fn(&Stream, View<'a, f32>, ViewMut<'a, f32>) -> Result<()>;

const WAYS: [(&str, Way); 3] = [
    ("library call", |stream, x, y| vector::axpy(stream, ALPHA, x, y)),
    ("map!", |stream, x, y| KERNELS.map::<kernels::axpy_in_a_line>(stream, (x,), (ALPHA,), y)),
    // SAFETY: each element has one thread, and the kernel checks its bounds.
    ("kernel by hand", |stream, x, y| unsafe {
        KERNELS.launch(stream, kernels::axpy_by_hand(), Launch::over(x.len()), (ALPHA, x, y))
    }),
];

pub(super) fn teach(lab: &mut Lab<'_>) -> Result<()> {
    let trials = lab.compare(|bench| WAYS.into_iter().try_for_each(|(label, way)| try_out(bench, label, way)))?;
    lab.say(
        "y = alpha · x + y, three ways. The library's vector::axpy takes no code of yours. map! makes a kernel of one \
         expression, and is as safe to call. A kernel by hand can do anything, and launching it is unsafe.",
    );
    lab.table(trials.iter().map(|trial| {
        let loads = trial.counts.global_loads;
        trial.bandwidth_row(
            "on the GPU",
            [("bytes a thread loads at once", Number(ratio(loads.bytes, 32 * loads.requests)))],
        )
    }));
    if lab.has_gpu() {
        on_the_cpu(lab)?;
    }
    lab.say(format!(
        "The library and map! share one loop, which loads 16 bytes at once; the plain kernel takes {}. Use the library \
         where it has the op, map! for anything element by element, and a kernel where threads must work together. Copies \
         are left out here: for one pass over data that starts on the host, they cost more than the GPU saves.",
        trials[WAYS.len() - 1].against(&trials[0], "loads", |counts| counts.global_loads.requests)
    ));
    Ok(())
}

fn try_out(bench: &mut Bench<'_>, label: &str, way: Way) -> Result<()> {
    let len = bench.size(1 << 12, GPU_LEN);
    let problem = Problem::new(DType::F32, len);
    let (x, y) = (problem.vector::<f32>(bench.stream, 1, len)?, problem.vector::<f32>(bench.stream, 2, len)?);
    let (on_device, initial) = (x.clone(), y.clone());
    // Fused or not, there are at most two roundings, of values below 4.
    let expected = move |i: usize| {
        Expected::Within(
            f64::from(ALPHA) * f64::from(x.values()[i]) + f64::from(y.values()[i]),
            2.0 * f64::from(f32::EPSILON),
        )
    };
    let run = move |stream: &Stream, mut y: ViewMut<'_, f32>| way(stream, on_device.view(), y.view_mut());
    let case = Case::new(bench.stream, problem, (len, Work::new(12 * len, 2 * len)), run, expected)?;
    bench.case(label, &mut case.with_initial(move |stream, y| stream.copy(initial.view(), y)), bench.stream)
}

fn on_the_cpu(lab: &mut Lab<'_>) -> Result<()> {
    let mut case = built_in("axpy")?.case(lab.stream, Problem::new(DType::F32, GPU_LEN))?;
    let all = rayon::current_num_threads();
    let rows = [("a plain loop".to_owned(), 1), (format!("rayon, on {all} threads"), all)].map(|(label, threads)| {
        let seconds = case.time_on_cpu(threads)?.as_secs_f64();
        let rate = Rate(case.work().bytes / seconds, "B");
        Some(vec![("on the CPU", Figure::Label(label)), ("time", Seconds(seconds)), ("rate", rate)])
    });
    lab.table(rows.into_iter().flatten());
    Ok(())
}
