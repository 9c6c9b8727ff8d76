//! Stream capture and replay.

use std::ptr;

use cust::sys::CUgraph;
use warpsmith_driver::api;

use crate::support::{NON_BLOCKING, Raw, any_device, cell, code, ok};

/// The mode that leaves other threads, and so other tests on the same GPU, alone.
const THREAD_LOCAL: u32 = 1;

/// Captures what `body` queues, and gives the graph or the code of the failure.
fn capture(stream: Raw, body: impl FnOnce()) -> Result<CUgraph, u32> {
    let mut graph = ptr::null_mut();
    // SAFETY: the stream is this context's, and the result is writable.
    unsafe {
        ok(api::cuStreamBeginCapture_v2(stream.0, THREAD_LOCAL));
        body();
        match code(api::cuStreamEndCapture(stream.0, &mut graph)) {
            0 => Ok(graph),
            failed => Err(failed),
        }
    }
}

#[test]
fn a_graph_over_two_streams_runs_at_each_replay_and_not_during_capture() {
    let _open = any_device();
    let ([main, side], [first, second, third]) = ([NON_BLOCKING; 2].map(Raw::new), [1, 2, 3].map(cell));
    let graph = capture(main, || {
        main.copy(&third, &second);
        side.wait_for(main);
        side.copy(&second, &first);
        main.wait_for(side);
    });
    assert_eq!(main.read(&third), [3]);

    let mut executable = ptr::null_mut();
    // SAFETY: the handles are this context's, and the buffers outlive the replays.
    unsafe {
        ok(api::cuGraphInstantiateWithFlags(&mut executable, graph.unwrap(), 0));
        ok(api::cuGraphDestroy(graph.unwrap()));
        ok(api::cuGraphLaunch(executable, main.0));
        assert_eq!(main.read(&third), [2]);
        ok(api::cuGraphLaunch(executable, main.0));
        ok(api::cuGraphExecDestroy(executable));
    }
    assert_eq!(main.read(&third), [1]);
}

#[test]
fn waiting_or_allocating_invalidates_a_capture_and_the_stream_recovers() {
    let _open = any_device();
    let (stream, value) = (Raw::new(NON_BLOCKING), cell(0));
    assert_eq!(capture(stream, || assert_eq!(stream.synchronize(), 900)), Err(901));
    // SAFETY: the result is writable.
    let allocate = || assert_eq!(code(unsafe { api::cuMemAlloc_v2(&mut 0, 1) }), 900);
    assert_eq!(capture(stream, allocate), Err(901));
    stream.fill(&value, 1);
    assert_eq!(stream.read(&value), [1]);
}

#[test]
fn a_branch_that_is_never_joined_fails_the_capture() {
    let _open = any_device();
    let ([main, side], value) = ([NON_BLOCKING; 2].map(Raw::new), cell(0));
    let graph = capture(main, || {
        side.wait_for(main);
        side.fill(&value, 1);
    });
    assert_eq!(graph, Err(904));
}

#[test]
fn captured_work_cannot_wait_for_work_outside() {
    let _open = any_device();
    let ([main, other], value) = ([NON_BLOCKING; 2].map(Raw::new), cell(0));
    other.fill(&value, 1);
    let outside = other.record();
    // SAFETY: the handles are this context's.
    let wait = || assert_eq!(code(unsafe { api::cuStreamWaitEvent(main.0, outside, 0) }), 905);
    assert_eq!(capture(main, wait), Err(901));
}
