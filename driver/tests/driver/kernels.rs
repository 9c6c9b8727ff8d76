//! Modules, launches and faults.

use std::ffi::{CStr, CString, c_void};
use std::ptr;

use cust::error::{CudaError, CudaResult};
use cust::launch;
use cust::memory::{CopyDestination, DeviceBuffer, DevicePointer};
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};
use warpsmith_driver::{api, simulated, take_failure};

use crate::support::{PTX, any_device, cell, code, kernels, offset, ok, simulator, simulator_with};

fn stream() -> Stream {
    Stream::new(StreamFlags::DEFAULT, None).unwrap()
}

fn increment(module: &Module, stream: &Stream, values: DevicePointer<u32>, threads: u32) -> CudaResult<()> {
    // SAFETY: the arguments suit the kernel. Only simulated devices are given bad pointers.
    unsafe { launch!(module.increment<<<1, threads, 0, stream>>>(values)) }
}

/// The code and the error log from loading `ptx`.
fn load(ptx: &str) -> (u32, String) {
    let (ptx, mut log, mut module) = (CString::new(ptx).unwrap(), [0u8; 512], ptr::null_mut());
    let mut values = [log.as_mut_ptr().cast::<c_void>(), ptr::without_provenance_mut(log.len())];
    // SAFETY: the options are the error log and its size.
    let result = unsafe {
        api::cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, [5, 6].as_mut_ptr(), values.as_mut_ptr())
    };
    (code(result), CStr::from_bytes_until_nul(&log).unwrap().to_string_lossy().into_owned())
}

#[test]
fn a_kernel_sees_its_arguments_and_constant_memory() {
    let _open = any_device();
    let (module, stream, values) = (kernels(), stream(), DeviceBuffer::from_slice(&[1u32, 2, 3]).unwrap());
    increment(&module, &stream, values.as_device_ptr(), 3).unwrap();
    module.get_global::<u32>(c"step").unwrap().copy_from(&10).unwrap();
    increment(&module, &stream, values.as_device_ptr(), 2).unwrap();
    assert_eq!(values.as_host_vec().unwrap(), [12, 13, 4]);
    assert_eq!(module.get_function("missing").unwrap_err(), CudaError::NotFound);
}

#[test]
fn ptx_that_cannot_run_is_refused_with_a_log() {
    let _open = any_device();
    let newer_target = PTX.replace("7.0", "8.7").replace("sm_75", "sm_101a");
    for (ptx, expected, clue) in [
        (PTX.replace("7.0", "99.0"), 222, "99.0"),
        (newer_target, 218, ".target"),
        (PTX.replace("mov.u32 %r0, %tid.x;", "mov.u32 %r0,, %tid.x;"), 218, "line 14"),
    ] {
        let (code, log) = load(&ptx);
        assert!(code == expected && log.contains(clue), "{code}: {log}");
    }
}

#[test]
fn architecture_specific_ptx_runs_on_that_architecture_alone() {
    let hopper = PTX.replace("7.0", "8.0").replace("sm_75", "sm_90a");
    let codes = [(8, 9), (9, 0), (10, 0)].map(|compute_capability| {
        let _open = simulator_with(simulated::Options { compute_capability, ..Default::default() });
        load(&hopper).0
    });
    assert_eq!(codes, [218, 0, 218]);
}

#[test]
fn a_shape_over_the_limits_is_refused_and_does_no_harm() {
    let _open = any_device();
    let (module, stream) = (kernels(), stream());
    // SAFETY: the kernel takes no argument and does nothing.
    let narrow = |grid: (u32, u32), block: u32, shared: u32| unsafe {
        launch!(module.narrow<<<grid, block, shared, stream>>>())
    };
    for (grid, block, shared) in [((0, 1), 1, 0), ((1, 65_536), 1, 0), ((1, 1), 65, 0), ((1, 1), 1, 49_153)] {
        assert_eq!(narrow(grid, block, shared), Err(CudaError::InvalidValue), "{grid:?} {block} {shared}");
    }
    let function = module.get_function("narrow").unwrap().to_raw();
    // SAFETY: the function is this context's.
    unsafe {
        assert_eq!(code(api::cuFuncSetAttribute(function, 8, 1 << 20)), 1);
        ok(api::cuFuncSetAttribute(function, 8, 60_000));
    }
    narrow((1, 1), 64, 60_000).unwrap();
    stream.synchronize().unwrap();
}

