//! `wmma`: the warp matrix instructions whose fragments have no documented layout.
//!
//! Here a factor's elements are dealt to the lanes in row-major order, repeating if a fragment has room to spare.
//! An accumulator is laid out as for `mma`, which is also what the hardware does.

use std::array;

use super::mma::shape_named;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Access, Address, Context, Effect, Row, Slot, Step, Strength, each_lane};
use crate::float::Format;
use crate::memory::WRITTEN;
use crate::ptx::{Operand, Type};

const SHAPES: [[usize; 3]; 5] = [[16, 16, 16], [32, 8, 16], [8, 32, 16], [16, 16, 8], [8, 8, 4]];

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let ("wmma", [kind, rest @ ..]) = (d.opcode(), &d.instruction.modifiers[..]) else { return None };
    let types: Vec<_> = rest.iter().filter_map(|name| Type::parse(name)).collect();
    let shape = d.take(|name| shape_named(name).filter(|shape| SHAPES.contains(shape)))?;
    d.spread = Spread::Moves;
    let f16 = Type::parse("f16")?;
    let decoded = match (*kind, &types[..]) {
        ("load" | "store", &[ty]) => transfer(d, shape, ty, *kind == "store"),
        ("mma", &[result, addend]) => multiply(d, shape, [result, f16, f16, addend]),
        ("mma", &[result, left, right, addend]) => multiply(d, shape, [result, left, right, addend]),
        _ => Err("it has the wrong number of types".into()),
    };
    d.ignore(|_| true);
    Some(decoded)
}

struct Fragment {
    registers: Vec<Slot>,
    ty: Type,
    rows: usize,
    columns: usize,
    is_accumulator: bool,
}

impl Fragment {
    fn decode<'a>(
        d: &mut Decoder<'a, '_, '_>,
        operand: &Operand<'a>,
        matrix: &str,
        [m, n, k]: [usize; 3],
        ty: Type,
        written: bool,
    ) -> Decoded<Self> {
        if !(8..=64).contains(&ty.bits) {
            return Err("it cannot hold this type".into());
        }
        let (rows, columns, is_accumulator) = match matrix {
            "a" => (m, k, false),
            "b" => (k, n, false),
            _ => (m, n, true),
        };
        let (register, is_half) = (if ty.bits == 64 { Type::U64 } else { Type::U32 }, ty.format() == Some(Format::F16));
        let count =
            if is_half && !is_accumulator { 8 } else { (rows * columns * ty.bytes()).div_ceil(32 * register.bytes()) };
        let registers =
            if written { d.targets(operand, register, count)? } else { d.sources(operand, register, count)? };
        Ok(Self { registers, ty, rows, columns, is_accumulator })
    }

    fn per_register(&self) -> usize {
        (4 / self.ty.bytes()).max(1)
    }

    /// The elements that one lane holds.
    fn len(&self) -> usize {
        self.registers.len() * self.per_register()
    }

    /// The row and column of a lane's element.
    fn position(&self, lane: usize, index: usize) -> (usize, usize) {
        if self.is_accumulator {
            let (tile, tiles_down) = (index / 2, self.rows.div_ceil(8));
            return (
                (tile % tiles_down * 8 + lane / 4) % self.rows,
                (tile / tiles_down * 8 + lane % 4 * 2 + index % 2) % self.columns,
            );
        }
        let number = (lane * self.len() + index) % (self.rows * self.columns);
        (number / self.columns, number % self.columns)
    }

    fn element(&self, cx: &Context, index: usize) -> Row<u64> {
        let shift = (index % self.per_register()) as u32 * self.ty.bits;
        cx.read(self.registers[index / self.per_register()]).map(|word| self.ty.extend(word >> shift))
    }

    fn write(&self, cx: &mut Context, elements: &[Row<u64>]) {
        let mask = u64::MAX >> (64 - self.ty.bits);
        for (&slot, parts) in self.registers.iter().zip(elements.chunks(self.per_register())) {
            let word = |lane: usize| {
                parts.iter().rfold(0, |word: u64, part| word.unbounded_shl(self.ty.bits) | (part[lane] & mask))
            };
            cx.write(slot, &array::from_fn(word));
        }
    }

    /// The whole matrix, in row-major order.
    fn values(&self, cx: &Context) -> Vec<f64> {
        let mut values = vec![0.0; self.rows * self.columns];
        for index in 0..self.len() {
            for (lane, bits) in self.element(cx, index).into_iter().enumerate() {
                let (row, column) = self.position(lane, index);
                values[row * self.columns + column] = match self.ty.format() {
                    Some(Format::TF32) => Format::TF32.to_f64(bits >> 13),
                    Some(format) => format.to_f64(bits),
                    None => bits as i64 as f64,
                };
            }
        }
        values
    }
}

