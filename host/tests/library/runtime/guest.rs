//! A stream and an allocator that are a framework's, which a pool of our own stands for here.

use super::assert_mentions;
use std::cell::RefCell;
use std::ptr::null_mut;
use warpsmith::array::{self, guest};
use warpsmith::op::DType;
use warpsmith::{Buffer, Device, Result, Stream};
use warpsmith_driver::api;

type Request = (String, Vec<usize>);

thread_local! {
    /// The framework's memory, and what it has been asked for.
    static HEAP: RefCell<(u64, Vec<Request>)> = RefCell::default();
}

const BLOCK: usize = 1 << 17;

fn allocate(_: &Stream, dtype: &str, shape: &[usize]) -> Option<Result<(guest::Keeper, u64)>> {
    HEAP.with_borrow_mut(|(start, asked)| {
        asked.push((dtype.into(), shape.into()));
        Some(Ok((Box::new(()) as _, *start + (asked.len() * BLOCK) as u64)))
    })
}

/// The framework's stream, its memory, and our handle of that stream.
fn visit() -> (Stream, Buffer<u8>, Stream) {
    let theirs = Device::gpu_or_simulated().unwrap().stream().unwrap();
    let mut heap = theirs.alloc(16 * BLOCK).unwrap();
    HEAP.set((theirs.lend_address_mut(&mut heap).unwrap(), Vec::new()));
    // SAFETY: the tests drop it first, and no block of the heap is ever reused.
    let ours = unsafe {
        let borrowed = theirs.device().borrow_stream(theirs.as_cust().unwrap().as_inner()).unwrap();
        guest::with_allocator(&borrowed, allocate)
    };
    (theirs, heap, ours)
}

#[test]
fn arrays_and_buffers_come_from_the_framework() {
    let (_theirs, _heap, stream) = visit();
    let x = stream.upload(&[1i16, 2, 3]).unwrap();
    assert_eq!(array::mul(&stream, &x, &x).unwrap().to_vec(&stream).unwrap(), [1, 4, 9]);
    assert_eq!(HEAP.take().1, [("uint8".into(), vec![6]), ("int16".into(), vec![3])]);
}

#[test]
fn the_frameworks_stream_follows_whatever_else_used_its_memory() {
    let (_theirs, heap, stream) = visit();
    let (other, mut lent) = (stream.device().stream().unwrap(), stream.alloc::<u8>(2).unwrap());
    other.fill_bytes(&mut lent, 7).unwrap();
    drop(lent);
    assert_eq!(stream.download(heap.slice(BLOCK..BLOCK + 2).unwrap()).unwrap(), [7, 7]);
}

#[test]
fn a_lent_array_stays_on_its_stream() {
    let (theirs, heap, stream) = visit();
    // SAFETY: the heap outlives it, and it is only read.
    let x =
        unsafe { guest::view(&stream, theirs.lend_address(&heap).unwrap(), DType::F32, (&[4], &[0]), false) }.unwrap();
    assert_mentions(
        array::packed(&stream.device().stream().unwrap(), x.view()),
        "only on the stream that came with it",
    );
    assert_mentions(stream.capture(|stream| array::packed(stream, x.view()).map(drop)), "or for a capture");
}

#[test]
fn the_frameworks_capture_records_ops_and_refuses_waits() {
    let (theirs, _heap, stream) = visit();
    let (mut x, raw) = (stream.upload(&[1.0f32; 5000]).unwrap(), theirs.as_cust().unwrap().as_inner());
    let (mut graph, mut executable, relaxed) = (null_mut(), null_mut(), 2);
    // SAFETY: the stream is alive.
    unsafe { api::cuStreamBeginCapture_v2(raw, relaxed) };
    let total = array::sum(&stream, &array::add(&stream, &x, &x).unwrap(), ..).unwrap();
    assert_mentions(total.to_vec(&stream), "download inside a capture");
    assert_mentions(stream.upload(&[1]), "upload inside a capture");
    // SAFETY: the results are writable.
    unsafe { (api::cuStreamEndCapture(raw, &mut graph), api::cuGraphInstantiateWithFlags(&mut executable, graph, 0)) };
    for value in [2.0, 3.0] {
        stream.upload_into(&[value; 5000], &mut x).unwrap();
        // SAFETY: the heap outlives the replay.
        unsafe { api::cuGraphLaunch(executable, raw) };
        assert_eq!(total.to_vec(&stream).unwrap(), [10_000.0 * value]);
    }
}
