//! Failures, planted on simulated devices.

use super::{PTX, Watch, assert_mentions, function, offset};
use warpsmith::{Device, Error, Module, Result, Sampling, Simulator, streamed};
use warpsmith_driver::simulated::{self, Resources};

/// Makes every kind of driver call that the runtime has, and gives a result that depends on most of them.
fn use_everything(device: &Device) -> Result<[u32; 3]> {
    let (first, second) = (device.stream()?, device.stream()?);
    let module = Module::load(device, PTX)?;
    let kernel = module.function("offset")?;
    kernel.resident_blocks(32, 50_000)?;
    device.free_memory()?;

    let (start, mut middle, mut end) = (first.upload(&[10])?, first.zeros(1)?, first.alloc(1)?);
    module.constant(&second, "step")?.write(&start)?;
    offset(&first, &kernel, start.view(), middle.view_mut())?;
    let graph = second.capture(|stream| offset(stream, &kernel, middle.view(), end.view_mut()))?;
    second.replay(&graph)?;
    first.wait(&second.record()?)?;
    first.record()?.is_done()?;

    first.texture::<u32, 1>([1], Sampling::default())?.write(&first, &end)?;
    first.texture::<u32, 2>([1, 1], Sampling::default())?.write(&second, &end)?;

    let pinned = first.queue_download(&end, device.pinned(1)?)?.wait()?;
    let [_, pinned] = second.queue_copy_on_host(pinned, device.pinned(1)?)?.wait()?;
    let mut streamed = [0];
    streamed::map(&first, [&pinned], &mut streamed, |stream, [from], to| offset(stream, &kernel, from, to))?;
    Ok([second.download(&middle)?[0], pinned[0], streamed[0]])
}

/// Runs [`use_everything`] with its `nth` call failing, and checks that nothing is left on the device afterwards.
fn with_failure(nth: u64, code: u32) -> (Result<[u32; 3]>, u64) {
    let device = Device::simulated().unwrap();
    let watch = Watch::new(&device);
    simulated::fail_call(watch.ordinal, nth, code);
    let mut outcome = None;
    let calls = watch.calls_during(|| outcome = Some(use_everything(&device)));
    drop(device);
    assert_eq!(watch.resources(), Resources::default(), "after call {nth} failed with {code}");
    (outcome.unwrap(), calls)
}

#[test]
fn each_driver_call_that_fails_gives_a_typed_error_and_leaks_nothing() {
    let (right, calls) = with_failure(0, 0);
    assert_eq!(right.unwrap(), [20, 30, 40]);
    // Out of memory, a code that cust does not know, a failed launch, and memory that is lost to the device.
    for (code, is_sticky) in
        [(2, false), (46, false), (719, true), (214, true), (226, true), (721, true), (810, true), (911, true)]
    {
        let mut errors = 0;
        for nth in 1..=calls {
            match with_failure(nth, code).0 {
                // A destructor has nobody to tell.
                Ok(result) => assert_eq!(result, [20, 30, 40], "call {nth}"),
                Err(Error::Fault(error)) if is_sticky && error.code == code => errors += 1,
                Err(Error::Driver(error)) if !is_sticky && error.code == code => errors += 1,
                Err(other) => panic!("call {nth} failed with {code}, and gave {other:?}"),
            }
        }
        assert!(errors > calls / 2, "only {errors} of {calls} failures with {code} were reported");
    }
}

#[test]
fn after_a_kernels_fault_every_call_on_the_device_names_it_and_other_devices_work() {
    let (device, other) = (Device::simulated().unwrap(), Device::simulated().unwrap());
    let (stream, bystander) = (device.stream().unwrap(), device.stream().unwrap());
    let (from, mut to) = (stream.upload(&[1, 2]).unwrap(), stream.alloc(1).unwrap());
    offset(&stream, &function(&device, "offset").unwrap(), from.view(), to.view_mut()).unwrap();

    let Err(Error::Fault(first)) = stream.synchronize() else { panic!("the fault was not reported") };
    assert_mentions::<()>(Err(Error::Fault(first.clone())), "out-of-bounds");
    let later = [bystander.download(&from).err(), stream.alloc::<u8>(1).err(), Module::load(&device, PTX).err()];
    for error in later {
        assert!(matches!(&error, Some(Error::Fault(fault)) if *fault == first), "{error:?}");
    }
    assert_eq!(use_everything(&other).unwrap(), [20, 30, 40]);
}

#[test]
fn a_device_that_ran_out_of_memory_works_once_some_is_freed() {
    let stream = Simulator::new().memory(1000).open().unwrap().stream().unwrap();
    let hog = stream.alloc::<u8>(999).unwrap();
    assert!(matches!(stream.upload(&[1u16]), Err(Error::Driver(error)) if error.name == "CUDA_ERROR_OUT_OF_MEMORY"));
    drop(hog);
    assert_eq!(stream.download(&stream.upload(&[1u16]).unwrap()).unwrap(), [1]);
}
