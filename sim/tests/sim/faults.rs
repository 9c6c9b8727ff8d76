use warpsmith_sim::{FaultKind, Options};

use crate::{FIRST_LINE, module, run, run_module};

fn kind(threads: u32, body: &str) -> Option<FaultKind> {
    run(threads, body).err().map(|fault| fault.kind)
}

#[test]
fn every_space_is_bounded_to_the_byte() {
    for (declaration, access) in [
        (".shared .b8 v[5]; .shared .b8 w[4];", "shared"),
        (".local .b8 v[5];", "local"),
        (".global .b8 v[5];", "global"),
    ] {
        let body = |offset: i32| format!("{declaration} st.{access}.u8 [v+{offset}], 1;");
        assert_eq!(
            [4, 5, -1].map(|offset| kind(1, &body(offset))),
            [None, Some(FaultKind::OutOfBounds), Some(FaultKind::OutOfBounds)]
        );
    }
    assert_eq!(kind(1, "ld.param.u8 %r1, [output+8];"), Some(FaultKind::OutOfBounds));
}

#[test]
fn constant_memory_cannot_be_written() {
    let fault = run(1, ".const .b32 v; cvta.const.u64 %rd1, v; st.u32 [%rd1], 1;").unwrap_err();
    assert!(fault.to_string().contains("`v`, which is read-only"), "{fault}");
}

#[test]
fn a_kernel_that_never_ends_is_stopped_at_the_stated_limit() {
    let spin = "setp.eq.u32 %p1, %t, 40; AGAIN: ld.volatile.u32 %r1, [%out]; setp.eq.and.u32 %p2, %r1, 0, %p1; @%p2 bra AGAIN; bar.sync 0;";
    for (body, thread) in [("AGAIN: bra AGAIN;", 0), (spin, 40)] {
        let fault = run(64, body).unwrap_err();
        assert_eq!((fault.kind, fault.thread[0]), (FaultKind::StepLimit, thread));
        assert!(fault.detail.contains("100000"), "{fault}");
    }
}

#[test]
fn endless_recursion_overflows_the_stack() {
    let fault = run_module(&module("call again;", ".func again() { call again; }"), 1, 1, Options::new()).unwrap_err();
    assert!(fault.detail.contains("stack overflow"), "{fault}");
}

#[test]
fn the_stack_limit_binds_only_a_kernel_whose_calls_have_no_bound() {
    let overflows = |last: &str| {
        let ptx = module(
            "call deep;",
            &format!(".func deep() {{ .local .b8 v[2000]; .reg .pred %q; setp.eq.u32 %q, 0, 1; {last} }}"),
        );
        run_module(&ptx, 1, 1, Options::new().stack_limit(1024))
            .is_err_and(|fault| fault.detail.contains("set_stack_limit"))
    };
    assert_eq!(["ret;", "@%q call deep;"].map(overflows), [false, true]);
}

#[test]
fn an_atomic_cannot_reach_local_memory_through_a_generic_address() {
    for access in ["atom.add.u32 %r1, [%rd1], 1;", "ld.relaxed.gpu.u32 %r1, [%rd1];", "st.release.sys.u32 [%rd1], 1;"] {
        let fault =
            run(1, &format!(".local .b32 v; st.local.u32 [v], 0; cvta.local.u64 %rd1, v; {access}")).unwrap_err();
        assert!(fault.detail.contains("only for global and shared memory"), "{fault}");
    }
}

#[test]
fn an_atomic_word_may_hang_over_the_end_only_to_update_a_byte_inside() {
    for space in ["global", "shared"] {
        let kind = |access: &str| {
            let access = access.replace("SPACE", space);
            kind(1, &format!(".{space} .align 4 .b8 v[5]; st.{space}.u8 [v+4], 0; {access}"))
        };
        assert_eq!(kind("ld.SPACE.b32 %r1, [v+4]; atom.SPACE.cas.b32 %r2, [v+4], %r1, 255;"), None);
        for beyond in [
            "atom.SPACE.or.b32 %r1, [v+4], 256;",
            "atom.SPACE.or.b32 %r1, [v+8], 0;",
            "atom.SPACE.add.u32 %r1, [v+4], 1;",
            "ld.SPACE.b32 %r1, [v+4];",
        ] {
            assert_eq!(kind(beyond), Some(FaultKind::OutOfBounds), "{beyond}");
        }
    }
}

