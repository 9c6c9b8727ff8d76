//! Streams and events: what is ordered, and that what is not ordered shows.

use std::sync::atomic::{AtomicUsize, Ordering};

use cust::context::CurrentContext;
use cust::error::CudaError;
use cust::event::{Event, EventFlags, EventStatus};
use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};
use warpsmith_driver::{api, take_failure};

use crate::support::{NON_BLOCKING, Raw, any_device, cell, ok, simulator};

fn two_streams() -> [Raw; 2] {
    [NON_BLOCKING; 2].map(Raw::new)
}

#[test]
fn a_read_that_does_not_wait_for_a_write_misses_it() {
    let _open = simulator();
    let ([writer, reader], value, seen) = (two_streams(), cell(0), cell(9));
    reader.fill(&seen, 8);
    writer.fill(&value, 1);
    reader.copy(&seen, &value);
    writer.fill(&value, 2);
    CurrentContext::synchronize().unwrap();
    assert_ne!(reader.read(&seen), [1]);

    writer.fill(&value, 3);
    assert_eq!(reader.read(&value), [2]);
}

#[test]
fn a_write_that_does_not_wait_for_a_read_overtakes_it() {
    let _open = simulator();
    let ([reader, writer], value, seen) = (two_streams(), cell(0), cell(9));
    reader.copy(&seen, &value);
    writer.fill(&value, 1);
    assert_eq!(reader.synchronize(), 0);
    assert_eq!(reader.read(&seen), [1]);
}

#[test]
fn events_order_a_write_a_read_and_another_write() {
    let _open = any_device();
    let ([writer, reader], value, seen) = (two_streams(), cell(0), cell(9));
    writer.fill(&value, 1);
    reader.wait_for(writer);
    reader.copy(&seen, &value);
    writer.wait_for(reader);
    writer.fill(&value, 2);
    assert_eq!([reader.read(&seen), writer.read(&value)], [[1], [2]]);
}

#[test]
fn the_default_stream_is_ordered_against_blocking_streams() {
    let _open = any_device();
    let (stream, value) = (Raw::new(0), cell(0));
    stream.fill(&value, 1);
    assert_eq!(value.as_host_vec().unwrap(), [1]);
    Raw::DEFAULT.fill(&value, 2);
    assert_eq!(stream.read(&value), [2]);
}

#[test]
fn a_non_blocking_stream_can_miss_a_blocking_upload_from_pageable_memory() {
    let _open = simulator();
    let stream = Raw::new(NON_BLOCKING);
    let value = DeviceBuffer::from_slice(&[5u32]).unwrap();
    assert_ne!(stream.read(&value), [5]);
    assert_eq!(value.as_host_vec().unwrap(), [5]);
}

#[test]
fn a_destroyed_streams_work_still_runs() {
    let _open = any_device();
    let (stream, value) = (Raw::new(NON_BLOCKING), cell(0));
    stream.fill(&value, 1);
    let done = stream.record();
    // SAFETY: the handles are this context's.
    unsafe {
        ok(api::cuStreamDestroy_v2(stream.0));
        ok(api::cuEventSynchronize(done));
    }
    assert_eq!(value.as_host_vec().unwrap(), [1]);
}

#[test]
fn polling_meets_not_ready_and_then_ends() {
    let _open = simulator();
    let (stream, event) = (Stream::new(StreamFlags::DEFAULT, None).unwrap(), Event::new(EventFlags::DEFAULT).unwrap());
    assert_eq!(event.query(), Ok(EventStatus::Ready));
    event.record(&stream).unwrap();
    assert_eq!([event.query(), event.query()], [Ok(EventStatus::NotReady), Ok(EventStatus::Ready)]);
    assert_eq!(take_failure(), None);
}

#[test]
fn elapsed_time_needs_two_recorded_events_with_timing() {
    let _open = any_device();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let [start, end, untimed] =
        [EventFlags::DEFAULT, EventFlags::DEFAULT, EventFlags::DISABLE_TIMING].map(|flags| Event::new(flags).unwrap());
    assert_eq!(end.elapsed_time_f32(&start), Err(CudaError::InvalidHandle));
    [&start, &end, &untimed].into_iter().try_for_each(|event| event.record(&stream)).unwrap();
    stream.synchronize().unwrap();
    assert!(end.elapsed_time_f32(&start).unwrap() >= 0.0);
    assert_eq!(untimed.elapsed_time_f32(&start), Err(CudaError::InvalidHandle));
}

#[test]
fn a_stream_that_nobody_waits_for_does_not_grow_without_bound() {
    static RAN: AtomicUsize = AtomicUsize::new(0);
    let _open = simulator();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    for turn in 0..3000 {
        stream
            .add_callback(Box::new(move || {
                _ = RAN.compare_exchange(turn, turn + 1, Ordering::SeqCst, Ordering::SeqCst)
            }))
            .unwrap();
    }
    assert!((1900..3000).contains(&RAN.load(Ordering::SeqCst)));
    stream.synchronize().unwrap();
    assert_eq!(RAN.load(Ordering::SeqCst), 3000);
}