#[test]
fn occupancy_is_limited_by_threads_blocks_and_shared_memory() {
    let _open = simulator();
    let module = kernels();
    let function = module.get_function("increment").unwrap();
    let resident =
        |threads: u32, shared| function.max_active_blocks_per_multiprocessor(threads.into(), shared).unwrap();
    assert_eq!([resident(256, 0), resident(32, 0), resident(32, 48 << 10), resident(32, 49 << 10)], [8, 32, 4, 0]);
    assert_eq!(function.suggested_launch_configuration(0, 0.into()), Ok((8, 1024)));
}

#[test]
fn a_fault_appears_at_the_next_wait_and_in_every_later_call() {
    for (bytes, expected, word) in [(8, 700, "out-of-bounds"), (1, 716, "misaligned")] {
        let _open = simulator();
        let (module, stream, values) = (kernels(), stream(), DeviceBuffer::from_slice(&[0u32; 2]).unwrap());
        increment(&module, &stream, offset(&values, bytes), 1).unwrap();
        stream.synchronize().unwrap_err();
        let first = take_failure().unwrap();
        assert!(first.code == expected && first.detail.as_ref().unwrap().contains(word), "{first}");
        DeviceBuffer::<u8>::zeroed(1).unwrap_err();
        let later = take_failure().unwrap();
        assert_eq!((later.call, later.code, later.detail), ("cuMemAlloc_v2", first.code, first.detail));
    }
}

#[test]
fn a_kernel_that_never_ends_times_out() {
    let _open = simulator_with(simulated::Options { step_limit: 1000, ..Default::default() });
    let (module, stream) = (kernels(), stream());
    // SAFETY: the kernel takes no argument.
    unsafe { launch!(module.spin<<<1, 1, 0, stream>>>()) }.unwrap();
    assert_eq!(stream.synchronize(), Err(CudaError::LaunchTimeout));
}

#[test]
fn checks_can_be_turned_off() {
    let outcomes = [true, false].map(|checks| {
        let open = simulator();
        simulated::set_checks(open.ordinal, checks);
        // SAFETY: only the kernel reads the memory.
        let (module, stream, unwritten) = (kernels(), stream(), unsafe { DeviceBuffer::uninitialized(1) }.unwrap());
        increment(&module, &stream, unwritten.as_device_ptr(), 1).and_then(|()| stream.synchronize())
    });
    assert_eq!(outcomes, [Err(CudaError::LaunchFailed), Ok(())]);
}

#[test]
fn only_launches_made_while_counting_are_counted() {
    let open = simulator();
    let (module, stream, value) = (kernels(), stream(), cell(0));
    let run = || increment(&module, &stream, value.as_device_ptr(), 1).unwrap();
    run();
    simulated::start_counting(open.ordinal, None);
    run();
    run();
    let counted = simulated::take_counters(open.ordinal);
    let stores: Vec<_> = counted.iter().map(|(name, profile)| (&**name, profile.total.global_stores.bytes)).collect();
    assert_eq!(stores, [("increment", 4); 2]);
}

#[test]
fn printing_can_be_captured() {
    let open = simulator();
    simulated::capture_output(open.ordinal);
    let (module, stream) = (kernels(), stream());
    // SAFETY: the kernel takes no argument.
    unsafe { launch!(module.greet<<<1, 2, 0, stream>>>()) }.unwrap();
    assert_eq!([simulated::take_output(open.ordinal), simulated::take_output(open.ordinal)], ["hi\nhi\n", ""]);
}
