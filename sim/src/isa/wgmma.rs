//! `wgmma`: four warps multiply matrices from shared memory. Each warp does its own 16 rows, when it gets there.

use super::bulk_copy::{commit_reads, wait_for_reads};
use super::mma::shape_named;
use super::tile::{self, Accumulator, Element, Left};
use crate::checks::Reader;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Access, Context, Effect, Slot, Step, Strength, first_lane};
use crate::ptx::{Number, Operand, Space, Type};
use crate::tensor_map::swizzle;

/// Every type's sum is 32 bytes deep: two chunks of 16.
const DEPTH_BYTES: usize = 32;

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let ("wgmma", [kind, "sync", "aligned", rest @ ..]) = (d.opcode(), &d.instruction.modifiers[..]) else {
        return None;
    };
    let decoded = match (*kind, &Vec::from_iter(rest.iter().copied().filter(|name| *name != "satfinite"))[..]) {
        ("fence", []) => Ok(Action::run(|_| Ok(()))),
        ("commit_group", []) => Ok(commit_reads(Reader::Wgmma)),
        ("wait_group", []) => wait_for_reads(d, Reader::Wgmma),
        ("mma_async", [shape, result, left, right]) => {
            let elements = [Element::named(left)?, Element::named(right)?];
            let [64, columns @ 8..=256, depth] = shape_named(shape)? else { return None };
            let is_whole =
                |element: &Element| (8..=32).contains(&element.0.bits) && depth * element.0.bytes() == DEPTH_BYTES;
            let accumulator = Accumulator::new(result, rest.contains(&"satfinite"))
                .filter(|_| columns % 8 == 0 && elements.iter().all(is_whole))?;
            operands(d, columns, elements, accumulator)
        }
        _ => return None,
    };
    d.ignore(|_| true);
    Some(decoded)
}

/// A factor in shared memory.
struct Described {
    descriptor: Slot,
    element: Element,
    /// Whether neighbours in memory run along M or N, and not along the sum.
    is_transposed: bool,
}

enum LeftSource {
    Shared(Described),
    Registers(Vec<Slot>, Element),
}

struct Wgmma {
    left: LeftSource,
    right: Described,
    sums: Vec<Slot>,
    accumulator: Accumulator,
    keeps_sums: Slot,
    negates: bool,
    columns: usize,
}

fn operands(d: &mut Decoder, columns: usize, elements: [Element; 2], accumulator: Accumulator) -> Decoded {
    d.spread = Spread::Moves;
    let [sums, left, right, keeps_sums, settings @ ..] = &d.instruction.operands[..] else {
        return Err("it lacks operands".into());
    };
    let constant =
        |operand: &Operand| if let Operand::Number(Number::Integer(value)) = operand { Some(*value) } else { None };
    let settings = settings
        .iter()
        .map(constant)
        .collect::<Option<Vec<_>>>()
        .ok_or("its scales and transposes must be constants")?;
    let (scales, transposes) = settings.split_at(settings.len().min(2));
    let described = |slot, side: usize, flag: Option<&i64>| Described {
        descriptor: slot,
        element: elements[side],
        is_transposed: flag == Some(&1) && elements[side].0.bits == 16,
    };
    let left = match left {
        Operand::Vector(_) => LeftSource::Registers(d.sources(left, Type::U32, 4)?, elements[0]),
        _ => LeftSource::Shared(described(d.source(left, Type::U64)?, 0, transposes.first())),
    };

    let count = accumulator.registers(columns / 2);
    d.sources(sums, Type::U32, count)?;
    let wgmma = Wgmma {
        right: described(d.source(right, Type::U64)?, 1, transposes.last()),
        sums: d.targets(sums, Type::U32, count)?,
        keeps_sums: d.source(keeps_sums, Type::PRED)?,
        negates: scales.iter().filter(|&&scale| scale < 0).count() == 1,
        left,
        accumulator,
        columns,
    };
    Ok(Action::run(move |cx| wgmma.run(cx)))
}

