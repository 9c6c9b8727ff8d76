//! The functions that the driver links into every module.

use super::printf;
use crate::FaultKind;
use crate::compile::{Action, Decoded, Place};
use crate::exec::{Context, Step, each_lane, first_lane};

/// What one block may print. Like the GPU's buffer, it keeps a runaway loop from filling the host's memory.
const MAX_PRINTED_BYTES: usize = 8 << 20;

pub fn decode(name: &str, arguments: &[Place], results: &[Place]) -> Decoded {
    let function: fn(&mut Context, usize, &[u64]) -> Step<u64> = match (name, arguments.len()) {
        ("vprintf", 2) => print,
        ("malloc", 1) => |cx, _, bytes| Ok(cx.grid.device.heap.allocate(bytes[0]).unwrap_or(0)),
        ("free", 1) => free,
        ("__assertfail", 5) => fail_assertion,
        _ => return Err(format!("the function `{name}` is declared, but not defined in this module")),
    };
    let (arguments, result) = (arguments.to_vec(), results.first().copied());
    Ok(Action::run(move |cx| {
        let (rows, mut values) = (Vec::from_iter(arguments.iter().map(|&place| cx.read_place(place))), [0; 32]);
        for lane in each_lane(cx.lanes) {
            values[lane] = function(cx, lane, &Vec::from_iter(rows.iter().map(|row| row[lane])))?;
        }
        result.into_iter().for_each(|place| cx.write_place(place, &values));
        Ok(())
    }))
}

fn print(cx: &mut Context, lane: usize, arguments: &[u64]) -> Step<u64> {
    if arguments[0] == 0 {
        return Ok(u64::MAX);
    }
    let (text, converted) = printf::format(cx, lane, arguments[0], arguments[1])?;
    let printed = &mut cx.block().printed;
    if printed.len() < MAX_PRINTED_BYTES {
        printed.push_str(&text);
    }
    Ok(converted)
}

fn free(cx: &mut Context, lane: usize, arguments: &[u64]) -> Step<u64> {
    if arguments[0] == 0 || cx.grid.device.heap.free(arguments[0]) {
        return Ok(0);
    }
    let detail = "`free` of an address that `malloc` did not return, or that is already free".into();
    Err(cx.trouble(FaultKind::OutOfBounds, lane, Some(arguments[0]), detail).into())
}

fn fail_assertion(cx: &mut Context, lane: usize, arguments: &[u64]) -> Step<u64> {
    let text = |address| {
        printf::string_at(cx, lane, address, usize::MAX).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let (message, file, line) = (text(arguments[0])?, text(arguments[1])?, arguments[2] as u32);
    cx.fault(FaultKind::Assertion, first_lane(cx.lanes), format!("`{message}` failed at {file}:{line}"))
}
