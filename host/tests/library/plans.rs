//! Matmul's planner, and the ways that it may take: each kernel, in either order, whole and cut, alone and in clusters.

use crate::trial::{PLAIN, Trial, Way, tensor_stream};
use half::bf16;
use std::collections::BTreeMap;
use warpsmith::matrix::{self, Gemm};
use warpsmith::op::{Scalar, random};
use warpsmith::{Capability, Config, Device, Order, Simulator, Stream};

const ROWS_AGAINST_COLUMNS: [Order; 2] = [Order::RowMajor, Order::ColumnMajor];

/// Runs one plan of each kind whose description starts with `prefix`, in every format. Plans are of a kind if they
/// differ only in numbers. A GPU has the time to take a few of each kind for each kernel.
fn in_each_kind_of_plan(trial: Trial, prefix: &str) {
    let stream = tensor_stream();
    for (_, _, run) in trial.in_each_format() {
        let (mut plans, mut kinds) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        run(&stream, Way::List(&mut plans));
        for plan in plans.into_iter().filter(|plan| plan.starts_with(prefix)) {
            let marked = plan.replace("cut=0", "uncut").replace("sharers=2x", "down").replace("x2 stages", "across");
            let kernel = if stream.device().is_simulated() { "" } else { plan.split(' ').next().unwrap() };
            kinds.entry(marked.replace(|c: char| c.is_ascii_digit(), "") + kernel).or_default().push(plan);
        }
        assert!(!kinds.is_empty(), "{trial:?} has no such plan");
        for (number, plans) in kinds.values().enumerate() {
            let plan = &plans[(number * 7919 + trial.sizes.iter().sum::<usize>()) % plans.len()];
            assert!(!run(&stream, Way::Plan(plan)).is_empty());
        }
    }
}

#[test]
fn every_kind_of_plan_multiplies_aligned_rows() {
    in_each_kind_of_plan(Trial { sizes: [136, 104, 260], ..PLAIN }, "");
}

#[test]
fn every_kind_of_plan_multiplies_batches_of_aligned_columns() {
    in_each_kind_of_plan(Trial { sizes: [72, 40, 270], orders: [Order::ColumnMajor; 2], batches: 2, ..PLAIN }, "");
}

#[test]
fn every_kind_of_plan_adds_unaligned_batches_to_c() {
    let trial = Trial { sizes: [33, 18, 262], batches: 3, orders: ROWS_AGAINST_COLUMNS, alignment: 1, beta: -3.0 };
    in_each_kind_of_plan(trial, "");
}

#[test]
fn every_kind_of_plan_reads_unaligned_operands_that_run_across_k() {
    let orders = [Order::ColumnMajor, Order::RowMajor];
    in_each_kind_of_plan(Trial { sizes: [66, 35, 70], orders, alignment: 1, ..PLAIN }, "");
}

#[test]
fn every_kind_of_thin_plan_multiplies_vectors_and_tiny_batches() {
    let single = [[1, 1, 9000], [700, 1, 300], [1500, 3, 5], [70, 90, 1]].map(|sizes| (sizes, 1));
    for (sizes, batches) in single.into_iter().chain([([1, 700, 90], 2), ([4, 4, 4], 300), ([2, 9, 33], 70)]) {
        for orders in [[Order::RowMajor; 2], [Order::ColumnMajor; 2]] {
            in_each_kind_of_plan(Trial { sizes, batches, orders, alignment: 1, beta: 1.0 }, "thin");
        }
    }
}

#[test]
fn every_plan_wraps_integers_as_the_cpu_does() {
    fn try_all<T: matrix::Factor>(multiply_add: fn(T, T, T) -> T) {
        let (stream, [m, n, k]) = (tensor_stream(), [3, 5, 600]);
        let (a, b) = (random::<T>(1, m * k), random::<T>(2, k * n));
        let sum = |i: usize| (0..k).fold(T::zeroed(), |sum, j| multiply_add(a[i / n * k + j], b[j * n + i % n], sum));
        let expected: Vec<_> = (0..m * n).map(sum).collect();
        let (a, b) = (stream.upload(&a).unwrap(), stream.upload(&b).unwrap());
        let mut plans = 0;
        loop {
            let (mut c, mut index) = (stream.zeros::<T>(m * n).unwrap(), 0);
            let operands = (a.matrix(m, k).unwrap(), b.matrix(k, n).unwrap(), c.matrix_mut(m, n).unwrap());
            let visited = Gemm::new().each_plan(&stream, operands, &mut |_, _, queue| {
                if index == plans {
                    queue(&stream).unwrap();
                }
                index += 1;
            });
            visited.unwrap();
            assert_eq!(stream.download(&c).unwrap(), expected, "plan {plans}");
            plans += 1;
            if plans == index {
                return;
            }
        }
    }
    try_all::<i32>(|a, b, sum| a.wrapping_mul(b).wrapping_add(sum));
    try_all::<i64>(|a, b, sum| a.wrapping_mul(b).wrapping_add(sum));
}

