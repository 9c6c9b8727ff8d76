//! Whole kernels, in CUDA C++ and in Rust.

use crate::{Case, Comparison, Random, ptx};

/// Each kernel's name, grid, block and number of output words.
pub type Kernels = &'static [(&'static str, [u32; 3], [u32; 3], usize)];

const fn row(threads: u32) -> [u32; 3] {
    [threads, 1, 1]
}

const ONE: [u32; 3] = row(1);

const CONTROL: Kernels = &[
    ("indices", [2, 3, 2], [5, 3, 3], 540),
    ("nested_loops", row(3), row(70), 210),
    ("switch_table", row(2), row(96), 192),
    ("recursion", ONE, row(64), 64),
    ("function_pointers", ONE, row(64), 64),
    ("padded_structs", ONE, row(64), 64),
    ("address_spaces", ONE, row(64), 64),
    ("vectors_and_bytes", row(2), row(33), 264),
    ("heap", row(2), row(40), 80),
    ("printing", ONE, ONE, 1),
];

const WARPS: Kernels = &[
    ("shuffle_modes", ONE, [8, 8, 1], 64),
    ("votes", ONE, row(96), 96),
    ("shuffle_across_branches", ONE, row(64), 64),
    ("barrier_from_two_places", ONE, row(96), 96),
    ("barrier_reductions", row(4), row(75), 300),
    ("producer_and_consumer", ONE, row(96), 96),
    ("early_return", ONE, row(128), 128),
    ("spin_locks", row(6), row(64), 2),
    ("lane_relay", ONE, row(40), 40),
    ("chained_blocks", row(60), row(32), 120),
    ("last_block_sums", row(50), row(64), 52),
    ("histogram", row(7), row(64), 70),
    ("tiled_matmul", [3, 3, 1], [16, 16, 1], 48 * 48),
];

const MATHS: Kernels = &[
    ("float_functions", ONE, row(16), 16 * 20),
    ("double_functions", ONE, row(12), 12 * 24),
    ("exact_functions", ONE, row(64), 64),
    ("halves", ONE, row(64), 66),
];

const GROUPS: Kernels = &[("tiles", row(2), row(64), 128), ("wide_tiles", ONE, row(128), 128)];

const CUB: Kernels =
    &[("cub_reduce", row(2), row(96), 6), ("cub_scan", ONE, row(64), 192), ("cub_sorts", ONE, row(64), 256)];

const RUST: Kernels = &[
    ("integers", ONE, row(128), 128),
    ("floats", ONE, row(128), 128),
    ("enums_and_traits", ONE, row(96), 96),
    ("sorting", ONE, row(48), 48),
    ("formatting", ONE, row(33), 33),
    ("block_scan", row(3), row(64), 192),
];

/// The cases of one module.
pub fn of_module(module: &str, kernels: Kernels) -> Vec<Case> {
    let (ptx, input) = (ptx(module), Random(2).bytes(32 * 1024));
    let case = |&(kernel, grid, block, words): &(&str, _, _, usize)| Case {
        name: format!("{module}/{kernel}"),
        grid,
        block,
        shared_bytes: 64,
        comparison: match kernel {
            "float_functions" => {
                Comparison::Close { float: "f32", stride: 4, relative: 0.5f64.powi(21), absolute: 0.0 }
            }
            "double_functions" => {
                Comparison::Close { float: "f64", stride: 8, relative: 0.5f64.powi(51), absolute: 0.0 }
            }
            _ => Comparison::Exact,
        },
        ..Case::new(&ptx, kernel, 0, input.clone(), 4 * words)
    };
    kernels.iter().map(case).collect()
}

/// Every case. Most of the C++ is compiled both with `-O3` and with `-G`.
pub fn cases() -> Vec<Case> {
    let both_ways = [("control", CONTROL), ("warps", WARPS), ("maths", MATHS), ("groups", GROUPS)];
    let debug = both_ways.map(|(module, kernels)| of_module(&format!("{module}-debug"), kernels));
    let optimized =
        both_ways.into_iter().chain([("cub", CUB), ("rust", RUST)]).map(|(module, kernels)| of_module(module, kernels));
    optimized.chain(debug).flatten().collect()
}
