//! Loading PTX and launching it.

use super::{PTX, Watch, assert_mentions, function, offset, stream};
use warpsmith::{Arguments, Device, Error, Launch, Module, reduction, vector};

#[test]
fn a_scalar_an_aligned_struct_and_a_u128_arrive_intact() {
    let stream = stream();
    let (echo, mut out) = (function(stream.device(), "echo").unwrap(), stream.alloc::<u64>(5).unwrap());
    let mut arguments = Arguments::new();
    arguments.value(1u32).value([2u64, 3]).value(5u128 << 64 | 4).pointer_mut(&mut out);
    // SAFETY: one thread writes five elements.
    unsafe { echo.launch(&stream, Launch::new(1, 1), &arguments) }.unwrap();
    drop(arguments);
    assert_eq!(stream.download(&out).unwrap(), [1, 2, 3, 4, 5]);
}

#[test]
fn a_missing_or_wrong_sized_argument_or_a_bad_shape_is_refused_before_the_driver_sees_it() {
    let device = Device::simulated().unwrap();
    let (stream, kernel, watch) = (device.stream().unwrap(), function(&device, "offset").unwrap(), Watch::new(&device));
    // SAFETY: every launch is refused.
    let launch = |shape, arguments: &Arguments<'_>| unsafe { kernel.launch(&stream, shape, arguments) };
    let calls = watch.calls_during(|| {
        let one = Launch::new(1, 1);
        assert_mentions(launch(one, Arguments::new().value(0u64)), "takes 2 arguments, not 1");
        assert_mentions(launch(one, Arguments::new().value(0u64).value(0u32)), "must be 8 bytes, not 4");
        for (shape, words) in [
            (Launch::new(0, 1), "no threads"),
            (Launch::new(1, (32, 33)), "1056 threads"),
            (Launch::new((1, 65_536), 1), "65535"),
            (one.shared(usize::MAX), "shared memory"),
        ] {
            assert_mentions(launch(shape, Arguments::new().value(0u64).value(0u64)), words);
        }
    });
    assert_eq!(calls, 0);
}

#[test]
fn ptx_that_does_not_load_gives_the_log_and_the_cause() {
    let device = Device::gpu_or_simulated().unwrap();
    for (ptx, name, clue) in [
        (PTX.replace("7.0", "99.0"), "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "99.0"),
        (PTX.replace("sm_75", "sm_101a"), "CUDA_ERROR_INVALID_PTX", ".target"),
        (PTX.replace("%r0, %tid.x", "%r0,, %tid.x"), "CUDA_ERROR_INVALID_PTX", "line 13"),
    ] {
        let Err(Error::Driver(error)) = Module::load(&device, ptx) else { panic!("{name} was expected") };
        assert!(error.name == name && error.log.as_ref().is_some_and(|log| log.contains(clue)), "{error}");
    }
}

#[test]
fn a_kernel_on_each_of_two_streams_sees_the_constant_that_was_written_for_it() {
    let first = stream();
    let (second, module) = (first.device().stream().unwrap(), Module::load(first.device(), PTX).unwrap());
    let (kernel, zero) = (module.function("offset").unwrap(), first.zeros(1).unwrap());
    let [mut ten, mut twenty] = [10, 20].map(|step| first.upload(&[step]).unwrap());
    for (stream, step) in [(&first, &mut ten), (&second, &mut twenty)] {
        let mut constant = module.constant(stream, "step").unwrap();
        constant.write(step.view()).unwrap();
        offset(stream, &kernel, zero.view(), step.view_mut()).unwrap();
    }
    assert_eq!([first.download(&ten).unwrap(), second.download(&twenty).unwrap()], [[10], [20]]);
}

#[test]
fn a_small_op_is_one_driver_call_once_it_has_run() {
    let device = Device::simulated().unwrap();
    let (stream, watch) = (device.stream().unwrap(), Watch::new(&device));
    let (x, mut y, mut total) =
        (stream.upload(&[1f32; 100]).unwrap(), stream.zeros(100).unwrap(), stream.alloc(1).unwrap());
    let (kernel, from, mut to) =
        (function(&device, "offset").unwrap(), stream.zeros::<u32>(256).unwrap(), stream.alloc::<u32>(256).unwrap());
    let mut three_launches = || {
        vector::axpy(&stream, 2.0, &x, &mut y).unwrap();
        reduction::sum_into(&stream, &y, &mut total).unwrap();
        // SAFETY: the block has at most 256 threads.
        unsafe { kernel.launch(&stream, Launch::over(1), Arguments::new().pointer(&from).pointer_mut(&mut to)) }
            .unwrap();
    };
    three_launches();
    assert_eq!(watch.calls_during(three_launches), 3);
    assert_eq!(stream.download(&total).unwrap(), [400.0]);
}