/// The plan with the least estimate for a packed product on a simulated GPU of an H100's size. Nothing is multiplied.
fn choice<T: matrix::Factor>(capability: Capability, gemm: Gemm<T>, batches: usize, [m, n, k]: [usize; 3]) -> String {
    let device = Simulator::new().multiprocessors(132).open().unwrap().limited_to(capability).unwrap();
    let stream = device.stream().unwrap();
    let [a, b, mut c] = [m * k, k * n, m * n].map(|len| stream.alloc::<T>(batches * len).unwrap());
    let (a, b) = (a.matrix(batches * m, k).unwrap(), b.matrix(batches * k, n).unwrap());
    let (operands, mut best) = ((a, b, c.matrix_mut(batches * m, n).unwrap()), (f64::MAX, String::new()));
    let visited = gemm.batches(batches).each_plan(&stream, operands, &mut |plan, cycles, _| {
        if cycles < best.0 {
            best = (cycles, plan.to_string());
        }
    });
    visited.map(|()| best.1).unwrap()
}

#[test]
fn each_generation_takes_its_own_kernel_and_cuts_a_deep_product() {
    let generations = [(Capability::SM_90, "hopper"), (Capability::SM_80, "ampere"), (Capability::SM_75, "registers")];
    for (capability, kernel) in generations {
        let [square, deep] =
            [[2048; 3], [64, 64, 100_000]].map(|sizes| choice(capability, Gemm::<bf16>::new(), 1, sizes));
        assert!(square.starts_with(kernel), "{capability} takes {square}");
        assert!(!deep.contains("cut=0"), "{capability} takes {deep}");
    }
}

#[test]
fn tiny_batches_share_a_block_and_tf32_needs_no_packing() {
    let tiny = choice(Capability::SM_90, Gemm::<bf16>::new(), 200_000, [4; 3]);
    assert!(tiny.starts_with("thin"), "{tiny}");
    let tf32 = choice(Capability::SM_90, Gemm::new().precision(matrix::Precision::Tf32), 1, [2048; 3]);
    assert!(tf32.starts_with("hopper") && tf32.contains("packing=None,None"), "{tf32}");
}

#[test]
fn a_cut_product_keeps_its_bits_in_any_number_of_blocks() {
    let (stream, [m, n, k]) = (tensor_stream(), [7, 3, 20_000]);
    let (a, b) = (stream.upload(&random::<f32>(1, m * k)).unwrap(), stream.upload(&random(2, k * n)).unwrap());
    for config in crate::tensor_cores::configs(&stream, "matmul", f32::DTYPE) {
        let bits = |stream: Stream| {
            let mut c = stream.alloc(m * n).unwrap();
            let launches =
                stream.trace(|stream| matrix::matmul(stream, a.matrix(m, k)?, b.matrix(k, n)?, c.matrix_mut(m, n)?));
            assert!(launches.unwrap().last().unwrap().function.name().starts_with("matmul_join"), "{config}");
            stream.download(c.view().cast::<u32>().unwrap()).unwrap()
        };
        assert!(
            bits(stream.with_config(config.clone())) == bits(stream.with_config(config.clone().with_grid(1))),
            "{config}"
        );
    }
}

#[test]
fn the_first_releases_variants_still_run() {
    let stream = Device::simulated().unwrap().stream().unwrap();
    let ampere = ("ampere", 256);
    let halves =
        [("hopper-2x128x256", 384), ("hopper-2x128x128", 384), ("hopper-2x64x128", 256), ("hopper-64x64", 256), ampere];
    let words = [halves[0], ("hopper-64x128", 256), ampere];
    let doubles = [("hopper-128x128", 384), halves[3], ampere];
    let released: [&[_]; 6] = [&[], &words, &words, &halves, &halves, &doubles];
    for ((_, _, run), configs) in (Trial { sizes: [9, 8, 20], ..PLAIN }).in_each_format().iter().zip(released) {
        for &(name, threads) in configs {
            let kernels = run(&stream.with_config(Config::new(name, threads)), Way::Usual);
            assert!(kernels.iter().any(|kernel| kernel.contains(&name[..6])), "{name} ran {kernels:?}");
        }
        run(&stream.with_config(Config::new("registers-64x64", 128).with_items(32)), Way::Usual);
    }
}