fn transfer(d: &mut Decoder, shape: [usize; 3], ty: Type, stores: bool) -> Decoded {
    let (matrix, by_rows, space) = (d.require(&["a", "b", "c", "d"])?, d.require(&["row", "col"])? == "row", d.space());
    let [first, second, rest @ ..] = &d.instruction.operands[..] else { return Err("it lacks operands".into()) };
    let (registers, address) = if stores { (second, first) } else { (first, second) };
    let (fragment, address) = (Fragment::decode(d, registers, matrix, shape, ty, !stores)?, d.address(address, space)?);
    let packed = if by_rows { fragment.columns } else { fragment.rows };
    let stride = if let Some(stride) = rest.first() {
        d.source(stride, Type::U32)?
    } else {
        d.constant(packed as u64, Type::U32)
    };
    let access = Access {
        space,
        effect: if stores { Effect::Store } else { Effect::Load },
        bytes: ty.bytes() as u32,
        strength: Strength::Weak,
    };
    Ok(Action::run(move |cx| move_fragment(cx, &fragment, &address, (stride, by_rows), access)))
}

fn move_fragment(
    cx: &mut Context,
    fragment: &Fragment,
    address: &Address,
    (stride, by_rows): (Slot, bool),
    access: Access,
) -> Step {
    cx.converge()?;
    let (starts, stride, bytes) = (cx.addresses(address), cx.read_uniform(stride), access.bytes as usize);
    let mut elements = Vec::from_iter((0..fragment.len()).map(|index| fragment.element(cx, index)));
    cx.synchronize_lanes(cx.lanes);
    for (index, values) in elements.iter_mut().enumerate() {
        let addresses = array::from_fn(|lane| {
            let (row, column) = fragment.position(lane, index);
            let (major, minor) = if by_rows { (row, column) } else { (column, row) };
            starts[lane].wrapping_add((major as u64 * stride + minor as u64) * bytes as u64)
        });
        cx.count_access(&addresses, access);
        cx.each_span(&addresses, cx.lanes, access, |_, span| {
            for lane in each_lane(span.lanes) {
                let (range, mut value) = (span.range(lane, addresses[lane], bytes as u64), values[lane].to_le_bytes());
                if access.effect == Effect::Store {
                    range.write(0, &value[..bytes], WRITTEN)
                } else {
                    range.read(&mut value[..bytes])
                }
                values[lane] = u64::from_le_bytes(value);
            }
            Ok(())
        })?;
    }
    cx.synchronize_lanes(cx.lanes);
    if access.effect == Effect::Load {
        fragment.write(cx, &elements);
    }
    Ok(())
}

fn multiply(d: &mut Decoder, shape @ [_, columns, depth]: [usize; 3], types: [Type; 4]) -> Decoded {
    let (saturates, [result, left, right, addend]) = (d.flag("satfinite"), d.operands()?);
    let left = Fragment::decode(d, left, "a", shape, types[1], false)?;
    let right = Fragment::decode(d, right, "b", shape, types[2], false)?;
    let addend = Fragment::decode(d, addend, "c", shape, types[3], false)?;
    let result = Fragment::decode(d, result, "d", shape, types[0], true)?;
    Ok(Action::run(move |cx| {
        cx.converge()?;
        let (left, right, addend) = (left.values(cx), right.values(cx), addend.values(cx));
        let sum = |(row, column): (usize, usize)| {
            let term = |sum: f64, step: usize| left[row * depth + step].mul_add(right[step * columns + column], sum);
            match ((0..depth).fold(addend[row * columns + column], term), result.ty.format()) {
                (sum, Some(format)) => format.nearest(sum),
                (sum, None) if saturates => result.ty.saturate(sum as i128),
                (sum, None) => sum as i64 as u64,
            }
        };
        result.write(
            cx,
            &Vec::from_iter((0..result.len()).map(|index| array::from_fn(|lane| sum(result.position(lane, index))))),
        );
        Ok(())
    }))
}
