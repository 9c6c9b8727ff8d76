use warpsmith_sim::{Device, Fault, FaultKind, Launch, Options, Program};

use crate::{FIRST_LINE, module, run_module};

/// Gives `%all` the address of the output's first word, `%b` the block's index, and `%first` whether that is zero.
const PRELUDE: &str = ".reg .b64 %all; .reg .b32 %b; .reg .pred %first; ld.param.u64 %all, [output]; \
    mov.u32 %b, %ctaid.x; setp.eq.u32 %first, %b, 0; .global .b32 flag;";
const INCREMENT: &str = "ld.global.u32 %r1, [%all]; add.u32 %r1, %r1, 1; st.global.u32 [%all], %r1;";

fn run(blocks: u32, threads: u32, body: &str) -> Result<Vec<u32>, Box<Fault>> {
    run_module(&module(&format!("{PRELUDE} {body}"), ""), blocks, threads, Options::new()).map(|(words, _)| words)
}

#[track_caller]
fn races(blocks: u32, threads: u32, body: &str) -> bool {
    run(blocks, threads, body).inspect_err(|fault| assert_eq!(fault.kind, FaultKind::Race, "{fault}")).is_err()
}

#[test]
fn a_scatter_add_with_no_atomic_races_in_a_warp_and_between_warps_and_blocks() {
    assert!(races(1, 32, INCREMENT));
    assert!(races(1, 64, &format!("and.b32 %r2, %t, 31; setp.ne.u32 %p1, %r2, 0; @%p1 ret; {INCREMENT}")));
    assert!(races(2, 1, INCREMENT));
    assert_eq!(run(32, 32, "red.global.add.u32 [%all], 1;").unwrap()[0], 1024);
}

#[test]
fn a_race_between_blocks_names_both_blocks_and_both_lines() {
    let body = ".loc 1 10 1\nld.u32 %r1, [%out];\n.loc 1 11 1\nst.u32 [%out], %r1;";
    let fault = run_module(&module(body, ".file 1 \"sum.rs\""), 2, 1, Options::new()).unwrap_err();
    let expected = format!(
        "race: this read of global memory and a write by thread (0, 0, 0) of block (0, 0, 0) at sum.rs:11 (PTX line {})",
        FIRST_LINE + 3
    );
    assert!(fault.to_string().starts_with(&expected), "{fault}");
    assert_eq!((fault.block, fault.location.unwrap().user_line().unwrap().line), ([1, 0, 0], 10));
}

#[test]
fn a_shift_in_place_needs_a_barrier_as_wide_as_the_shift() {
    let shift = |threads: u32, between: &str| {
        let body = format!(
            "mov.u32 %r1, 0; setp.lt.u32 %p1, %t, {}; @%p1 ld.u32 %r1, [%out+4]; {between} st.u32 [%out], %r1;",
            threads - 1
        );
        races(1, threads, &body)
    };
    let warp = "bar.warp.sync -1;";
    assert_eq!([shift(32, ""), shift(32, warp), shift(64, warp), shift(64, "bar.sync 0;")], [true, false, true, false]);
}

#[test]
fn stores_to_one_word_race_only_if_their_values_differ() {
    assert!(!races(2000, 64, "st.u32 [%all], 7;"));
    assert!(races(1, 2, "st.u32 [%all], %t;"));
    assert!(races(2, 1, "st.u32 [%all], %b;"));
}

#[test]
fn accesses_of_different_widths_race_only_where_they_overlap() {
    let pair = |a: &str, b: &str| [(a, b), (b, a)].map(|(a, b)| races(2, 8, &format!("@%first {a}; @!%first {b};")));
    let wide = "st.v4.u32 [%all], {1, 2, 3, 4}";
    for (a, b, expected) in [
        (wide, "ld.u8 %r1, [%all+15]", true),
        (wide, "ld.u8 %r1, [%all+16]", false),
        (wide, "st.u32 [%all+8], 9", true),
        (wide, "st.u32 [%all+8], 3", false),
        ("ld.v2.u32 {%r1, %r2}, [%all+8]", "st.u16 [%all+14], 1", true),
        ("st.u8 [%all], 1", "st.u8 [%all+1], 2", false),
        ("st.u8 [%all], 1", "red.or.b32 [%all], 256", false),
    ] {
        assert_eq!(pair(a, b), [expected; 2], "{a} and {b}");
    }
}

#[test]
fn clearing_a_sum_races_with_the_atomics_of_other_blocks() {
    assert!(races(2, 1, "@%first st.u32 [%all], 0; atom.add.u32 %r1, [%all], 1;"));
}

