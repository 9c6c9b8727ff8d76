//! Inputs: the values at which arithmetic goes wrong, then pseudo-random ones.

/// SplitMix64. The recorded answers depend on its exact sequence, so it cannot come from a crate that may change.
pub struct Random(pub u64);

impl Random {
    /// The next 64 bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number less than `bound`.
    pub fn below(&mut self, bound: u64) -> u64 {
        self.bits() % bound
    }

    /// A float from `low` up to `high`.
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.below(1 << 24) as f32 / (1 << 24) as f32)
    }

    /// Random bytes.
    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.bits() as u8).collect()
    }
}

/// The number of edge values of each type.
pub const EDGES: usize = 24;

/// The width of a type that `instructions.txt` names.
pub fn width(ty: &str) -> u32 {
    match ty {
        "pred" => 1,
        "count" | "angle" | "tf32" => 32,
        "e4m3" | "e5m2" => 8,
        _ => match ty.strip_suffix("x2") {
            Some(half) => 2 * width(half),
            None => ty.trim_start_matches(char::is_alphabetic).parse().expect("a type ends in its width"),
        },
    }
}

/// Edge value number `index`, or a random value once those run out.
pub fn value(ty: &str, index: usize, random: &mut Random) -> u64 {
    const COUNTS: [u64; EDGES] =
        [0, 1, 2, 4, 7, 8, 15, 16, 17, 24, 30, 31, 32, 33, 40, 63, 64, 65, 127, 255, 256, 261, 1 << 31, !0];
    match ty {
        "pred" => random.below(2),
        "count" => COUNTS.get(index).copied().unwrap_or_else(|| random.below(40)),
        "angle" => random.between(-12.0, 12.0).to_bits().into(),
        "f16" => float(5, 10, index, random),
        "bf16" => float(8, 7, index, random),
        "f32" => float(8, 23, index, random),
        "f64" => float(11, 52, index, random),
        _ => match ty.strip_suffix("x2") {
            Some(half) => {
                value(half, index, random) | value(half, random.below(2 * EDGES as u64) as usize, random) << width(half)
            }
            None => integer(width(ty), index, random),
        },
    }
}

fn integer(bits: u32, index: usize, random: &mut Random) -> u64 {
    let top = 1i64.wrapping_shl(bits - 1);
    let edges: [i64; EDGES] = [
        0,
        1,
        2,
        3,
        7,
        -1,
        -2,
        -7,
        top,
        top.wrapping_add(1),
        top.wrapping_sub(1),
        top >> 1,
        127,
        128,
        255,
        256,
        -128,
        -129,
        0x7fff,
        0x8000,
        0x80_0000,
        0x100_0001,
        0x1_0000_0000,
        0x5555_5555_5555_5555,
    ];
    let value =
        edges.get(index).copied().unwrap_or_else(|| (random.bits() as i64) >> (random.below(2) * random.below(64)));
    value as u64 & u64::MAX >> (64 - bits)
}

fn float(exponent_bits: u32, fraction_bits: u32, index: usize, random: &mut Random) -> u64 {
    let (unit, top_field) = (1u64 << fraction_bits, (1u64 << exponent_bits) - 1);
    let (sign, infinity, one) = (unit << exponent_bits, top_field * unit, top_field / 2 * unit);
    let power = |exponent: u64| (one + exponent * unit).min(infinity - unit);
    let edges: [u64; EDGES] = [
        0,
        sign,
        1,
        sign | (unit - 1),
        unit,
        one,
        sign | one,
        one + 1,
        one - 1,
        one - unit,
        one + unit / 2,
        power(1) + unit / 4,
        sign | (power(1) + unit / 4),
        one - 4 * unit + unit / 5 * 3,
        infinity - 1,
        sign | (infinity - 1),
        infinity,
        sign | infinity,
        infinity + unit / 2 + 5,
        sign | (infinity + unit / 4 + 2),
        power(31),
        sign | power(31),
        power(63),
        power(16) - 1,
    ];
    edges.get(index).copied().unwrap_or_else(|| {
        let field = match random.below(8) {
            0 => random.below(top_field),
            1 => random.below(3),
            2 => (top_field / 2).saturating_sub(random.below(28)),
            3 => (top_field / 2 + random.below(34)).min(top_field - 1),
            _ => top_field / 2 - 3 + random.below(8),
        };
        // Fractions that end in zeros make ties.
        let zeros = random.below(2) * random.below(fraction_bits.into());
        (random.below(2) * sign) | (field * unit) | (random.below(unit) >> zeros << zeros)
    })
}
