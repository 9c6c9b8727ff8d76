//! Devices, contexts and failures.

use cust::context::{Context, CurrentContext};
use cust::device::{Device, DeviceAttribute};
use cust::error::CudaError;
use cust::memory::DeviceBuffer;
use warpsmith_driver::{Availability, api, availability, simulated, take_failure};

use crate::support::{NON_BLOCKING, Raw, any_device, cell, ok, simulator, simulator_with};

fn attribute(device: Device, number: u32) -> i32 {
    let mut value = 0;
    // SAFETY: the result is writable.
    ok(unsafe { api::cuDeviceGetAttribute(&mut value, number, device.as_raw()) });
    value
}

#[test]
fn simulated_devices_are_not_counted_as_gpus() {
    let _open = simulator();
    match availability() {
        Availability::Gpus(count) => assert_eq!(Device::num_devices(), Ok(count)),
        Availability::NoDriver(_) | Availability::NoGpu => assert!(cust::init(cust::CudaFlags::empty()).is_err()),
        Availability::Failing(failure) => panic!("{failure}"),
    }
}

#[test]
fn a_missing_driver_is_no_device_with_the_loaders_reason() {
    let Availability::NoDriver(reason) = availability() else {
        return skip("this machine has an NVIDIA driver");
    };
    assert!(reason.contains("libcuda"), "{reason}");
    assert_eq!(Device::num_devices(), Err(CudaError::NoDevice));
    let failure = take_failure().unwrap();
    assert_eq!((failure.call, failure.code, &*failure.name), ("cuDeviceGetCount", 100, "CUDA_ERROR_NO_DEVICE"));
    assert_eq!(CudaError::NoDevice.to_string(), "\"no CUDA device was found\"");
}

#[test]
fn other_libraries_cannot_bind_to_our_entry_points() {
    let process = libloading::os::unix::Library::this();
    // SAFETY: the symbol is only compared.
    let found = unsafe { process.get::<*const ()>("cuMemAlloc_v2") }.ok().map(|symbol| *symbol);
    assert_ne!(found, Some(api::cuMemAlloc_v2 as *const ()));
}

#[test]
fn a_device_and_its_memory_go_away_with_the_last_release() {
    let open = simulator();
    let (ordinal, second) = (open.ordinal, Context::new(open.device).unwrap());
    std::mem::forget(cell(1));
    drop(open.context);
    assert_eq!(simulated::live_resources(ordinal).device_bytes, 4);
    drop(second);
    assert_eq!(Device::get_device(ordinal), Err(CudaError::InvalidDevice));
    assert_eq!(CurrentContext::synchronize(), Err(CudaError::ContextIsDestroyed));
}

#[test]
fn calls_go_to_the_threads_current_context() {
    let (first, second) = (simulator(), simulator());
    let _on_second = cell(2);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            CurrentContext::set_current(&first.context).unwrap();
            std::mem::forget(DeviceBuffer::from_slice(&[0u8; 7]).unwrap());
        });
    });
    assert_eq!([first.ordinal, second.ordinal].map(|ordinal| simulated::live_resources(ordinal).device_bytes), [7, 4]);
    assert_eq!(CurrentContext::get_device(), Ok(second.device));
}

#[test]
fn a_handle_from_another_device_is_refused() {
    let _first = simulator();
    let stream = Raw::new(NON_BLOCKING);
    let _second = simulator();
    assert_eq!(stream.synchronize(), 400);
}

#[test]
fn a_call_that_is_not_simulated_links_and_says_so() {
    let _open = simulator();
    assert_eq!(cust::memory::UnifiedBuffer::new(&0u8, 1).unwrap_err(), CudaError::NotSupported);
    assert_eq!(take_failure().unwrap().call, "cuMemAllocManaged");
}

#[test]
fn each_generation_reports_its_own_limits() {
    for (compute_capability, threads, opt_in) in
        [((7, 5), 1024, 65_536), ((8, 0), 2048, 166_912), ((8, 6), 1536, 101_376), ((9, 0), 2048, 232_448)]
    {
        let device = simulator_with(simulated::Options { compute_capability, ..Default::default() });
        assert_eq!(device.device.get_attribute(DeviceAttribute::MaxThreadsPerMultiprocessor), Ok(threads));
        assert_eq!(attribute(device.device, 97), opt_in);
    }
}

#[test]
#[ignore = "it needs a GPU"]
fn the_limits_are_the_same_on_a_gpu_of_that_generation() {
    assert!(matches!(availability(), Availability::Gpus(_)), "this test needs a GPU");
    let gpu = any_device();
    let compute_capability = (attribute(gpu.device, 75) as u32, attribute(gpu.device, 76) as u32);
    let twin = simulator_with(simulated::Options { compute_capability, ..Default::default() });
    let limits = (1..=12).chain([14, 39, 51, 81, 82, 97, 106, 111, 120, 127]).chain(21..=26).chain(69..=72);
    let of = |device| limits.clone().map(|number| (number, attribute(device, number))).collect::<Vec<_>>();
    assert_eq!(of(twin.device), of(gpu.device));
}

#[test]
fn a_code_that_cust_lacks_reaches_it_as_unknown_and_is_kept() {
    let open = simulator();
    simulated::fail_call(open.ordinal, 1, 46);
    assert_eq!(CurrentContext::synchronize(), Err(CudaError::UnknownError));
    let failure = take_failure().unwrap();
    assert_eq!((failure.call, failure.code, &*failure.name), ("cuCtxSynchronize", 46, "CUDA_ERROR_DEVICE_UNAVAILABLE"));
    assert_eq!(take_failure(), None);
}

#[test]
fn only_the_chosen_call_fails_unless_its_code_is_sticky() {
    let open = simulator();
    let three_calls = || [(); 3].map(|()| Raw::DEFAULT.synchronize());
    simulated::fail_call(open.ordinal, 2, 2);
    assert_eq!(three_calls(), [0, 2, 0]);
    simulated::fail_call(open.ordinal, 2, 719);
    assert_eq!(three_calls(), [0, 719, 719]);
}

#[test]
fn resources_are_freed_even_after_a_fault() {
    let open = simulator();
    let buffer = cell(1);
    simulated::fail_call(open.ordinal, 1, 700);
    drop(buffer);
    assert_eq!(take_failure().unwrap().code, 700);
    assert_eq!(simulated::live_resources(open.ordinal), simulated::Resources::default());
}

/// Says why a test did not run. The harness would swallow `eprintln!`.
fn skip(reason: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {reason}\n").as_bytes()).unwrap();
}
