//! Instructions in which each lane computes one result from its own operands.

use super::vectorized;
use crate::compile::{Action, Decoded, Decoder};
use crate::exec::{Slot, each_lane};
use crate::ptx::Type;

/// What one lane computes. Each operand comes extended to 64 bits as its type says, and missing ones are zero.
pub type Rule = Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>;

/// Decodes a result of type `result`, followed by one operand for each of `sources`.
pub fn lanewise(
    d: &mut Decoder,
    result: Type,
    sources: &[Type],
    rule: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
) -> Decoded {
    decode_operands(d, result, sources, Box::new(rule))
}

fn decode_operands(d: &mut Decoder, result: Type, types: &[Type], rule: Rule) -> Decoded {
    if result.bits > 64 || types.iter().any(|ty| ty.bits > 64) {
        return Err("it has no 128-bit form".into());
    }
    let operands = d.counted_operands(1 + types.len())?;
    let sources = operands[1..].iter().zip(types).map(|(operand, &ty)| Ok((d.source(operand, ty)?, ty)));
    let sources = sources.collect::<Decoded<_>>()?;
    let target = d.target(&operands[0], result)?;
    Ok(apply(d, (target, result), sources, rule))
}

/// Runs `rule` in each active lane, unless the instruction has a vectorized form.
pub fn apply(d: &Decoder, (target, result): (Slot, Type), sources: Vec<(Slot, Type)>, rule: Rule) -> Action {
    vectorized::find(d, target, &sources).unwrap_or_else(|| {
        Action::run(move |cx| {
            let mut operands = [[0; 4]; 32];
            for (index, &(slot, ty)) in sources.iter().enumerate() {
                operands.iter_mut().zip(cx.read(slot)).for_each(|(lane, value)| lane[index] = ty.extend(value));
            }
            let mut results = [0; 32];
            each_lane(cx.lanes).for_each(|lane| results[lane] = result.extend(rule(operands[lane])));
            cx.write(target, &results);
            Ok(())
        })
    })
}

/// An instruction whose result and `count` operands all have one type. For a pair, `rule` does each half.
pub fn elementwise(
    d: &mut Decoder,
    ty: Type,
    count: usize,
    rule: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
) -> Decoded {
    decode_operands(d, ty, &[ty; 4][..count], for_each_half(ty, Box::new(rule)))
}

/// Makes a rule for single values into one for `ty`, which may be a pair.
pub fn for_each_half(ty: Type, rule: Rule) -> Rule {
    if !ty.paired {
        return rule;
    }
    let half = ty.element();
    Box::new(move |operands| {
        let [low, high] = [0, half.bits].map(|shift| rule(operands.map(|operand| half.extend(operand >> shift))));
        high << half.bits | (low & ((1 << half.bits) - 1))
    })
}
