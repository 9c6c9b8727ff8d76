//! `atom` and `red`.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

use super::arithmetic::Mode;
use super::lanewise::{Rule, for_each_half};
use super::load_store::{operands_before_policy, register_shape};
use crate::FaultKind;
use crate::checks::Cause;
use crate::compile::{Action, Decoded, Decoder, Spread};
use crate::exec::{Access, Address, Context, Effect, Row, Slot, Span, Step, Strength, each_lane, first_lane};
use crate::float::Format;
use crate::memory::WRITTEN;
use crate::ptx::{Space, Type};

/// Stable Rust has no 128-bit atomics, so those take turns.
static WIDE_ATOMICS: Mutex<()> = Mutex::new(());

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    matches!(d.opcode(), "atom" | "red").then(|| if d.flag("async") { Ok(super::unsupported(d)) } else { atomic(d) })
}

const ONLY_SHAREABLE: &str = "PTX has atomic and ordered accesses only for global and shared memory";

pub fn require_shareable(space: Space) -> Decoded<()> {
    if matches!(space, Space::Local | Space::Const | Space::Param) { Err(ONLY_SHAREABLE.into()) } else { Ok(()) }
}

/// Refuses a generic address that has led to local memory.
pub fn refuse_local(cx: &Context, span: &Span, addresses: &Row<u64>) -> Step {
    if span.space != Space::Local {
        return Ok(());
    }
    let (lane, detail) = (first_lane(span.lanes), format!("this address is in local memory, and {ONLY_SHAREABLE}"));
    Err(cx.trouble(FaultKind::OutOfBounds, lane, Some(addresses[lane]), detail).into())
}

/// The new value, from the old one, the operand, the value to swap in, and whether the memory is global.
fn rule(operation: &str, ty: Type) -> Rule {
    let (element, wants_max) = (ty.element(), operation == "max");
    let rule: Rule = match (operation, ty.format().map(Mode::plain)) {
        // Global memory's adder flushes `f32` subnormals, and passes an `f64` NaN on without making it quiet.
        // Shared memory uses the ordinary one.
        ("add", Some(mode)) => Box::new(move |[a, b, _, global]| {
            let passed_on = [b, a].into_iter().find(|&bits| mode.format == Format::F64 && mode.format.is_nan(bits));
            match global {
                1 => passed_on.unwrap_or_else(|| mode.flushing(ty == Type::F32).add(a, b)),
                _ => mode.add(b, a),
            }
        }),
        ("min" | "max", Some(mode)) => Box::new(move |[a, b, ..]| mode.extreme(wants_max, a, b)),
        ("min" | "max", None) => {
            Box::new(move |[a, b, ..]| if (element.widen(a) > element.widen(b)) == wants_max { a } else { b })
        }
        ("add", None) => Box::new(|[a, b, ..]| a.wrapping_add(b)),
        ("and", _) => Box::new(|[a, b, ..]| a & b),
        ("or", _) => Box::new(|[a, b, ..]| a | b),
        ("xor", _) => Box::new(|[a, b, ..]| a ^ b),
        ("inc", _) => Box::new(|[a, b, ..]| if a >= b { 0 } else { a + 1 }),
        ("dec", _) => Box::new(|[a, b, ..]| if a == 0 || a > b { b } else { a - 1 }),
        ("cas", _) => Box::new(|[a, b, c, _]| if a == b { c } else { a }),
        _ => Box::new(|[_, b, ..]| b),
    };
    for_each_half(ty, rule)
}

struct Atomic {
    access: Access,
    address: Address,
    ty: Type,
    rule: Rule,
    /// For each element: the operand, and the value that `cas` swaps in.
    operands: Vec<[Slot; 2]>,
    /// Empty for `red`.
    targets: Vec<Slot>,
    overwrites: bool,
    /// Compilers update a byte or two with this operation on the word round them.
    serves_for_bytes: bool,
    is_128_bit: bool,
    releases: bool,
}

fn atomic(d: &mut Decoder) -> Decoded {
    d.spread = Spread::Custom;
    let operation = d.require(&["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"])?;
    let ordering = d.one_of(&["relaxed", "acquire", "release", "acq_rel"]);
    let is_128_bit = d.instruction.modifiers.contains(&"b128");
    let (space, (ty, count), _) = (d.space(), register_shape(d)?, d.flag("noftz"));
    require_shareable(space)?;
    if ty.bits < 16 {
        return Err("it has no 8-bit form".into());
    }
    let (target, place, operand, swap) = match (d.opcode(), operation) {
        ("red", _) => operands_before_policy(d).map(|[place, operand]| (None, place, operand, operand))?,
        (_, "cas") => {
            operands_before_policy(d).map(|[target, place, operand, swap]| (Some(target), place, operand, swap))?
        }
        _ => operands_before_policy(d).map(|[target, place, operand]| (Some(target), place, operand, operand))?,
    };
    // A lock is released with one of these, and programs often leave out the fence before it.
    let swaps = matches!(operation, "exch" | "cas");
    d.needs().polls |= swaps || ordering.is_some_and(|ordering| ordering.starts_with("acq"));
    let atomic = Atomic {
        access: Access {
            space,
            effect: Effect::Atomic,
            bytes: (ty.bytes() * count) as u32,
            strength: Strength::Ordered,
        },
        address: d.address(place, space)?,
        operands: d.sources(operand, ty, count)?.into_iter().zip(d.sources(swap, ty, count)?).map(Into::into).collect(),
        targets: target.map_or(Ok(Vec::new()), |target| d.targets(target, ty, count))?,
        rule: rule(operation, ty),
        overwrites: operation == "exch",
        serves_for_bytes: matches!(operation, "cas" | "and" | "or" | "xor"),
        releases: swaps || matches!(ordering, Some("release" | "acq_rel")),
        is_128_bit,
        ty,
    };
    Ok(Action::run(move |cx| atomic.run(cx)))
}