#[test]
fn a_flag_publishes_only_what_was_written_before_a_release_to_a_block_that_looks_at_it() {
    let pass = |send: &str, receive: &str| {
        races(2, 1, &format!("@!%first bra RECEIVE; {send} ret; RECEIVE: {receive} ld.u32 %r2, [%all];"))
    };
    let (write, raise) = ("st.u32 [%all], 5;", "st.volatile.global.u32 [flag], 1;");
    let wait = "AGAIN: ld.volatile.global.u32 %r1, [flag]; setp.eq.u32 %p1, %r1, 0; @%p1 bra AGAIN;";
    assert!(!pass(&format!("{write} membar.gl; {raise}"), wait));
    assert!(!pass(&format!("{write} st.release.gpu.global.u32 [flag], 1;"), wait));
    assert!(pass(&format!("{write} {raise}"), wait));
    assert!(pass(&format!("membar.gl; {write} {raise}"), wait));
    assert!(pass(&format!("{write} membar.gl; {raise}"), ""));
}

#[test]
fn a_lock_orders_blocks_on_several_host_threads() {
    let body = format!(
        "{PRELUDE} AGAIN: atom.acquire.gpu.global.cas.b32 %r2, [flag], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra AGAIN;
         {INCREMENT} st.release.gpu.global.u32 [flag], 0;"
    );
    assert_eq!(run_module(&module(&body, ""), 5000, 2, Options::new().threads(4)).unwrap().0[0], 10_000);
}

#[test]
fn the_last_thread_to_count_itself_in_may_reset_the_counter() {
    let body = "membar.gl; atom.add.u32 %r1, [%all], 1; setp.eq.u32 %p1, %r1, 191; @%p1 st.u32 [%all], 0;";
    assert_eq!(run(3, 64, body).unwrap()[0], 0);
}

#[test]
fn the_end_of_a_launch_and_the_barrier_of_a_cluster_order_blocks() {
    let body = format!(
        "{PRELUDE} @%first bra ADD; barrier.cluster.arrive; barrier.cluster.wait;
         ADD: {INCREMENT} @%first barrier.cluster.arrive; @%first barrier.cluster.wait;"
    );
    let mut device = Device::new();
    let kernel = device.load(&Program::parse(&module(&body, "")).unwrap()).unwrap().kernel("k").unwrap();
    let (sum, mut bytes) = (device.memory_mut().allocate(4).unwrap(), [0; 4]);
    device.memory_mut().write(sum, &bytes).unwrap();
    for _ in 0..3 {
        let parameters = sum.to_le_bytes();
        let launch = Launch::new([2, 1, 1], [1; 3], &parameters).cluster([2, 1, 1]);
        device.launch(&kernel, &launch, &Options::new()).unwrap();
    }
    device.memory().read(sum, &mut bytes).unwrap();
    assert_eq!(u32::from_le_bytes(bytes), 6);
}

#[test]
fn volatile_does_not_keep_the_lanes_of_a_reduction_in_step() {
    let reduction = |sync: &str| {
        let step = |by: u32| {
            format!(
                "ld.volatile.shared.u32 %r2, [%s+{}]; add.u32 %r1, %r1, %r2; {sync}
                 st.volatile.shared.u32 [%s], %r1; {sync}",
                4 * by
            )
        };
        let steps = [32, 16, 8, 4, 2, 1].map(step).concat();
        format!(
            "mov.u32 %r1, 1; st.shared.u32 [%s], 1; bar.sync 0; setp.ge.u32 %p1, %t, 32; @%p1 ret;
             {steps} st.u32 [%out], %r1;"
        )
    };
    assert!(races(1, 64, &reduction("")));
    assert_eq!(run(1, 64, &reduction("bar.warp.sync -1;")).unwrap()[0], 64);
}

#[test]
fn a_volatile_write_is_a_flag_if_it_follows_a_fence_or_ends_a_wait() {
    // The last warp to reach the barrier is the first to leave it, so the read comes before the write.
    let flag = |wait: &str, fence: &str| {
        let body = format!(
            "st.shared.u32 [%s], 0; bar.sync 0; setp.lt.u32 %p1, %t, 32; @%p1 bra RAISE;
             AGAIN: ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p2, %r1, 0; {wait} ret;
             RAISE: {fence} st.volatile.shared.u32 [tile], 1;"
        );
        races(1, 33, &body)
    };
    assert_eq!([flag("", ""), flag("", "membar.cta;"), flag("@%p2 bra AGAIN;", "")], [true, false, false]);
}
