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
    assert!(report.table().contains("faulted: `traps, block 64`"));

    let page = report.html();
    assert!(page.contains("=&lt;script&gt;&quot;&amp;") && !page.contains("<script"));
}

#[test]
fn a_sweep_finishes_past_a_run_that_never_returns() {
    let timeout = Some(Duration::from_millis(500));
    let report = supervised("a_sweep_finishes_past_a_run_that_never_returns", &["stalls", "later"], timeout);
    assert_eq!(outcome(&report, "stalls"), (Status::TimedOut, "it had not returned after 3s"));
    assert_eq!(outcome(&report, "later").0, Status::Correct);
}

/// A simulated sweep, dressed with invented figures as a GPU's: the first two shapes tie at 1 µs, and the rest are slower.
fn timed(op: &str) -> Report {
    let report = Tuner::new(&find(Some(op)).unwrap()).size(64).run(&Device::simulated().unwrap()).unwrap();
    let mut document = json!(report);
    for place in 0..report.candidates.len() {
        let time = 1e-6 * 1.05f64.powi(place.max(1) as i32 - 1);
        document["candidates"][place]["timing"] =
            json!({"median": time, "fastest": time, "spread": 0.01, "samples": 15, "tied": place < 2});
    }
    document["device"]["simulated"] = json!(false);
    document["clocks"] = json!({"highest_megahertz": 2000, "lowest_megahertz": 1500});
    document["ceilings"] = json!({
        "bytes_per_second": report.work.bytes / 0.8e-6, "flops_per_second": 1e12, "unit": "f32",
        "empty_launch_seconds": 1e-7,
    });
    serde_json::from_value(document).unwrap()
}

#[test]
fn a_timed_report_shows_ties_the_ceiling_a_roofline_and_a_drop_in_the_clock() {
    // A transpose does no arithmetic, which a logarithmic axis must survive.
    for op in ["matrix-add", "transpose"] {
        let report = timed(op);
        let (table, page) = (report.table(), report.html());
        let lines = table.lines().skip_while(|line| !line.starts_with('─')).skip(1).take(report.candidates.len());
        let rows: Vec<Vec<_>> =
            lines.map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()).collect();
        assert_eq!([rows[0][0], rows[1][0], rows[2][0]], ["=1", "=1", "3"]);
        assert_eq!([rows[0][5], rows[0][9], rows[2][7]], ["1.00 µs", "80%", "1.050×"]);
        assert!(page.contains("reaches 80% of this GPU's measured memory bandwidth"));
        assert!(page.contains("dropped from 2000 to 1500 MHz"));
        assert!(page.matches("<circle").count() > rows.len() && !page.contains("NaN") && !page.contains("inf\""));
    }
}
