//! Devices, streams and kernels for the tests.

use std::ffi::c_void;
use std::ptr;

use cust::context::Context;
use cust::device::Device;
use cust::memory::{DeviceBuffer, DevicePointer};
use cust::module::Module;
use cust::sys::{CUevent, CUresult, CUstream};
use warpsmith_driver::{Availability, api, availability, simulated, take_failure};

pub const NON_BLOCKING: u32 = 1;

pub const PTX: &str = include_str!("kernels.ptx");

/// A device whose context is current.
pub struct Open {
    pub ordinal: u32,
    pub device: Device,
    pub context: Context,
}

fn open(ordinal: u32) -> Open {
    let device = Device::get_device(ordinal).unwrap();
    Open { ordinal, device, context: Context::new(device).unwrap() }
}

pub fn simulator_with(options: simulated::Options) -> Open {
    open(simulated::register(options))
}

pub fn simulator() -> Open {
    simulator_with(simulated::Options::default())
}

/// A GPU where there is one, and otherwise a simulated device.
pub fn any_device() -> Open {
    if matches!(availability(), Availability::Gpus(_)) { open(0) } else { simulator() }
}

pub fn kernels() -> Module {
    Module::from_ptx(PTX, &[]).unwrap()
}

#[track_caller]
pub fn ok(result: CUresult) {
    assert_eq!(result, CUresult::CUDA_SUCCESS, "{:?}", take_failure());
}

/// The real code of a call that has just returned.
pub fn code(result: CUresult) -> u32 {
    take_failure().map_or(result as u32, |failure| failure.code)
}

/// A raw stream and the calls on it, since cust can make no non-blocking one.
#[derive(Clone, Copy)]
pub struct Raw(pub CUstream);

impl Raw {
    pub const DEFAULT: Self = Self(ptr::null_mut());

    pub fn new(flags: u32) -> Self {
        let mut stream = ptr::null_mut();
        // SAFETY: the result is writable.
        ok(unsafe { api::cuStreamCreate(&mut stream, flags) });
        Self(stream)
    }

    pub fn fill(self, buffer: &DeviceBuffer<u32>, value: u32) {
        // SAFETY: the driver checks the range.
        ok(unsafe { api::cuMemsetD32Async(buffer.as_device_ptr().as_raw(), value, buffer.len(), self.0) });
    }

    pub fn copy(self, to: &DeviceBuffer<u32>, from: &DeviceBuffer<u32>) {
        let [to_address, from_address] = [to, from].map(|buffer| buffer.as_device_ptr().as_raw());
        // SAFETY: the driver checks the ranges.
        ok(unsafe { api::cuMemcpyDtoDAsync_v2(to_address, from_address, 4 * from.len(), self.0) });
    }

    pub fn read(self, buffer: &DeviceBuffer<u32>) -> Vec<u32> {
        let mut values = vec![0; buffer.len()];
        let (to, from) = (values.as_mut_ptr().cast::<c_void>(), buffer.as_device_ptr().as_raw());
        // SAFETY: a copy to pageable memory has finished when the call returns.
        ok(unsafe { api::cuMemcpyDtoHAsync_v2(to, from, 4 * values.len(), self.0) });
        values
    }

    pub fn record(self) -> CUevent {
        let mut event = ptr::null_mut();
        // SAFETY: the result is writable, and the handles are this context's.
        unsafe {
            ok(api::cuEventCreate(&mut event, 0));
            ok(api::cuEventRecord(event, self.0));
        }
        event
    }

    pub fn wait_for(self, other: Self) {
        // SAFETY: the handles are this context's.
        ok(unsafe { api::cuStreamWaitEvent(self.0, other.record(), 0) });
    }

    pub fn synchronize(self) -> u32 {
        // SAFETY: the handle is this context's.
        code(unsafe { api::cuStreamSynchronize(self.0) })
    }
}

/// A buffer whose one element has reached the device.
pub fn cell(value: u32) -> DeviceBuffer<u32> {
    let buffer = DeviceBuffer::from_slice(&[value]).unwrap();
    assert_eq!(Raw::DEFAULT.synchronize(), 0);
    buffer
}

pub fn offset(buffer: &DeviceBuffer<u32>, bytes: u64) -> DevicePointer<u32> {
    DevicePointer::from_raw(buffer.as_device_ptr().as_raw() + bytes)
}