#[test]
fn negating_the_least_16_bit_integer_is_refused_where_ptxas_may_get_it_wrong() {
    let body = |value: i32, negation: &str, user: &str| {
        format!(".reg .b16 %a, %b; mov.b16 %a, {value}; {negation} %a; {user} %r1, %b; st.u32 [%out], %r1;")
    };
    for negation in ["neg.s16 %b,", "abs.s16 %b,", "sub.s16 %b, 0,"] {
        assert_eq!(kind(1, &body(-32768, negation, "cvt.s32.s16")), Some(FaultKind::Unsupported));
        assert_eq!(run(1, &body(-32768, negation, "cvt.u32.u16")).unwrap(), [32768]);
        assert_eq!(run(1, &body(-32767, negation, "cvt.s32.s16")).unwrap(), [32767]);
    }
}

#[test]
fn threads_that_wait_for_each_other_at_different_barriers_are_a_deadlock() {
    assert_eq!(kind(64, "shr.u32 %r1, %t, 5; bar.sync %r1;"), Some(FaultKind::Barrier));
    assert_eq!(
        kind(32, "setp.lt.u32 %p1, %t, 9; @%p1 bar.warp.sync -1; @!%p1 barrier.sync 0;"),
        Some(FaultKind::Barrier)
    );
}

#[test]
fn a_value_shuffled_from_a_missing_lane_matters_only_if_it_is_used() {
    let shuffle = "shfl.sync.down.b32 %r1, %t, 8, 31, -1;";
    assert_eq!(kind(20, &format!("{shuffle} st.u32 [%out], %r1;")), Some(FaultKind::Barrier));
    assert_eq!(
        kind(20, &format!("{shuffle} setp.lt.u32 %p1, %t, 12; selp.u32 %r1, %r1, 0, %p1; st.u32 [%out], %r1;")),
        None
    );
}

#[test]
fn an_uninitialized_value_is_blamed_on_its_load_after_passing_through_memory() {
    let body = "ld.shared.u32 %r1, [%s];
        add.u32 %r1, %r1, 1; .local .b32 v; st.local.u32 [v], %r1;
        ld.local.u32 %r2, [v]; st.u32 [%out], %r2;";
    let fault = run(3, body).unwrap_err();
    assert_eq!((fault.kind, fault.location.unwrap().ptx_line), (FaultKind::Uninitialized, FIRST_LINE));
}

#[test]
fn a_halo_that_was_never_filled_is_uninitialized_though_it_follows_written_words() {
    let stencil = "st.shared.u32 [%s], %t; bar.sync 0; ld.shared.u32 %r1, [%s]; ld.shared.u32 %r2, [%s+4];
        add.u32 %r1, %r1, %r2; st.u32 [%out], %r1;";
    let fault = run(64, stencil).unwrap_err();
    assert_eq!((fault.kind, fault.thread), (FaultKind::Uninitialized, [63, 0, 0]));
}

#[test]
fn uninitialized_values_that_are_thrown_away_are_no_fault() {
    let body = "setp.lt.u32 %p1, %t, 5; @%p1 st.shared.u32 [%s], %t; ld.shared.u32 %r1, [%s]; mul.lo.u32 %r1, %r1, 3;
        selp.u32 %r1, %r1, 7, %p1; st.u32 [%out], %r1;";
    assert_eq!(run(7, body).unwrap(), [0, 3, 6, 9, 12, 7, 7]);
}

