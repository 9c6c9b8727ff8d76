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
