//! Capture and replay.

use super::{Watch, assert_mentions, function, offset, stream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use warpsmith::{Device, reduction, vector};

#[test]
fn a_graph_of_ops_runs_only_when_replayed_and_reads_current_data() {
    let stream = stream();
    let [mut x, mut y] = [1, 0].map(|value| stream.upload(&[value; 1025]).unwrap());
    let mut total = stream.zeros::<i64>(1).unwrap();
    let step = stream.capture(|stream| {
        vector::axpy(stream, 2, &x, &mut y)?;
        reduction::sum_into(stream, &y, &mut total)
    });
    let step = step.unwrap();
    assert_eq!(stream.download(&total).unwrap(), [0]);
    stream.replay(&step).unwrap();
    stream.upload_into(&[10; 1025], &mut x).unwrap();
    stream.replay(&step).unwrap();
    assert_eq!(stream.download(&total).unwrap(), [22 * 1025]);
}

#[test]
fn a_graph_keeps_its_buffers_and_kernels_and_may_be_dropped_or_forgotten_while_it_runs() {
    let stream = stream();
    for get_rid_of in [drop, std::mem::forget] {
        let mut output = stream.zeros(1).unwrap();
        let graph = stream.capture(|stream| {
            let (kernel, input, mut middle) =
                (function(stream.device(), "offset")?, stream.upload(&[5])?, stream.alloc(1)?);
            offset(stream, &kernel, input.view(), middle.view_mut())?;
            drop(stream.alloc::<u8>(1)?);
            offset(stream, &kernel, middle.view(), output.view_mut())
        });
        let graph = graph.unwrap();
        stream.replay(&graph).unwrap();
        get_rid_of(graph);
        assert_eq!(stream.download(&output).unwrap(), [7]);
    }
}

#[test]
fn a_replay_is_ordered_against_other_streams_uses_of_its_buffers() {
    let replayer = stream();
    let other = replayer.device().stream().unwrap();
    let [mut input, mut output] = [0u8; 2].map(|value| replayer.upload(&[value]).unwrap());
    let graph = replayer.capture(|stream| stream.copy(&input, &mut output)).unwrap();
    other.fill_bytes(&mut input, 1).unwrap();
    replayer.replay(&graph).unwrap();
    other.fill_bytes(&mut input, 2).unwrap();
    assert_eq!(other.download(&output).unwrap(), [1]);
}

#[test]
fn a_replay_is_one_driver_call() {
    let device = Device::simulated().unwrap();
    let (stream, watch) = (device.stream().unwrap(), Watch::new(&device));
    let (x, mut y) = (stream.upload(&[1]).unwrap(), stream.zeros(1).unwrap());
    let graph = stream.capture(|stream| (0..10).try_for_each(|_| vector::axpy(stream, 1, &x, &mut y))).unwrap();
    assert_eq!(watch.calls_during(|| stream.replay(&graph).unwrap()), 1);
    assert_eq!(stream.download(&y).unwrap(), [10]);
}

#[test]
fn what_a_graph_cannot_do_is_refused_and_the_capture_goes_on() {
    let stream = stream();
    let (mut value, empty) = (stream.upload(&[0u8]).unwrap(), stream.capture(|_| Ok(())).unwrap());
    let graph = stream.capture(|inner| {
        let refusals = [
            inner.synchronize(),
            inner.download(&value).map(drop),
            inner.record().map(drop),
            inner.wait(&stream.record()?),
            inner.queue_upload(stream.device().pinned(1)?, &mut value).map(drop),
            inner.replay(&empty),
            inner.capture(|_| Ok(())).map(drop),
        ];
        refusals.into_iter().for_each(|refusal| assert_mentions(refusal, "inside a capture"));
        inner.fill_bytes(&mut value, 3)
    });
    stream.replay(&empty).unwrap();
    stream.replay(&graph.unwrap()).unwrap();
    assert_eq!(stream.download(&value).unwrap(), [3]);
}

#[test]
fn a_capture_that_fails_or_panics_runs_nothing_and_its_stream_cannot_be_used_afterwards() {
    let stream = stream();
    let (mut value, mut escaped) = (stream.upload(&[1u8]).unwrap(), None);
    let failed = stream.capture(|inner| {
        escaped = Some(inner.clone());
        inner.fill_bytes(&mut value, 2)?;
        value.slice(5..).map(drop)
    });
    assert_mentions(failed, "does not lie within");
    assert_mentions(escaped.unwrap().fill_bytes(&mut value, 3), "capture has ended");
    let panics =
        || stream.capture(|inner| inner.fill_bytes(&mut value, 4).map(|()| std::panic::resume_unwind(Box::new(()))));
    assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
    assert_eq!(stream.download(&value).unwrap(), [1]);
}

#[test]
fn a_reader_on_another_thread_never_sees_half_a_replay() {
    let stream = stream();
    let mut pair = stream.upload(&[1u8, 1]).unwrap();
    let graphs = [1, 2].map(|byte| {
        stream.capture(|stream| (0..2).try_for_each(|at| stream.fill_bytes(pair.slice_mut(at..=at)?, byte))).unwrap()
    });
    let reader = stream.device().stream().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| graphs.iter().cycle().take(400).for_each(|graph| stream.replay(graph).unwrap()));
        for _ in 0..200 {
            let seen = reader.download(&pair).unwrap();
            assert_eq!(seen[0], seen[1]);
        }
    });
}

#[test]
fn what_only_a_capture_has_filled_cannot_be_read_before_a_replay() {
    let stream = stream();
    let (mut uploaded, mut cleared, mut copy) = (None, stream.alloc(1).unwrap(), stream.alloc(1).unwrap());
    let fill = stream.capture(|stream| {
        uploaded = Some(stream.upload(&[5u8])?);
        stream.fill_bytes(&mut cleared, 0)
    });
    let uploaded = uploaded.unwrap();
    let read = stream.capture(|stream| stream.copy(&uploaded, &mut copy)).unwrap();
    assert_mentions(stream.download(&uploaded), "replay that graph first");
    assert_mentions(stream.replay(&read), "replay that graph first");
    assert_mentions(stream.download(&copy), "replay that graph first");
    stream.upload_into(&[9u8], &mut cleared).unwrap();
    assert_eq!(stream.download(&cleared).unwrap(), [9]);
    [fill.unwrap(), read].iter().for_each(|graph| stream.replay(graph).unwrap());
    assert_eq!(stream.download(&copy).unwrap(), [5]);
}
