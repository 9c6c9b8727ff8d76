//! Calls and returns.

use std::ops::Range;

use super::warp::{Frame, Path};
use super::{Context, MAX_STACK_BYTES, Row, Step, each_lane, first_lane, lanes_where, window};
use crate::FaultKind;
use crate::compile::{Action, Call, Callee, Place};

/// An argument or a result on its way from one frame to another.
enum Carried {
    Stack(Range<u32>),
    Values(Box<Row<u64>>),
}

impl Context<'_> {
    /// The function that the first active lane calls. Only the lanes that call the same one stay active.
    pub(super) fn choose_callee(&mut self, callee: Callee) -> Step<u32> {
        let pointer = match callee {
            Callee::Direct(function) => return Ok(function),
            Callee::Pointer(pointer) => pointer,
        };
        self.require_defined(pointer, self.lanes, "is called as a function")?;
        let (lane, addresses) = (first_lane(self.lanes), self.read(pointer));
        self.lanes = lanes_where(self.lanes, |other| addresses[other] == addresses[lane]);
        let is_callable = |&index: &usize| self.grid.code.functions.get(index).is_some_and(|f| f.kernel.is_none());
        match window::function_at(addresses[lane]).filter(is_callable) {
            Some(index) => Ok(index as u32),
            None => self.fault(FaultKind::Trap, lane, format!("call to {:#x}, which is no function", addresses[lane])),
        }
    }

    pub(super) fn call(&mut self, path: &mut Path, call: &Call, function: u32) -> Step {
        let functions = &self.grid.code.functions;
        let (caller, callee) = (&functions[self.frame.function as usize], &functions[function as usize]);
        let lane = first_lane(self.lanes);
        if call.arguments.len() != callee.parameters.len() {
            let detail = format!("`{}` is called with the wrong number of arguments", callee.name);
            return self.fault(FaultKind::Trap, lane, detail);
        }
        let gpu_stack = self.frame.gpu_stack.saturating_add(callee.gpu_stack);
        let limit = self.grid.options.stack_limit;
        if gpu_stack > limit && self.grid.kernel.has_unbounded_stack {
            let (depth, raise) = (path.callers.len() + 1, "raise the limit with `Device::set_stack_limit`");
            let advice = if limit < MAX_STACK_BYTES { raise } else { "no GPU gives more" };
            let detail =
                format!("stack overflow: calls nested {depth} deep need over {limit} bytes of stack; {advice}");
            return self.fault(FaultKind::OutOfBounds, lane, detail);
        }
        let arguments = self.pick_up(&call.arguments);
        let local_start = self.frame.local_end.next_multiple_of(callee.frame.align);
        let local_end = self.extend_stack(local_start, callee.frame.size.into())?;
        let first_rows = std::array::from_fn(|class| self.frame.first_rows[class] + caller.registers[class]);
        path.callers.push(path.frame);
        path.frame =
            Frame { function, position: 0, first_rows, local_start, local_floor: local_end, local_end, gpu_stack };
        self.enter(path);
        self.put_down(&arguments, &callee.parameters);
        Ok(())
    }

    /// Gives the active lanes fresh local memory from `start` on, and returns its end.
    pub fn extend_stack(&mut self, start: u32, bytes: u64) -> Step<u32> {
        let end = bytes.saturating_add(start.into());
        if end > MAX_STACK_BYTES.into() {
            return self.fault(FaultKind::OutOfBounds, first_lane(self.lanes), "stack overflow: over 512 KiB in use");
        }
        self.warp.stack.reserve(end as u32);
        if self.checking() {
            self.warp.stack.forget(self.lanes, &(start..end as u32));
        }
        Ok(end as u32)
    }

    pub(super) fn return_from_call(&mut self, path: &mut Path) {
        let functions = &self.grid.code.functions;
        let results = self.pick_up(&functions[path.frame.function as usize].results);
        self.warp.undefined.forget_from(path.frame.first_rows, self.lanes);
        path.frame = path.callers.pop().unwrap_or(path.frame);
        self.enter(path);
        if let Action::Call(call) = &functions[path.frame.function as usize].ops[path.frame.position as usize].action {
            self.put_down(&results, &call.results);
        }
        path.frame.position += 1;
    }

    fn carried(&self, place: Place) -> Carried {
        let start = self.frame.local_start;
        match place {
            Place::Frame { offset, size } => Carried::Stack(start + offset..start + offset + size),
            Place::Register(slot) => Carried::Values(Box::new(self.read(slot))),
        }
    }

    fn pick_up(&self, places: &[Place]) -> Vec<Carried> {
        places.iter().map(|&place| self.carried(place)).collect()
    }

    fn put_down(&mut self, values: &[Carried], places: &[Place]) {
        for (value, &place) in values.iter().zip(places) {
            if let (Carried::Stack(from), Place::Frame { offset, size }) = (value, place) {
                let from = from.start..from.end.min(from.start + size);
                each_lane(self.lanes)
                    .for_each(|lane| self.warp.stack.copy(lane, &from, self.frame.local_start + offset));
            } else {
                self.write_place(place, &self.scalars(value));
            }
        }
    }

    fn scalars(&self, value: &Carried) -> Row<u64> {
        let little_endian = |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        match value {
            Carried::Stack(range) => std::array::from_fn(|lane| little_endian(self.warp.stack.bytes(lane, range))),
            Carried::Values(values) => **values,
        }
    }

    /// Reads an argument of up to 64 bits.
    pub fn read_place(&self, place: Place) -> Row<u64> {
        self.scalars(&self.carried(place))
    }

    /// Writes a result of up to 64 bits.
    pub fn write_place(&mut self, place: Place, values: &Row<u64>) {
        match place {
            Place::Register(slot) => self.write(slot, values),
            Place::Frame { offset, size } => each_lane(self.lanes).for_each(|lane| {
                let bytes = values[lane].to_le_bytes();
                self.warp.stack.store(lane, self.frame.local_start + offset, &bytes[..size.min(8) as usize]);
            }),
        }
    }
}
