use warpsmith_sim::{Device, FaultKind, Launch, Options, Program};

use crate::{module, run_module};

#[test]
fn a_launch_that_the_hardware_would_refuse_does_not_run() {
    let mut device = Device::new();
    let kernel = device.load(&Program::parse(&module("trap;", "")).unwrap()).unwrap().kernel("k").unwrap();
    let (one, pointer) = ([1; 3], &[0; 8]);
    for launch in [
        Launch::new([0, 1, 1], one, pointer),
        Launch::new([1, 65_536, 1], one, pointer),
        Launch::new(one, [33, 32, 1], pointer),
        Launch::new(one, one, &pointer[..4]),
        Launch::new(one, one, pointer).dynamic_shared_bytes(Device::MAX_SHARED_BYTES as u32),
        Launch::new([3, 1, 1], one, pointer).cluster([2, 1, 1]),
    ] {
        assert_eq!(device.launch(&kernel, &launch, &Options::new()).unwrap_err().kind, FaultKind::InvalidLaunch);
    }
}

#[test]
fn sampling_spreads_over_the_grid() {
    let ptx = module("mov.u32 %r1, %ctaid.x; red.add.u32 [%out], %r1;", "");
    let (sums, outcome) = run_module(&ptx, 1000, 1, Options::new().counting(true).sample_blocks(2)).unwrap();
    let profile = outcome.profile.unwrap();
    assert_eq!((sums[0], profile.blocks_run, profile.blocks_in_grid), (250 + 750, 2, 1000));
}

#[test]
fn sampling_adds_the_blocks_that_the_sample_waits_for() {
    let ptx = module(
        "red.add.u32 [%out], 1; AGAIN: ld.acquire.gpu.u32 %r1, [%out]; setp.lt.u32 %p1, %r1, 5; @%p1 bra AGAIN;",
        "",
    );
    let (counts, _) = run_module(&ptx, 1000, 1, Options::new().sample_blocks(2).threads(1)).unwrap();
    assert_eq!(counts, [5]);
}

#[test]
fn the_first_faulty_block_is_reported_however_many_threads_run() {
    let body = "mov.u32 %r1, 0; AGAIN: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 3000; @%p1 bra AGAIN;
        mov.u32 %r1, %ctaid.x; setp.ge.u32 %p1, %r1, 21; @%p1 trap;";
    for threads in [1, 4] {
        assert_eq!(
            run_module(&module(body, ""), 64, 32, Options::new().threads(threads)).unwrap_err().block,
            [21, 0, 0]
        );
    }
}

#[test]
fn kernels_see_the_number_of_multiprocessors_that_is_asked_for() {
    let ptx =
        module("mov.u32 %r1, %smid; mov.u32 %r2, %nsmid; mad.lo.u32 %r1, %r2, 100, %r1; red.max.u32 [%out], %r1;", "");
    assert_eq!(run_module(&ptx, 20, 1, Options::new().multiprocessors(7)).unwrap().0, [706]);
}

#[test]
fn dependent_launches_and_register_budgets_change_no_result() {
    let body = "griddepcontrol.wait; setmaxnreg.dec.sync.aligned.u32 40; griddepcontrol.launch_dependents;
        setmaxnreg.inc.sync.aligned.u32 232; st.u32 [%out], %t;";
    assert_eq!(crate::run(128, body).unwrap(), Vec::from_iter(0..128));
}

#[test]
fn wgmma_takes_its_left_factor_from_registers_at_every_width() {
    for columns in (8..=256).step_by(8) {
        let sums = Vec::from_iter((0..columns / 2).map(|index| format!("%d{index}")));
        // Each sum has 16 products of 2 and 1, and every column reads the same core matrix.
        let body = format!(
            ".reg .f32 %d<128>; st.shared.u32 [%s], 0x3f803f80; fence.proxy.async; bar.sync 0;
             mov.u64 %rd1, tile; shr.u64 %rd1, %rd1, 4; mov.b32 %r1, 0x40004000; wgmma.fence.sync.aligned;
             wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.bf16.bf16 {{{}}}, {{%r1, %r1, %r1, %r1}}, %rd1, 0, 1, 1, 0;
             wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; st.f32 [%out], {};",
            sums.join(", "),
            sums[sums.len() - 1]
        );
        assert_eq!(crate::run(128, &body).unwrap(), [32f32.to_bits(); 128], "{columns} columns");
    }
}