#[test]
fn threads_race_over_bytes_and_not_over_words() {
    let bytes = |load_at: u32| {
        format!("mov.u32 %r1, tile; add.u32 %r1, %r1, %t; st.shared.u8 [%r1], %t; ld.shared.u8 %r2, [%r1+{load_at}];")
    };
    assert_eq!([0, 1].map(|at| kind(64, &bytes(at))), [None, Some(FaultKind::Race)]);
}

#[test]
fn overwriting_what_a_bulk_store_may_still_read_is_a_race() {
    let body = |wait: &str| {
        format!(
            "st.shared.v4.u32 [tile], {{1, 2, 3, 4}}; setp.eq.u32 %p1, %t, 0; bar.sync 0; @!%p1 ret;
             cp.async.bulk.global.shared::cta.bulk_group [%out], [tile], 16; cp.async.bulk.commit_group; {wait}
             st.shared.u32 [tile+12], 5;"
        )
    };
    assert_eq!(run(4, &body("cp.async.bulk.wait_group.read 0;")).unwrap(), [1, 2, 3, 4]);
    assert_eq!(kind(4, &body("cp.async.bulk.wait_group.read 1;")), Some(FaultKind::Race));
}

#[test]
fn a_bulk_copy_over_what_was_read_needs_a_proxy_fence_on_the_way() {
    let body = |read: &str, in_consumer: &str, in_producer: &str| {
        format!(
            ".shared .align 8 .b64 empty, full; setp.eq.u32 %p1, %t, 0; setp.ge.u32 %p2, %t, 32; st.shared.u32 [%s], %t;
             @%p1 mbarrier.init.shared.b64 [empty], 32; @%p1 mbarrier.init.shared.b64 [full], 1; bar.sync 0;
             @!%p2 bra PRODUCE; {read} {in_consumer} mbarrier.arrive.shared.b64 _, [empty]; ret;
             PRODUCE: @!%p1 ret; AGAIN: mbarrier.try_wait.parity.shared.b64 %p3, [empty], 0; @!%p3 bra AGAIN; {in_producer}
             cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%out], 16, [full];"
        )
    };
    let fence = "fence.proxy.async.shared::cta;";
    for read in ["ld.shared.u32 %r1, [tile+12];", "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [tile];"] {
        for other in ["", "fence.acq_rel.cta;", "fence.proxy.async.global;"] {
            let fault = run(64, &body(read, other, "")).unwrap_err();
            assert!(fault.kind == FaultKind::Race && fault.detail.contains("no `fence.proxy.async`"), "{fault}");
        }
        assert_eq!(kind(64, &body(fence, read, "")), Some(FaultKind::Race), "a fence before the read is too early");
        assert_eq!([body(read, fence, ""), body(read, "", fence)].map(|body| kind(64, &body)), [None; 2]);
    }
    assert_eq!(kind(64, &body("ld.shared.u32 %r1, [tile+16];", "", "")), None);
}

#[test]
fn turning_checks_off_keeps_only_the_faults_that_the_hardware_has() {
    let kind = |body| run_module(&module(body, ""), 1, 64, Options::new().checks(false)).err().map(|fault| fault.kind);
    assert_eq!(kind("st.shared.u32 [tile], %t; ld.shared.u32 %r1, [%s]; st.u32 [%out], %r1;"), None);
    assert_eq!(kind("st.u32 [%out+4], 1;"), Some(FaultKind::OutOfBounds));
}

#[test]
fn a_fault_in_inlined_and_called_code_names_the_users_line_and_the_kernels() {
    let rest = r#".func helper() {
            .loc 1 20 1
            .loc 2 300 1, function_name $L__name, inlined_at 1 20 1
            trap;
        }
        .file 1 "src/my \303\251.rs"
        .file 2 "core/src/ptr.rs""#;
    let fault = run_module(&module(".loc 1 7 1\ncall helper;", rest), 1, 1, Options::new()).unwrap_err();
    let location = fault.location.unwrap();
    assert_eq!(location.user_line().unwrap().line, 20);
    assert!(
        location.to_string().starts_with("core/src/ptr.rs:300, from src/my é.rs:20, from src/my é.rs:7"),
        "{location}"
    );
}