/// Replaces the value at `pointer`, and returns the old one.
///
/// # Safety
/// `pointer` is aligned to, and valid for, `bytes`, which is 2, 4 or 8.
unsafe fn update(pointer: *mut u8, bytes: usize, rule: impl Fn(u64) -> u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            2 => AtomicU16::from_ptr(pointer.cast()).update(SeqCst, SeqCst, |old| rule(old.into()) as u16).into(),
            4 => AtomicU32::from_ptr(pointer.cast()).update(SeqCst, SeqCst, |old| rule(old.into()) as u32).into(),
            _ => AtomicU64::from_ptr(pointer.cast()).update(SeqCst, SeqCst, rule),
        }
    }
}

impl Atomic {
    fn run(&self, cx: &mut Context) -> Step {
        let addresses = cx.begin_access(&self.address, self.access)?;
        if cx.careful {
            let mut operands = self.operands.iter().flatten();
            operands.try_for_each(|&slot| cx.require_defined(slot, cx.lanes, "is given to an atomic"))?;
        }
        if self.releases {
            cx.release_fenced();
        }
        let read = |slot| cx.read(slot).map(|value| self.ty.extend(value));
        let operands: Vec<_> = self.operands.iter().map(|slots| slots.map(read)).collect();
        let mut olds = vec![[0; 32]; operands.len()];
        cx.acquire_fenced();
        cx.each_span(&addresses, cx.lanes, self.access, |cx, span| {
            refuse_local(cx, span, &addresses)?;
            self.check_overhang(cx, span, &addresses, &operands[0])?;
            self.check_written(cx, span, &addresses)?;
            each_lane(span.lanes).for_each(|lane| self.apply(span, lane, addresses[lane], &operands, &mut olds));
            Ok(())
        })?;
        if !self.targets.is_empty() {
            cx.end_poll(&addresses, &olds[0]);
        }
        for (&target, old) in self.targets.iter().zip(&olds) {
            cx.mark_defined(target, cx.lanes);
            cx.write(target, old);
        }
        Ok(())
    }

    fn apply(&self, span: &Span, lane: usize, address: u64, operands: &[[Row<u64>; 2]], olds: &mut [Row<u64>]) {
        let (bytes, is_global) = (self.ty.bytes(), u64::from(span.space == Space::Global));
        // SAFETY: the element is part of this lane's access, which the span has checked.
        let update = |index: usize, rule: &dyn Fn(u64) -> u64| unsafe {
            update(span.pointer(lane, address).add(index * bytes), bytes, rule)
        };
        let _turn = self.is_128_bit.then(|| WIDE_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner));
        let differs = |(index, [operand, _]): (usize, &[Row<u64>; 2])| update(index, &|old| old) != operand[lane];
        let is_refused = self.is_128_bit && !self.overwrites && operands.iter().enumerate().any(differs);
        for (index, [operand, swap]) in operands.iter().enumerate() {
            let rule = |old| {
                if is_refused { old } else { (self.rule)([self.ty.extend(old), operand[lane], swap[lane], is_global]) }
            };
            olds[index][lane] = update(index, &rule);
        }
    }

    /// A word may hang over the edge of its allocation, but only to update the bytes that are inside.
    fn check_overhang(&self, cx: &Context, span: &Span, addresses: &Row<u64>, [operand, swap]: &[Row<u64>; 2]) -> Step {
        let exact = cx.span_around(addresses[first_lane(span.lanes)], self.access.space);
        let Some(exact) = exact.filter(|exact| exact.bounds != span.bounds) else { return Ok(()) };
        for (lane, address) in each_lane(span.lanes).map(|lane| (lane, addresses[lane])) {
            let outside =
                u32::from_le_bytes([0, 1, 2, 3].map(|byte| if exact.holds(address + byte) { 0 } else { 0xff }));
            // SAFETY: only an access to a word has wider bounds, and the span has checked this lane's.
            let old = unsafe { update(span.pointer(lane, address), 4, |old| old) };
            let changed = (old ^ (self.rule)([old, operand[lane], swap[lane], 0])) as u32;
            if outside != 0 && (!self.serves_for_bytes || changed & outside != 0) {
                return Err(cx.refusal(lane, address, self.access).into());
            }
        }
        Ok(())
    }

    /// Every atomic but an exchange computes with the old value, so that must have been written.
    fn check_written(&self, cx: &Context, span: &Span, addresses: &Row<u64>) -> Step {
        let Some(shadow) = span.shadow() else { return Ok(()) };
        let mut unwritten = 0;
        for lane in each_lane(span.lanes) {
            let bytes = (0..u64::from(self.access.bytes)).map(|byte| shadow.pointer(lane, addresses[lane] + byte));
            // SAFETY: these are the shadow bytes of this lane's access.
            if bytes.clone().all(|byte| unsafe { byte.read_volatile() } != WRITTEN) {
                unwritten |= 1 << lane;
                // SAFETY: as above.
                bytes.for_each(|byte| unsafe { byte.write_volatile(WRITTEN) });
            }
        }
        if unwritten == 0 || self.overwrites || !cx.checking() {
            return Ok(());
        }
        let lane = first_lane(unwritten);
        let origin = cx.new_origin(Cause::Unwritten { space: span.space, address: addresses[lane] }, lane);
        Err(cx.report_undefined(origin, "is updated").into())
    }
}
