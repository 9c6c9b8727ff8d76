use warpsmith::{Error, Launch};
use warpsmith_test_kernels::stack::*;

use crate::{Bench, failures::alone, ptx};

fn recurse_to(bench: &Bench, depth: u32) -> warpsmith::Result<u32> {
    let mut output = bench.zeros(1);
    bench.launch(recurse(), Launch::new(1, 1), (depth, &mut output))?;
    Ok(bench.read(&output)[0])
}

#[test]
fn recursion_200_deep_works() {
    assert_eq!(recurse_to(&Bench::new(), 200).unwrap(), descend(200));
}

#[test]
fn a_float_can_be_formatted() {
    let (bench, x) = (Bench::new(), -1234.1e-7);
    let expected = format!("{x} {x:.20} {:e}", x as f32);
    let mut output = bench.zeros(expected.len());
    bench.run(format_floats(), 1, (x, &mut output));
    assert_eq!(String::from_utf8(bench.read(&output)).unwrap(), expected);
}

#[test]
fn a_stack_overflow_says_how_to_raise_the_limit() {
    alone(|| {
        let Err(Error::Fault(fault)) = recurse_to(&Bench::new(), 5000) else { panic!("the kernel did not fault") };
        for part in ["stack overflow", "16384 bytes", "`Device::set_stack_limit`"] {
            assert!(fault.to_string().contains(part), "`{part}` is not in: {fault}");
        }
    });
}

#[test]
fn a_raised_limit_allows_deeper_recursion() {
    alone(|| {
        let bench = Bench::new();
        assert!(matches!(bench.0.device().set_stack_limit(1 << 20), Err(Error::Invalid(_))));
        bench.0.device().set_stack_limit(40 * 1024).unwrap();
        assert_eq!(recurse_to(&bench, 1200).unwrap(), descend(1200));
    });
}

#[test]
fn a_kernel_that_recurses_can_first_be_launched_inside_a_capture() {
    alone(|| {
        let bench = Bench::new();
        let mut output = bench.zeros(1);
        // SAFETY: one thread writes the one element.
        let launch =
            |stream: &_| unsafe { crate::KERNELS.launch(stream, recurse(), Launch::new(1, 1), (200u32, &mut output)) };
        bench.0.replay(&bench.0.capture(launch).unwrap()).unwrap();
        assert_eq!(bench.read(&output), [descend(200)]);
    });
}

#[test]
fn a_stack_with_a_bound_needs_no_limit() {
    assert!(!ptx("large_frame").contains("The stack has no bound"));
    let bench = Bench::new();
    let mut output = bench.zeros(1);
    bench.run(large_frame(), 1, (1999usize, &mut output));
    assert_eq!(bench.read(&output), [8]);
}
