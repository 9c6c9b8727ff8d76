//! Allocations, copies and memsets.

use std::ptr;

use cust::error::CudaError;
use cust::memory::{AsyncCopyDestination, CopyDestination, DeviceBuffer, LockedBuffer};
use cust::stream::{Stream, StreamFlags};
use cust::sys::{CUDA_MEMCPY2D, CUmemorytype};
use warpsmith_driver::{api, simulated};

use crate::support::{any_device, cell, code, offset, ok, simulator, simulator_with};

#[test]
fn bytes_survive_an_upload_a_device_copy_and_a_download() {
    let _open = any_device();
    let values: Vec<u16> = (0..1025).collect();
    let first = DeviceBuffer::from_slice(&values).unwrap();
    let mut second = DeviceBuffer::<u16>::zeroed(1025).unwrap();
    second.copy_from(&first).unwrap();
    assert_eq!(second.as_host_vec().unwrap(), values);
}

#[test]
fn memsets_of_each_width_repeat_their_value() {
    let _open = any_device();
    let mut buffer = DeviceBuffer::from_slice(&[0u32; 3]).unwrap();
    buffer.set_8(1).unwrap();
    assert_eq!(buffer.as_host_vec().unwrap(), [0x0101_0101; 3]);
    // SAFETY: the driver checks the ranges.
    unsafe {
        ok(api::cuMemsetD16_v2(offset(&buffer, 2).as_raw(), 0x0203, 2));
        ok(api::cuMemsetD32_v2(offset(&buffer, 8).as_raw(), 7, 1));
    }
    assert_eq!(buffer.as_host_vec().unwrap(), [0x0203_0101, 0x0101_0203, 7]);
}

#[test]
fn bad_ranges_and_pointers_are_invalid_values() {
    let _open = any_device();
    let buffer = DeviceBuffer::from_slice(&[0u32; 4]).unwrap();
    let (start, mut host, mut address) = (buffer.as_device_ptr().as_raw(), [0u8; 17], 0);
    // SAFETY: the host memory is valid, and the driver checks the rest.
    let codes = unsafe {
        [
            code(api::cuMemcpyHtoD_v2(start, host.as_ptr().cast(), 17)),
            code(api::cuMemcpyDtoH_v2(host.as_mut_ptr().cast(), start + 1, 16)),
            code(api::cuMemcpyHtoD_v2(start, ptr::null(), 4)),
            code(api::cuMemsetD32_v2(start, 0, 5)),
            code(api::cuMemsetD32_v2(start + 2, 0, 1)),
            code(api::cuMemFree_v2(start + 4)),
            code(api::cuMemAlloc_v2(&mut address, 0)),
        ]
    };
    assert_eq!(codes, [1; 7]);
}

#[test]
fn running_out_of_memory_is_not_sticky() {
    let _open = simulator_with(simulated::Options { memory: 1000, ..Default::default() });
    let first = DeviceBuffer::<u8>::zeroed(600).unwrap();
    assert_eq!(DeviceBuffer::<u8>::zeroed(600).unwrap_err(), CudaError::OutOfMemory);
    assert_eq!(cust::memory::mem_get_info(), Ok((400, 1000)));
    drop(first);
    DeviceBuffer::<u8>::zeroed(1000).unwrap();
}

#[test]
fn queued_copies_touch_pinned_memory_when_they_run() {
    let _open = simulator();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let (mut source, mut target) = (LockedBuffer::new(&1u32, 1).unwrap(), LockedBuffer::new(&0u32, 1).unwrap());
    let mut buffer = cell(0);
    // SAFETY: the simulated device runs the copies on this thread, inside `synchronize`.
    unsafe {
        buffer.async_copy_from(&source, &stream).unwrap();
        buffer.async_copy_to(&mut target, &stream).unwrap();
    }
    source[0] = 2;
    assert_eq!(target[0], 0);
    stream.synchronize().unwrap();
    assert_eq!(target[0], 2);
}

#[test]
fn queued_copies_are_done_with_pageable_memory_when_they_return() {
    let _open = any_device();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let (mut buffer, mut host) = (cell(0), [1u32]);
    // SAFETY: that is the rule under test.
    unsafe {
        buffer.async_copy_from(&host, &stream).unwrap();
        host[0] = 2;
        buffer.async_copy_to(&mut host, &stream).unwrap();
    }
    assert_eq!(host, [1]);
}

/// A copy between packed host rows and pitched device memory.
fn rows(host: &mut [u8], device: u64, pitch: usize, [width, height]: [usize; 2], upload: bool) -> CUDA_MEMCPY2D {
    let (on_host, on_device) = ((CUmemorytype::CU_MEMORYTYPE_HOST, width), (CUmemorytype::CU_MEMORYTYPE_DEVICE, pitch));
    let (from, to) = if upload { (on_host, on_device) } else { (on_device, on_host) };
    let host = host.as_mut_ptr();
    CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: from.0,
        srcHost: host.cast(),
        srcDevice: device,
        srcArray: ptr::null_mut(),
        srcPitch: from.1,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: to.0,
        dstHost: host.cast(),
        dstDevice: device,
        dstArray: ptr::null_mut(),
        dstPitch: to.1,
        WidthInBytes: width,
        Height: height,
    }
}

#[test]
fn a_window_of_pitched_memory_is_copied_by_rows() {
    let _open = any_device();
    let (mut image, mut window): (Vec<u8>, _) = ((0..21).collect(), [0; 4]);
    let (mut address, mut pitch) = (0, 0);
    // SAFETY: the host memory covers each copy.
    unsafe {
        ok(api::cuMemAllocPitch_v2(&mut address, &mut pitch, 7, 3, 4));
        ok(api::cuMemcpy2D_v2(&rows(&mut image, address, pitch, [7, 3], true)));
        let whole = rows(&mut window, address, pitch, [2, 2], false);
        ok(api::cuMemcpy2D_v2(&CUDA_MEMCPY2D { srcXInBytes: 5, srcY: 1, ..whole }));
        assert_eq!(code(api::cuMemcpy2D_v2(&CUDA_MEMCPY2D { dstPitch: 1, ..whole })), 1);
    }
    assert_eq!((pitch, window), (512, [12, 13, 19, 20]));
}
