//! Branches, calls and the ways that a thread ends.

use super::syscalls;
use crate::FaultKind;
use crate::compile::{Action, Binding, Call, Callee, Decoded, Decoder, Global, Place};
use crate::exec::first_lane;
use crate::ptx::{Label, Operand, Type};

pub fn decode(d: &mut Decoder) -> Option<Decoded> {
    let family: fn(&mut Decoder) -> Decoded = match d.opcode() {
        "bra" => {
            |d| d.operands().and_then(|[target]| Ok(Action::Branch(label(d.binding(target), target)?.instruction)))
        }
        "brx" => switch,
        "call" => call,
        "ret" => |d| d.operands::<0>().and_then(|_| d.read_results()).map(|()| Action::Return),
        "exit" => |d| d.operands::<0>().map(|_| Action::Exit),
        "trap" | "brkpt" => |d| {
            let detail = format!("the kernel ran `{}`", d.opcode());
            Ok(Action::run(move |cx| cx.fault(FaultKind::Trap, first_lane(cx.lanes), detail.clone())))
        },
        _ => return None,
    };
    d.flag("uni");
    Some(family(d))
}

fn label<'a>(binding: Option<Binding<'a>>, operand: &Operand) -> Decoded<&'a Label<'a>> {
    match (binding, operand) {
        (Some(Binding::Label(label)), _) => Ok(label),
        (_, Operand::Name(name)) => Err(format!("`{}` names a label that is not in this function", name.text)),
        _ => Err("it needs a label".into()),
    }
}

fn switch(d: &mut Decoder) -> Decoded {
    d.require(&["idx"])?;
    let [selector, table] = d.operands()?;
    let names = &label(d.binding(table), table)?.targets;
    let targets = names.iter().map(|name| Ok(label(d.find(name), table)?.instruction)).collect::<Decoded<_>>()?;
    Ok(Action::Switch(d.source(selector, Type::U32)?, targets))
}

fn call(d: &mut Decoder) -> Decoded {
    let (results, rest) = match &d.instruction.operands[..] {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    let (function, name, arguments) = match rest {
        [function @ Operand::Name(name), Operand::List(arguments), ..] => (function, name.text, &arguments[..]),
        [function @ Operand::Name(name), ..] => (function, name.text, &[][..]),
        _ => return Err("it needs a function".into()),
    };
    let arguments = arguments.iter().map(|argument| d.place(argument, false)).collect::<Decoded<Vec<Place>>>()?;
    let results = results.iter().map(|result| d.place(result, true)).collect::<Decoded<Vec<Place>>>()?;
    let callee = match d.binding(function) {
        Some(Binding::Global(Global::External)) => return syscalls::decode(name, &arguments, &results),
        Some(Binding::Global(Global::Function(index))) => {
            d.needs().callees.insert(index);
            Callee::Direct(index)
        }
        None => return Err(format!("the function `{name}` is not declared")),
        _ => {
            d.needs().calls_pointers = true;
            Callee::Pointer(d.source(function, Type::U64)?)
        }
    };
    Ok(Action::Call(Box::new(Call { callee, arguments, results })))
}
