//! The files in `answers/`: one line for each case, with its name, a tab and the GPU's answer.

use std::collections::HashMap;
use std::path::Path;

use half::{bf16, f16};

/// How an output is compared with the GPU's.
#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    /// Bit for bit. Only a hash of the GPU's output is kept.
    Exact,
    /// As floats, each within `relative` of the GPU's magnitude plus `absolute`. NaN matches only NaN.
    Close {
        /// The PTX name of the type.
        float: &'static str,
        /// The bytes from one value to the next.
        stride: usize,
        /// The error allowed in proportion.
        relative: f64,
        /// The error allowed besides.
        absolute: f64,
    },
}

fn fnv1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn float_value(float: &str, hex: &str) -> f64 {
    let bits = u64::from_str_radix(hex, 16).expect("an answer is in hexadecimal");
    match float {
        "f16" => f16::from_bits(bits as u16).into(),
        "bf16" => bf16::from_bits(bits as u16).into(),
        "f32" => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

impl Comparison {
    /// What is kept of an output.
    pub fn answer(self, output: &[u8]) -> String {
        let Self::Close { float, stride, .. } = self else { return format!("{:016x}", fnv1a(output)) };
        let width = if float == "f64" { 8 } else { 4 };
        let hex =
            |value: &[u8]| format!("{:x}", value[..width].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        output.chunks(stride).map(hex).collect::<Vec<_>>().join(" ")
    }

    /// Says how an output differs from the GPU's answer, if it does.
    pub fn difference(self, output: &[u8], gpu: &str) -> Option<String> {
        let ours = self.answer(output);
        let Self::Close { float, relative, absolute, .. } = self else {
            return (ours != gpu).then(|| "the bits differ".into());
        };
        let [ours, gpu] =
            [&ours, gpu].map(|line| line.split(' ').map(|hex| float_value(float, hex)).collect::<Vec<_>>());
        let agree = |a: f64, b: f64| {
            a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= relative * b.abs() + absolute)
        };
        match ours.iter().zip(&gpu).position(|(&a, &b)| !agree(a, b)) {
            Some(index) => Some(format!("value {index} is {:e}, and on the GPU {:e}", ours[index], gpu[index])),
            None => (ours.len() != gpu.len()).then(|| "the lengths differ".into()),
        }
    }
}

/// One file of answers.
pub struct Answers(HashMap<String, String>);

impl Answers {
    /// Reads `answers/SUITE.tsv`.
    pub fn read(suite: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("answers/{suite}.tsv"));
        let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut answers = HashMap::new();
        for (name, answer) in text.lines().filter_map(|line| line.split_once('\t')) {
            assert!(answers.insert(name.into(), answer.into()).is_none(), "two cases are called `{name}`");
        }
        Self(answers)
    }

    /// Panics if the case was never recorded, so that it cannot pass unnoticed.
    pub fn of(&self, name: &str) -> &str {
        self.0.get(name).unwrap_or_else(|| panic!("`{name}` has no answer: run the example `record` on a GPU"))
    }
}
