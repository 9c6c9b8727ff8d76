//! Events. Their times are those at which the host simulated the work, and say nothing of a GPU.

use std::ffi::c_uint;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use cust_raw::{CUevent, CUstream};

use super::capture::Mark;
use super::device::{Device, Work};
use super::handle::{give, require};
use super::queue::Point;
use crate::code::Code;
use crate::failure::Outcome;

const DISABLE_TIMING: c_uint = 2;
const INTERPROCESS: c_uint = 4;

pub(super) struct Event {
    timed: bool,
    last_record: Record,
}

#[derive(Clone)]
enum Record {
    Never,
    Queued { point: Point, time: Arc<OnceLock<Instant>> },
    Captured(Mark),
}

/// The point that the host waits for when it waits for an event.
fn point_of(device: &mut Device, event: CUevent) -> Outcome<Option<Point>> {
    match &device.events.get(event)?.last_record {
        Record::Never => Ok(None),
        Record::Queued { point, .. } => Ok(Some(*point)),
        Record::Captured(mark) => Err(device.captures.refuse_captured_event(mark)),
    }
}

pub(crate) unsafe fn create(device: &mut Device, event: *mut CUevent, flags: c_uint) -> Outcome {
    let timed = flags & DISABLE_TIMING == 0;
    require!(flags < 8 && !(timed && flags & INTERPROCESS != 0), "{flags:#x} is not a set of event flags");
    // SAFETY: the entry point's contract.
    unsafe { give(event, || Ok(device.events.insert(Event { timed, last_record: Record::Never }))) }
}

pub(crate) fn destroy(device: &mut Device, event: CUevent) -> Outcome {
    device.events.remove(event).map(drop)
}

pub(crate) fn record(device: &mut Device, event: CUevent, stream: CUstream) -> Outcome {
    device.events.get(event)?;
    let stream = device.stream(stream)?;
    let record = match device.captures.of_stream(stream)? {
        Some(capture) => Record::Captured(capture.mark(stream)?),
        None => {
            let time = Arc::new(OnceLock::new());
            let stamp = Arc::clone(&time);
            let work = Work::new(move |_| {
                stamp.get_or_init(Instant::now);
                Ok(())
            });
            Record::Queued { point: device.enqueue(stream, None, work)?, time }
        }
    };
    device.events.get_mut(event)?.last_record = record;
    Ok(())
}

/// The stream waits for the event's latest record as of this call. Recording it again changes nothing.
pub(crate) fn wait(device: &mut Device, stream: CUstream, event: CUevent, flags: c_uint) -> Outcome {
    require!(flags == 0, "the simulator does not model the wait flags {flags:#x}");
    let stream = device.stream(stream)?;
    match device.events.get(event)?.last_record.clone() {
        Record::Never => Ok(()),
        Record::Captured(mark) => device.captures.join(stream, &mark),
        Record::Queued { point, .. } => match device.captures.of_stream(stream)? {
            Some(capture) => Err(capture.invalidate(Code::STREAM_CAPTURE_ISOLATION.into())),
            None => device.enqueue(stream, Some(point), Work::nothing()).map(drop),
        },
    }
}

pub(crate) fn query(device: &mut Device, event: CUevent) -> Outcome {
    let point = point_of(device, event)?;
    device.poll(event.addr(), point)
}

pub(crate) fn synchronize(device: &mut Device, event: CUevent) -> Outcome {
    let point = point_of(device, event)?;
    device.wait_for(point)
}

pub(crate) unsafe fn elapsed_time(
    device: &mut Device,
    milliseconds: *mut f32,
    start: CUevent,
    end: CUevent,
) -> Outcome {
    let time_of = |event| match device.events.get(event)? {
        Event { timed: true, last_record: Record::Queued { time, .. } } => Ok(time.get().copied()),
        Event { timed: true, .. } => Err(Code::INVALID_HANDLE.because("the event has not been recorded")),
        Event { timed: false, .. } => Err(Code::INVALID_HANDLE.because("the event was created without timing")),
    };
    let (start, end) = time_of(start)?.zip(time_of(end)?).ok_or(Code::NOT_READY)?;
    // `duration_since` stops at zero, so one of the two terms is zero.
    let seconds = end.duration_since(start).as_secs_f32() - start.duration_since(end).as_secs_f32();
    // SAFETY: the entry point's contract.
    unsafe { give(milliseconds, || Ok(seconds * 1e3)) }
}
