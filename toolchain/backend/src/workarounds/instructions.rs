//! Optimised instructions that LLVM 22 would select wrongly, or ptxas after it.

use std::{collections::HashSet, iter::successors};

use crate::llvm::{Builder, Flag, Module, Opcode, Predicate, Value};

pub fn rewrite(module: Module) {
    let (mut locals, mut has_narrow_atomics) = (Vec::new(), false);
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::SHL => {
                keep_sign_of_top_bit(instruction);
                keep_guard(instruction);
            }
            // A signed shift becomes an unsigned one where only its low bits are used.
            Opcode::LSHR | Opcode::ASHR => keep_guard(instruction),
            Opcode::FNEG => keep_nan(instruction, "xor", 1 << 63),
            Opcode::CALL if is_fabs(instruction) => keep_nan(instruction, "and", !0 >> 1),
            Opcode::SELECT => keep_choice(instruction),
            Opcode::ALLOCA => locals.push(instruction),
            Opcode::ATOMIC_RMW | Opcode::COMPARE_EXCHANGE => {
                has_narrow_atomics |= matches!(instruction.operand(1).kind().bits(), Some(..32));
            }
            _ => {}
        }
    }
    // A narrow atomic updates the whole word round it, which must then be inside the stack frame.
    for local in locals.into_iter().filter(|_| has_narrow_atomics) {
        local.set_alignment(local.alignment().max(4));
    }
}

/// A shift that cannot overflow, and is then widened, becomes a signed product. For a shift into the top bit, the factor
/// is negative (llvm-project 200924).
fn keep_sign_of_top_bit(shift: Value) {
    let known = shift.kind().bits().and_then(|bits| Some((bits, shift.operand(1).as_number()?)));
    if known.is_none_or(|(bits, amount)| amount + 1 == u64::from(bits)) {
        shift.set_no_signed_wrap(Flag::NO);
    }
}

/// PTX's shifts give zero for a large amount, so LLVM drops a test that does the same. They see only 32 bits of the
/// amount, though (llvm-project 201165). A copy that LLVM cannot see through keeps the test, and ptxas removes the copy.
fn keep_guard(shift: Value) {
    let amount = shift.operand(1);
    let source = |value: &Value| {
        let keeps_low_bits = [Opcode::TRUNC, Opcode::ZEXT, Opcode::SEXT, Opcode::FREEZE, Opcode::AND];
        keeps_low_bits.contains(&value.opcode()).then(|| value.operand(0))
    };
    let is_wide_and_tested =
        |value: Value| value.kind().bits() > Some(32) && value.users().any(|user| user.opcode() == Opcode::ICMP);
    if amount.as_constant().is_none() && successors(Some(amount), source).any(is_wide_and_tested) {
        Builder::before(shift, |builder| {
            let word = builder.resize(amount, shift.context().integer(32));
            let copy = builder.add_assembly("mov.b32 $0, $1;", word);
            shift.set_operand(1, builder.resize(copy, amount.kind()));
        });
    }
}

/// A choice between `x` and the constant that it is compared with becomes a `min` or a `max`, which need not give either.
/// LLVM's takes -0 for less than +0, and the one that ptxas makes of a choice that lets an f32 NaN through gives some
/// other NaN. Adding zero to the compared value changes no comparison, and hides the pattern from both.
fn keep_choice(select: Value) {
    let test = select.operand(0);
    if test.opcode() != Opcode::FCMP {
        return;
    }
    let (x, predicate) = (test.operand(0), test.float_predicate());
    let (Some(bits), Some(bound)) = (x.kind().float_bits(), test.operand(1).as_float()) else { return };
    let uncast = |value: Value| if value.opcode() == Opcode::BIT_CAST { value.operand(0) } else { value };
    let holds_x = |place: &u32| uncast(select.operand(*place)) == uncast(x);
    let place = [1, 2].into_iter().find(holds_x).filter(|place| select.operand(3 - place).as_constant().is_some());
    let Some(x_if_true) = place.map(|place| place == 1) else { return };
    let is_wrong = if x_if_true == predicate.holds_for_nan() {
        bits == 32 && !is_arithmetic(x) && shows_bits(select, &mut HashSet::new())
    } else {
        // The common `if x > 0.0 { x } else { 0.0 }` is right as a `max`.
        bound == 0.0 && !(predicate == Predicate::GREATER && select.operand(2).as_float().map(f64::to_bits) == Some(0))
    };
    if is_wrong {
        let text = format!("add.rn.f{bits} $0, $1, {};", if bits == 32 { "0f00000000" } else { "0d0000000000000000" });
        test.set_operand(0, Builder::before(test, |builder| builder.add_assembly(&text, x)));
    }
}

/// In Rust, `-x` and `abs` change the sign bit alone, and LLVM makes them out of masks on `to_bits` too. PTX's `neg` and
/// `abs` give some other NaN. They are free as part of arithmetic, so they stay where nothing else sees the result.
fn keep_nan(instruction: Value, operation: &str, mask: u64) {
    let Some(bits) = instruction.kind().float_bits() else { return };
    if shows_bits(instruction, &mut HashSet::new()) {
        let text = format!("{operation}.b{bits} $0, $1, {:#x};", mask >> (64 - bits));
        let exact = Builder::before(instruction, |at| at.add_assembly(&text, instruction.operand(0)));
        instruction.replace_uses(exact);
        instruction.erase();
    }
}

/// Whether a float reaches anything but arithmetic.
fn shows_bits(float: Value, seen: &mut HashSet<Value>) -> bool {
    float.users().filter(|&user| !is_arithmetic(user)).any(|user| {
        let passes_on = [Opcode::SELECT, Opcode::PHI, Opcode::FREEZE, Opcode::FNEG].contains(&user.opcode());
        !(passes_on || is_fabs(user)) || (seen.insert(user) && shows_bits(user, seen))
    })
}

/// Arithmetic treats all NaNs alike, and Rust leaves open which one it gives.
fn is_arithmetic(value: Value) -> bool {
    match value.opcode() {
        Opcode::FADD | Opcode::FSUB | Opcode::FMUL | Opcode::FDIV | Opcode::FCMP => true,
        Opcode::FP_TO_UI | Opcode::FP_TO_SI | Opcode::UI_TO_FP | Opcode::SI_TO_FP => true,
        Opcode::FP_TRUNC | Opcode::FP_EXT => true,
        Opcode::CALL => {
            let name = value.callee().name();
            name.starts_with("llvm.") && !["copysign", "d2i.", "fabs", "shfl"].iter().any(|part| name.contains(part))
        }
        _ => false,
    }
}

fn is_fabs(value: Value) -> bool {
    value.opcode() == Opcode::CALL && value.callee().name_bytes().starts_with(b"llvm.fabs.")
}
