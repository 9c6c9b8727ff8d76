//! The primary context, whose lifetime is the device's own.

use std::ffi::{c_int, c_uint};

use cust_raw::{CUcontext, CUdevice, CUlimit};

use super::device::Device;
use super::handle::{give, require};
use super::route;
use crate::code::Code;
use crate::failure::Outcome;

/// The release of CUDA whose driver is imitated, as 1000 × major + 10 × minor.
const DRIVER_VERSION: c_int = 13_000;

/// The stack that each thread has in a new context, and the most that it can be given.
pub(super) const DEFAULT_STACK_BYTES: u32 = 1024;
const MAX_STACK_BYTES: usize = 512 * 1024;

pub(crate) unsafe fn retain(device: &mut Device, context: *mut CUcontext, _: CUdevice) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(context, || Ok(route::context_of(device.ordinal))) }?;
    device.retained += 1;
    Ok(())
}

pub(crate) fn release(device: &mut Device, _: CUdevice) -> Outcome {
    let unretained = || Code::INVALID_CONTEXT.because("the context is released more often than it was retained");
    device.retained = device.retained.checked_sub(1).ok_or_else(unretained)?;
    if device.retained == 0 {
        // On a GPU the queued work would have run by now, and what it printed would appear. Nobody is left to hear
        // of a fault in it.
        let _ = device.wait_for_all();
        route::unregister(device.ordinal);
    }
    Ok(())
}

/// The flags choose how a host thread waits, and here the thread that waits does the work.
pub(crate) fn set_flags(_: &mut Device, _: CUdevice, flags: c_uint) -> Outcome {
    require!(flags <= 0xff, "{flags:#x} is not a set of context flags");
    Ok(())
}

pub(crate) unsafe fn get_current(device: &mut Device, context: *mut CUcontext) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(context, || Ok(route::context_of(device.ordinal))) }
}

pub(crate) unsafe fn get_device(device: &mut Device, ordinal: *mut CUdevice) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(ordinal, || Ok(device.ordinal.cast_signed())) }
}

fn require_stack_limit(limit: c_uint) -> Outcome {
    if limit != CUlimit::CU_LIMIT_STACK_SIZE as c_uint {
        return Err(Code::NOT_SUPPORTED.because("the simulator models no limit but the stack's"));
    }
    Ok(())
}

pub(crate) unsafe fn get_limit(device: &mut Device, value: *mut usize, limit: c_uint) -> Outcome {
    require_stack_limit(limit)?;
    // SAFETY: the entry point's contract.
    unsafe { give(value, || Ok(device.stack_limit as usize)) }
}

pub(crate) fn set_limit(device: &mut Device, limit: c_uint, value: usize) -> Outcome {
    require_stack_limit(limit)?;
    require!(value <= MAX_STACK_BYTES, "a thread's stack has at most {MAX_STACK_BYTES} bytes, not {value}");
    // Work that is already queued keeps the limit that it had.
    synchronize(device)?;
    device.stack_limit = value as u32;
    Ok(())
}

pub(crate) fn synchronize(device: &mut Device) -> Outcome {
    device.captures.forbid_waiting_for_all()?;
    device.wait_for_all()
}

pub(crate) unsafe fn driver_version(_: &mut Device, version: *mut c_int) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(version, || Ok(DRIVER_VERSION)) }
}
