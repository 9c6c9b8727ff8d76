//! `mma.sync`: one warp multiplies matrices that it holds in registers.

use super::tile::{self, Accumulator, Element, Left, MAX_DEPTH};
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Context, Row, Slot, Step};
use crate::ptx::Type;
use crate::simd;

/// The M, N and K of a modifier such as `m16n8k16`.
pub fn shape_named(name: &str) -> Option<[usize; 3]> {
    let (rows, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (columns, depth) = rest.split_once('k')?;
    Some([rows.parse().ok()?, columns.parse().ok()?, depth.parse().ok()?])
}

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let ("mma", ["sync", "aligned", shape, "row", "col", types @ ..]) = (d.opcode(), &d.instruction.modifiers[..])
    else {
        return None;
    };
    let [rows @ (8 | 16), 8, depth @ ..=MAX_DEPTH] = shape_named(shape)? else { return None };
    let [result, left, right, addend] =
        Vec::from_iter(types.iter().copied().filter(|name| !matches!(*name, "satfinite" | "rn")))[..]
    else {
        return None;
    };
    let elements = [Element::named(left)?, Element::named(right)?];
    let accumulator = Accumulator::new(result, types.contains(&"satfinite"));
    let is_double = [result, left, right] == ["f64"; 3];
    let fills_registers =
        depth > 0 && depth % (4 * elements[0].per_word()) == 0 && elements[0].0.bits == elements[1].0.bits;
    (result == addend && fills_registers && (is_double || (accumulator.is_some() && left != "f64")))
        .then(|| operands(d, rows / 8, depth, elements, accumulator))
}

struct Mma {
    /// The rows, in eights.
    halves: usize,
    depth: usize,
    left: Vec<Slot>,
    right: Vec<Slot>,
    addend: Vec<Slot>,
    result: Vec<Slot>,
}

/// With no `accumulator`, everything is `f64`.
fn operands(
    d: &mut Decoder,
    halves: usize,
    depth: usize,
    elements: [Element; 2],
    accumulator: Option<Accumulator>,
) -> Decoded {
    d.ignore(|_| true);
    d.spread = Spread::Moves;
    let (ty, sums) =
        accumulator.map_or((Type::F64, 2 * halves), |accumulator| (Type::U32, accumulator.registers(2 * halves)));
    let (along, [result, left, right, addend]) = (depth / (4 * elements[0].per_word()), d.operands()?);
    let mma = Mma {
        halves,
        depth,
        left: d.sources(left, ty, halves * along)?,
        right: d.sources(right, ty, along)?,
        addend: d.sources(addend, if accumulator == Some(Accumulator::F32) { Type::F32 } else { ty }, sums)?,
        result: d.targets(result, ty, sums)?,
    };
    Ok(match accumulator {
        Some(accumulator) => Action::run(move |cx| mma.run(cx, elements, accumulator)),
        None => Action::run(move |cx| mma.run_double(cx)),
    })
}

impl Mma {
    fn run(&self, cx: &mut Context, elements: [Element; 2], accumulator: Accumulator) -> Step {
        cx.converge()?;
        let (left, mut right) =
            (Left::from_registers(cx, &self.left, elements[0], self.halves), [[[0.0; 4]; 2]; MAX_DEPTH]);
        for (position, &slot) in self.right.iter().enumerate() {
            tile::unpack(&cx.read(slot), elements[1], position, |column, step, value| {
                tile::set_column(&mut right[step], column, value)
            });
        }
        accumulator.add(cx, &tile::multiply(&left, &right[..self.depth]), &self.addend, &self.result, true);
        Ok(())
    }

    /// A chain of fused multiply-adds, in the order of the sum.
    fn run_double(&self, cx: &mut Context) -> Step {
        cx.converge()?;
        let read = |slots: &[Slot]| Vec::from_iter(slots.iter().map(|&slot| cx.read(slot).map(f64::from_bits)));
        let (left, right, mut sums): (_, _, Vec<Row<f64>>) = (read(&self.left), read(&self.right), read(&self.addend));
        simd::with_best_features(
            #[inline(always)]
            || {
                for (index, sums) in sums.iter_mut().enumerate() {
                    for step in 0..self.depth {
                        let (left, right) = (&left[step / 4 * self.halves + index / 2], &right[step / 4]);
                        for (lane, sum) in sums.iter_mut().enumerate() {
                            let column = lane % 4 * 2 + index % 2;
                            *sum = left[lane / 4 * 4 + step % 4].mul_add(right[4 * column + step % 4], *sum);
                        }
                    }
                }
            },
        );
        self.result.iter().zip(sums).for_each(|(&slot, sums)| cx.write(slot, &sums.map(f64::to_bits)));
        Ok(())
    }
}
