//! Safe calls that are used as nobody meant them. The simulator would report any race or stray access.

use crate::refusal;
use warpsmith::array::{self, Counted, Direction, Segments};
use warpsmith::op::{Op, Problem};
use warpsmith::raytrace::{Hit, Scene};
use warpsmith::sparse::Csr;
use warpsmith::{Config, Device, Error, Result, Stream};

fn simulated() -> Stream {
    Device::simulated().unwrap().stream().unwrap()
}

/// Each variant's own shape, with one part replaced by what no tuner would try.
fn odd_configs(op: &Op, stream: &Stream, problem: Problem) -> Vec<Config> {
    let odd = |own: Config| {
        let blocks = [(0, 1, 1), (1, 1, 1), (33, 1, 1), (32, 1, 2), (2048, 1, 1)].map(|it| own.clone().with_block(it));
        let others = [own.clone().with_items(0), own.clone().with_items(3), own.clone().with_items(u32::MAX)];
        blocks.into_iter().chain(others).chain([own.clone().with_grid(0), own.with_grid(1)])
    };
    op.variants(stream.device(), problem.dtype).iter().flat_map(|it| odd(it.default_config().clone())).collect()
}

#[test]
fn any_imposed_config_gives_the_right_result_or_a_refusal() {
    let mut failures = Vec::new();
    for op in warpsmith::built_in() {
        let mut stream = simulated();
        let mut problem = op.usual_problem(stream.device());
        let most = [1001, 37, 37, 64][problem.size.as_slice().len() - 1];
        let extents = problem.size.as_slice().iter().map(|&extent| extent.min(most).to_string());
        problem.size = Vec::from_iter(extents).join("x").parse().unwrap();
        for config in odd_configs(&op, &stream, problem) {
            let outcome = op.case(&stream, problem).unwrap().check(&stream.with_config(config.clone()));
            match outcome.map(|verdict| verdict.mismatch) {
                Ok(None) | Err(Error::Unsupported(_) | Error::Invalid(_)) => {}
                other => {
                    failures.push(format!("{} as `{config}`: {other:?}", op.name()));
                    stream = simulated();
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The result of `make` in a capture that is never replayed.
fn never_made<T>(stream: &Stream, make: impl FnOnce(&Stream) -> Result<T>) -> T {
    let mut made = None;
    stream.capture(|stream| make(stream).map(|it| made = Some(it))).unwrap();
    made.unwrap()
}

#[test]
fn what_only_a_capture_has_made_cannot_be_read() {
    let stream = &simulated();
    let (x, vertices) = (stream.upload(&[1.0f32, 2.0]).unwrap(), stream.array_from(&[0.5; 9], &[3, 3]).unwrap());
    let (triangle, rays) =
        (stream.array_from(&[0, 1, 2], &[1, 3]).unwrap(), stream.array_from(&[1.0; 6], &[1, 6]).unwrap());
    let mut hits = stream.array::<Hit>(&[1]).unwrap();

    let matrix = never_made(stream, |stream| Csr::from_entries(stream, [2, 2], [([1, 1], 1.0f32)]));
    let runs = never_made(stream, |stream| array::runs(stream, &x));
    let order = never_made(stream, |stream| array::argsort(stream, &x, Direction::Ascending));
    let mut scene = never_made(stream, |stream| Scene::of_mesh(stream, &vertices, &triangle));
    let query = stream.capture(|stream| scene.nearest_hits(stream, &rays, 9.0, &mut hits)).unwrap();
    for outcome in [
        matrix.matvec(stream, &x).map(drop),
        array::segment_sum(stream, &x, &runs).map(drop),
        array::take(stream, &x, &order, 0).map(drop),
        stream.replay(&query),
        // A refit writes part of the scene, which must not make the rest pass for built.
        scene.refit(stream, &vertices),
        scene.nearest_hits(stream, &rays, 9.0, &mut hits),
    ] {
        assert!(refusal(outcome).contains("only inside a capture"));
    }
}

#[test]
fn a_count_or_a_start_that_was_tampered_with_leads_to_no_stray_access() {
    for (starts, count) in [([0, 1], -1), ([0, 1], 3), ([0, 1], i64::MAX), ([0, -1], 2), ([1, 0], 2), ([0, 1 << 40], 2)]
    {
        for is_scan in [false, true] {
            let stream = &simulated();
            let (x, starts) = (stream.upload(&[1.0f32; 3]).unwrap(), stream.upload::<i64>(&starts).unwrap());
            let mut counted = Counted::<f32>::new(stream, 1).unwrap();
            counted.count = stream.array_from(&[count], &[]).unwrap();
            assert!(counted.view(stream).is_err());
            let segments = Segments::starts(&starts, &counted.count);
            let queued =
                if is_scan { array::cumsum(stream, &x, segments) } else { array::segment_sum(stream, &x, segments) };
            if let Err(error) = queued.and_then(|_| stream.synchronize()) {
                assert!(error.to_string().contains("ASSERT"), "{error}");
            }
        }
    }
}
