use warpsmith_sim::{Counters, Options, Profile};

use crate::{module, run_module};

fn profile(threads: u32, body: &str) -> Profile {
    run_module(&module(body, ".file 1 \"k.rs\""), 1, threads, Options::new().counting(true)).unwrap().1.profile.unwrap()
}

fn of_line(profile: &Profile, line: u32) -> Counters {
    profile.lines.iter().find(|(location, _)| location.user_line().is_some_and(|source| source.line == line)).unwrap().1
}

#[test]
fn a_warp_reconverges_after_a_branch_wherever_the_compiler_put_its_arms() {
    let profile = profile(
        64,
        ".loc 1 1 0\n setp.lt.u32 %p1, %t, 5; @%p1 bra RARE; add.u32 %r1, %t, 1;
         JOIN: .loc 1 2 0\n st.u32 [%out], %r1; ret;
         RARE: .loc 1 3 0\n mov.u32 %r1, 0; bra JOIN;",
    );
    let (joined, rare) = (of_line(&profile, 2), of_line(&profile, 3));
    assert_eq!((joined.warp_instructions, joined.thread_instructions, joined.global_stores.requests), (4, 128, 2));
    assert_eq!((rare.warp_instructions, rare.thread_instructions), (2, 10));
    assert_eq!((profile.total.branches, profile.total.divergent_branches), (3, 1));
}

#[test]
fn lanes_that_skip_part_of_a_loop_wait_for_the_rest_before_going_round_again() {
    let profile = profile(
        32,
        "mov.u32 %r1, 0; and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 0;
         HEAD: .loc 1 1 0\n add.u32 %r1, %r1, 1;
         .loc 1 2 0\n setp.gt.u32 %p2, %r1, 9; @%p2 bra DONE; @%p1 bra HEAD; add.u32 %r3, %r1, %t; bra HEAD;
         DONE: .loc 1 3 0\n ret;",
    );
    assert_eq!([1, 3].map(|line| of_line(&profile, line).warp_instructions), [10, 1]);
}

#[test]
fn waste_is_put_on_the_line_that_causes_it() {
    let profile = profile(
        4,
        ".loc 1 1 0\n st.shared.u32 [%s], %t;
         .loc 1 2 0\n mad.lo.u32 %s, %t, 124, %s; st.shared.u32 [%s], 0;",
    );
    assert_eq!([1, 2].map(|line| of_line(&profile, line).shared_stores.excess()), [0, 3]);
}
