//! The supervisor against an op that misbehaves. No built-in op does, so the worker here is this test binary.

use warpsmith::op::{Case, Expected, Problem, Variant, Work};
use warpsmith::{Arguments, Launch, Module, Stream, ViewMut};

use super::*;

/// Writes 7 to each thread's element, unless it is told to trap.
const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64
.visible .entry sevens(.param .u64 output, .param .u32 traps) {
    .reg .pred %traps; .reg .b32 %r; .reg .b64 %address;
    ld.param.u32 %r, [traps];
    setp.ne.u32 %traps, %r, 0;
    @%traps trap;
    ld.param.u64 %address, [output];
    mov.u32 %r, %tid.x;
    mad.wide.u32 %address, %r, 4, %address;
    st.global.u32 [%address], 7;
    ret;
}";
const HOSTILE_NAME: &str = "=<script>\"&";

fn sevens(stream: &Stream, problem: Problem) -> warpsmith::Result<Case> {
    let kernel = Module::load(stream.device(), PTX)?.function("sevens")?;
    let run = move |stream: &Stream, mut output: ViewMut<'_, u32>| {
        stream.configured(("sevens", problem.dtype, problem.size), Config::new("right", 64), |config| {
            match &*config.variant {
                "dies" => std::process::exit(70),
                "stalls" => std::thread::sleep(Duration::from_secs(60)),
                _ => {}
            }
            let mut arguments = Arguments::new();
            arguments.pointer_mut(output.view_mut()).value(u32::from(config.variant == "traps"));
            // SAFETY: the output has an element for each thread of the largest block listed.
            unsafe { kernel.launch(stream, Launch::new(1, config.block), &arguments) }
        })
    };
    Case::new(stream, problem, (64, Work::new(256, 0)), run, |_| Expected::Exactly(7))
}

/// Sweeps these variants under a supervisor. `test` is the calling test, which is the worker when it is run again.
fn supervised(test: &str, variants: &'static [&'static str], timeout: Option<Duration>) -> Report {
    const IS_WORKER: &str = "WARPSMITH_TEST_WORKER";
    if std::env::var_os(IS_WORKER).is_some() {
        let list = |_: &Device, _| variants.iter().map(|&name| Variant::new(Config::new(name, 64))).collect();
        let op = Op::new("sevens", list, sevens).with_dtypes([DType::U32]);
        worker::serve(Tuner::new(&op), &Device::gpu_or_simulated().unwrap(), timeout).unwrap();
        std::process::exit(0);
    }
    let worker = || {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--nocapture", "--quiet"]).env(IS_WORKER, "1");
        command
    };
    supervisor::sweep(worker, None).unwrap()
}

fn outcome<'a>(report: &'a Report, variant: &str) -> (Status, &'a str) {
    let candidate = report.candidates.iter().find(|candidate| candidate.config.variant == variant).unwrap();
    (candidate.status, candidate.reason.as_deref().unwrap_or_default())
}

#[test]
fn a_sweep_finishes_past_a_trap_and_a_crash() {
    let report = supervised("a_sweep_finishes_past_a_trap_and_a_crash", &["traps", "dies", HOSTILE_NAME], None);
    let [trap, crash] = ["traps", "dies"].map(|variant| outcome(&report, variant));
    assert!(trap.0 == Status::Faulted && trap.1.contains("CUDA_ERROR"), "{trap:?}");
    assert_eq!(crash, (Status::Faulted, "the worker died (exit status: 70)"));
    assert_eq!(report.with_status(Status::Correct).count(), 2);
    assert_eq!(report.winner().is_some(), !report.device.simulated);
    assert!(matches!(verdict(&report), Err(Error::Failure(message)) if message.ends_with("2 faulted")));
    assert!(ranking::text(&report).contains("faulted: `traps, block 64`"));

    let page = page::render(&report);
    assert!(page.contains("=&lt;script&gt;&quot;&amp;") && !page.contains("<script"));
}

#[test]
fn a_sweep_finishes_past_a_run_that_never_returns() {
    let timeout = Some(Duration::from_millis(500));
    let report = supervised("a_sweep_finishes_past_a_run_that_never_returns", &["stalls", "later"], timeout);
    assert_eq!(outcome(&report, "stalls"), (Status::TimedOut, "it had not returned after 3s"));
    assert_eq!(outcome(&report, "later").0, Status::Correct);
}
