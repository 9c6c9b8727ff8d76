//! The values that every expression is tried on.

use fastrand::Rng;
use warpsmith_fuzz_kernels::{Operand, Row};

const EDGES: usize = 32;

/// Every pair of edge values for `a` and `b`, and then as many rows again that mix edges with random bits.
pub fn all() -> Vec<Row> {
    let mut random = Rng::with_seed(0);
    let row = |index: usize| {
        let edges = [index % EDGES, index / EDGES, random.usize(..EDGES)];
        edges.map(|edge| operand((index < EDGES * EDGES).then_some(edge), &mut random))
    };
    (0..2 * EDGES * EDGES).map(row).collect()
}

fn operand(edge: Option<usize>, random: &mut Rng) -> Operand {
    // The value's place among the edges, or else random bits of a random length.
    let mut draw = |bits: u32| {
        let noise = random.u128(..) >> (128 - bits) >> if random.bool() { random.u32(..bits) } else { 0 };
        let noise = if random.u32(..4) == 0 { !noise } else { noise };
        (edge.or((random.u32(..3) == 0).then(|| random.usize(..EDGES))), noise)
    };
    let [u8, i8, u16, i16, u32, i32, u64, i64, u128, i128] = [8, 8, 16, 16, 32, 32, 64, 64, 128, 128].map(|bits| {
        let (edge, noise) = draw(bits);
        edge.map_or(noise, |edge| integer_edges(bits)[edge])
    });
    macro_rules! float {
        ($float:ident, $bits:literal) => {
            match draw($bits) {
                (Some(edge), _) => float_edges!($float)[edge],
                (_, noise) if noise % 3 == 0 => $float::from_bits(noise as _),
                (_, noise) => (noise as i64 as $float) / 16.0,
            }
        };
    }
    Operand {
        u128,
        i128: i128 as _,
        u64: u64 as _,
        i64: i64 as _,
        f64: float!(f64, 64),
        u32: u32 as _,
        i32: i32 as _,
        f32: float!(f32, 32),
        u16: u16 as _,
        i16: i16 as _,
        u8: u8 as _,
        i8: i8 as _,
        padding: [0; 6],
    }
}

/// Only the low `bits` of each count.
#[rustfmt::skip]
fn integer_edges(bits: u32) -> [u128; EDGES] {
    let (top, half, all) = (1 << (bits - 1), 1 << (bits / 2), u128::MAX);
    [
        0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 127, 128, 255,
        all, all - 1, top, top - 1, top + 1, top / 2, top + top / 2, all / 3,
        half, half - 1, half + 1, half / 2, all - half + 1, all - half / 2 + 1, half + 31, 0x8000,
    ]
}

/// With NaNs of each sign and kind, and the ends of the integers' ranges.
#[rustfmt::skip]
macro_rules! float_edges {
    ($float:ident) => {{
        let (quiet, infinite, half) = ($float::NAN.to_bits(), $float::INFINITY.to_bits(), 0.5 as $float);
        let edges: [$float; EDGES] = [
            0.0, -0.0, 1.0, -1.0, half, half.next_down(), -1.5, 2.5, 0.1, 3.0, 127.5, -129.0, 255.5, 32768.0, 65535.9,
            2147483648.0, -2147483649.0, 4294967296.0, i64::MAX as $float, u64::MAX as $float, i128::MIN as $float,
            1.0 / $float::EPSILON + 1.0, $float::MAX, $float::MIN_POSITIVE, $float::from_bits(1), -$float::MIN_POSITIVE / 3.0,
            $float::INFINITY, $float::NEG_INFINITY, $float::NAN, -$float::from_bits(quiet + 5), $float::from_bits(infinite + 1), 1e10,
        ];
        edges
    }};
}
use float_edges;