impl Described {
    /// Visits each element of rows or columns `first..first + count` as (index from `first`, step of the sum, value).
    #[inline(always)]
    fn read(&self, cx: &mut Context, first: usize, count: usize, mut visit: impl FnMut(usize, usize, f32)) -> Step {
        let (descriptor, lane) = (cx.read_uniform(self.descriptor), first_lane(cx.lanes));
        let [start, leading, stride] = [0, 16, 32].map(|bit| ((descriptor >> bit & 0x3fff) << 4) as usize);
        let span = [16, 128, 64, 32][(descriptor >> 62) as usize];
        // Memory is in core matrices of eight rows, each `span` bytes long, of which a chunk is 16.
        let address = |index: usize, step_or_chunk: usize| match (self.is_transposed, span) {
            (false, 16) => index / 8 * stride + index % 8 * 16 + step_or_chunk * leading,
            (false, _) => index / 8 * stride + index % 8 * span + step_or_chunk * 16,
            (true, 16) => index / 8 * stride + step_or_chunk % 8 * 16 + step_or_chunk / 8 * leading,
            (true, _) => {
                ((2 * index) & (span - 1))
                    + ((2 * index) >> span.ilog2()) * leading
                    + step_or_chunk % 8 * span
                    + step_or_chunk / 8 * stride
            }
        };
        let (index_step, per_index) = if self.is_transposed { (8, 16) } else { (1, 2) };
        let place = |index, along| swizzle((start + address(first + index, along)) as u32, span as u32);
        let chunks =
            || (0..count).step_by(index_step).flat_map(|index| (0..per_index).map(move |along| (index, along)));

        let (low, high) = chunks()
            .map(|(index, along)| place(index, along))
            .fold((u32::MAX, 0), |(low, high), at| (low.min(at), high.max(at + 16)));
        let access = Access { space: Space::Shared, effect: Effect::Load, bytes: 16, strength: Strength::Weak };
        cx.range(lane, low.into(), (high - low).into(), access)?;
        cx.note_async_read(Reader::Wgmma, cx.lanes, low..high);

        let shared = cx.blocks[cx.rank].shared.as_slice();
        for (index, along) in chunks() {
            let at = place(index, along);
            cx.check_landed(lane, at)?;
            let (values, used) = tile::decode_chunk(&shared[at as usize..][..16], self.element);
            for (part, &value) in values[..used].iter().enumerate() {
                if self.is_transposed {
                    visit(index + part, along, value)
                } else {
                    visit(index, along * used + part, value)
                }
            }
        }
        Ok(())
    }
}

impl Wgmma {
    fn run(&self, cx: &mut Context) -> Step {
        cx.converge()?;
        let depth = DEPTH_BYTES / self.right.element.0.bytes();
        let left = match &self.left {
            LeftSource::Registers(registers, element) => Left::from_registers(cx, registers, *element, 2),
            LeftSource::Shared(described) => {
                let mut rows = [[0.0; DEPTH_BYTES]; 16];
                described.read(cx, cx.warp.index % 4 * 16, 16, |row, step, value| rows[row][step] = value)?;
                Left::new(depth, |row, step| rows[row][step])
            }
        };
        let (mut right, sign) = (vec![[[0.0; 4]; 2]; self.columns / 8 * depth], if self.negates { -1.0 } else { 1.0 });
        self.right.read(cx, 0, self.columns, |column, step, value| {
            tile::set_column(&mut right[column / 8 * depth + step], column, sign * value)
        })?;

        let keeps = cx.registers.predicate(self.keeps_sums) & cx.lanes != 0;
        for (columns, sums) in right.chunks(depth).zip(self.sums.chunks(self.accumulator.registers(4))) {
            self.accumulator.add(cx, &tile::multiply(&left, columns), sums, sums, keeps);
        }
        Ok(())
    }
}
