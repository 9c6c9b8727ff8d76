//! Copies between the host and the device.

use super::{Watch, assert_mentions, stream};
use warpsmith::Device;

const MIB: usize = 1 << 20;

/// Bytes with a period that divides no piece of a transfer, so a piece in the wrong place shows.
fn pattern(len: usize) -> Vec<u8> {
    let mut bytes = (0..251).collect::<Vec<u8>>().repeat(len / 251 + 1);
    bytes.truncate(len);
    bytes
}

#[test]
fn slices_of_any_length_survive_the_round_trip() {
    let stream = stream();
    for len in [0, 1, 2, 31, 33, 1000, 1025, 2 * MIB, 4 * MIB + 1, 17 * MIB + 3] {
        let bytes = pattern(len);
        assert!(stream.download(&stream.upload(&bytes).unwrap()).unwrap() == bytes, "{len} bytes");
    }
}

#[test]
fn a_transfer_to_a_sub_slice_leaves_its_neighbours() {
    let stream = stream();
    let mut buffer = stream.upload(&[9u16; 5]).unwrap();
    stream.upload_into(&[1, 2, 3], buffer.slice_mut(1..4).unwrap()).unwrap();
    assert_eq!(stream.download(&buffer).unwrap(), [9, 1, 2, 3, 9]);
    assert_eq!(stream.download(buffer.slice(3..).unwrap()).unwrap(), [3, 9]);
    assert_mentions(stream.upload_into(&[1, 2], &mut buffer), "2 elements into a place for 5");
    assert_mentions(stream.download_into(&buffer, &mut [0; 6]), "5 elements into a place for 6");
}

#[test]
fn transfers_reuse_a_few_pinned_buffers() {
    let device = Device::simulated().unwrap();
    let (stream, watch, mut bytes) = (device.stream().unwrap(), Watch::new(&device), pattern(12 * MIB));
    let mut buffer = stream.upload(&bytes).unwrap();
    let after_one = watch.resources();
    stream.download_into(&buffer, &mut bytes).unwrap();
    stream.upload_into(&bytes, &mut buffer).unwrap();
    assert_eq!(watch.resources(), after_one);
    assert!((1..bytes.len()).contains(&after_one.pinned_bytes));
}

#[test]
fn a_queued_copy_gives_its_memory_back_when_done() {
    let stream = stream();
    let (mut buffer, mut memory) = (stream.alloc(2).unwrap(), stream.device().pinned::<u32>(2).unwrap());
    assert_eq!(*memory, [0, 0]);
    memory.copy_from_slice(&[1, 2]);
    let mut memory = stream.queue_upload(memory, &mut buffer).unwrap().wait().unwrap();
    memory.fill(0);
    assert_eq!(*stream.queue_download(&buffer, memory).unwrap().wait().unwrap(), [1, 2]);
}

#[test]
fn copies_within_the_host_work_blocking_and_queued() {
    let stream = stream();
    let [mut from, to] = [(); 2].map(|()| stream.device().pinned::<u32>(2).unwrap());
    stream.copy_on_host(&[1, 2], &mut from).unwrap();
    let [from, to] = stream.queue_copy_on_host(from, to).unwrap().wait().unwrap();
    assert_eq!([&*from, &*to], [[1, 2]; 2]);
    assert_mentions(stream.queue_copy_on_host(from, stream.device().pinned(3).unwrap()), "2 elements");
}

#[test]
fn dropping_or_forgetting_a_queued_copy_is_harmless() {
    let stream = stream();
    for get_rid_of in [drop, std::mem::forget] {
        let (mut buffer, mut memory) = (stream.zeros(1).unwrap(), stream.device().pinned::<u32>(1).unwrap());
        memory[0] = 7;
        get_rid_of(stream.queue_upload(memory, &mut buffer).unwrap());
        assert_eq!(stream.download(&buffer).unwrap(), [7]);
    }
}

#[test]
fn a_length_that_no_memory_holds_is_an_error() {
    let stream = stream();
    assert_mentions(stream.alloc::<u64>(usize::MAX / 4), "cannot fit in memory");
    assert_mentions(stream.alloc::<u8>(1 << 50), "CUDA_ERROR_OUT_OF_MEMORY");
    assert_eq!(stream.download(&stream.upload(&[1]).unwrap()).unwrap(), [1]);
}
