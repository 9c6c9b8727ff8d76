//! A kernel for each instruction of `instructions.txt`, run on every pair of edge values and then on random ones.

use std::fmt::Write;
use std::sync::Arc;

use crate::values::{EDGES, value, width};
use crate::{Case, Comparison, Random};

const BLOCK: usize = 128;
const EXACT_SAMPLES: usize = 6 * BLOCK;
const OPERANDS: [&str; 4] = ["a", "b", "c", "e"];
const HEADER: &str = ".version 8.1\n.target sm_90\n.address_size 64\n";

/// Expands each `{a,b}` that holds no space.
fn expand(pattern: &str) -> Vec<String> {
    let group = pattern.match_indices('{').find_map(|(open, _)| {
        let (choices, rest) = pattern[open + 1..].split_once('}')?;
        (!choices.contains(' ')).then_some((&pattern[..open], choices, rest))
    });
    let Some((head, choices, rest)) = group else { return vec![pattern.into()] };
    choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{rest}"))).collect()
}

fn is_type(modifier: &&str) -> bool {
    let digits = modifier.trim_start_matches(char::is_alphabetic).trim_end_matches("x2");
    ["8", "16", "32", "64"].contains(&digits) && !modifier.starts_with("rc")
        || ["pred", "e4m3x2", "e5m2x2"].contains(modifier)
}

/// One instruction, with the statements around it.
struct Form {
    statements: String,
    /// The result's type, then the operands'.
    types: Vec<String>,
    comparison: Comparison,
}

impl Form {
    fn new(signature: &str, statements: &str) -> Self {
        let tested = statements.rsplit('*').next().and_then(|rest| rest.split(' ').next()).unwrap_or_default();
        let named: Vec<_> = tested.split('.').filter(is_type).collect();
        let (first, last) = (named.first().unwrap_or(&"u32"), named.last().unwrap_or(&"u32"));
        let (types, tolerance) =
            signature.split_once(" ~").map_or((signature, None), |(types, rest)| (types, Some(rest)));
        let resolve = |ty| match ty {
            "D" => first.to_string(),
            "T" => last.to_string(),
            "W" => format!("{}{}", &last[..1], 2 * width(last)),
            _ => String::from(ty),
        };
        let comparison = tolerance.map_or(Comparison::Exact, |tolerance| {
            let mut bounds =
                tolerance.split('+').map(|bits| 0.5f64.powi(bits.parse().expect("a tolerance is in bits")));
            let float = ["f16", "bf16", "f32"].into_iter().find(|float| float == last).unwrap_or("f64");
            Comparison::Close {
                float,
                stride: 8,
                relative: bounds.next().unwrap_or(0.0),
                absolute: bounds.next().unwrap_or(0.0),
            }
        });
        Self {
            statements: statements.replace('$', &width(last).to_string()),
            types: types.split(' ').map(resolve).collect(),
            comparison,
        }
    }

    fn samples(&self) -> usize {
        if matches!(self.comparison, Comparison::Exact) { EXACT_SAMPLES } else { BLOCK }
    }

    /// Four operands for each thread, of eight bytes each.
    fn input(&self) -> Vec<u8> {
        let (mut random, types) = (Random(1), &self.types[1..]);
        let pairs_edges = types.len() > 1 && self.samples() == EXACT_SAMPLES;
        let operand = |(sample, position): (usize, usize)| {
            let index = match position {
                0 if !pairs_edges => sample,
                0 if sample < EDGES * EDGES => sample % EDGES,
                1 if pairs_edges => sample / EDGES,
                _ => random.below(2 * EDGES as u64) as usize + if sample < EDGES * EDGES { 0 } else { EDGES },
            };
            types.get(position).map_or(0, |ty| value(ty, index, &mut random))
        };
        (0..4 * self.samples()).map(|at| (at / 4, at % 4)).map(operand).flat_map(u64::to_le_bytes).collect()
    }

    /// Loads the operands, runs the statements, and stores the result with the two predicates in its top bits.
    fn kernel(&self, name: &str) -> String {
        let register = |ty: &str| if ty == "pred" { "pred".into() } else { format!("b{}", width(ty).max(16)) };
        let mut loads = String::new();
        for (index, (operand, ty)) in OPERANDS.iter().zip(&self.types[1..]).enumerate() {
            let (register, offset) = (register(ty), 8 * index);
            let _infallible = match ty.as_str() {
                "pred" => {
                    writeln!(loads, ".reg .pred %{operand}; ld.u32 %t, [%in+{offset}]; setp.ne.u32 %{operand}, %t, 0;")
                }
                _ => writeln!(loads, ".reg .{register} %{operand}; ld.{register} %{operand}, [%in+{offset}];"),
            };
        }
        let (result, statements) = (register(&self.types[0]), self.statements.replace('*', ""));
        let widen = match &result[1..] {
            "red" => "selp.u64 %x, 1, 0, %d".into(),
            bits => format!("cvt.u64.u{bits} %x, %d"),
        };
        format!(
            ".visible .entry {name}(.param .u64 input, .param .u64 output) {{
.shared .align 8 .b64 own[{BLOCK}];
.reg .b64 %in, %g, %s, %x; .reg .b32 %t, %i; .reg .pred %p, %q; .reg .{result} %d;
ld.param.u64 %in, [input]; ld.param.u64 %g, [output]; cvta.shared.u64 %s, own;
mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x; mad.lo.u32 %i, %i, {BLOCK}, %t;
mad.wide.u32 %in, %i, 32, %in; mad.wide.u32 %g, %i, 8, %g; mad.wide.u32 %s, %t, 8, %s;
mov.pred %p, 0; mov.pred %q, 0; mov.{result} %d, 0;
{loads}{statements};
{widen}; @%p xor.b64 %x, %x, 1 << 63; @%q xor.b64 %x, %x, 1 << 62; st.u64 [%g], %x;
}}\n"
        )
    }
}

/// The cases. Those of one line of the table share a module.
pub fn cases() -> Vec<Case> {
    let lines = include_str!("instructions.txt").lines().filter(|line| !line.starts_with('#'));
    let mut cases = Vec::new();
    for (signature, pattern) in lines.filter_map(|line| line.split_once(": ")) {
        let forms: Vec<_> = expand(pattern).iter().map(|statements| Form::new(signature, statements)).collect();
        let kernels = forms.iter().enumerate().map(|(index, form)| form.kernel(&format!("k{index}")));
        let ptx: Arc<str> = (HEADER.to_owned() + &kernels.collect::<String>()).into();
        cases.extend(forms.iter().enumerate().map(|(index, form)| Case {
            name: form.statements.replace('%', ""),
            grid: [(form.samples() / BLOCK) as u32, 1, 1],
            comparison: form.comparison,
            ..Case::new(&ptx, &format!("k{index}"), BLOCK as u32, form.input(), 8 * form.samples())
        }));
    }
    cases
}
