//! The inner loop: one path's instructions, one after another.

use super::warp::Path;
use super::{Context, Step, Stop, Trouble, each_lane};
use crate::compile::{Action, Handler, Op};

/// Why a path stopped running. Its position is that of the op named here, or else of the next to run.
pub enum Pause<'a> {
    /// Other lanes should get a chance to run or to join it.
    Reschedule,
    Spin,
    Wait(u32),
    /// The op splits the path or changes its function. The context's lanes are those that its guard lets through.
    Control(&'a Op),
}

impl<'a> Context<'a> {
    /// Makes `path`'s function the one whose registers and local memory handlers see.
    pub(super) fn enter(&mut self, path: &Path) {
        self.frame = path.frame;
        self.outermost_call = path.callers.first().map(|kernel| kernel.position);
        self.registers.enter(path.frame.first_rows, self.grid.code.functions[path.frame.function as usize].registers);
    }

    /// Runs at least one op, and stops on reaching `limit`. Unless it is `alone`, a path also stops at a loop's end.
    pub(super) fn interpret(
        &mut self,
        path: &mut Path,
        limit: u32,
        alone: bool,
        deadline: u64,
    ) -> Result<Pause<'a>, Box<Trouble>> {
        self.enter(path);
        let ops = &self.grid.code.functions[path.frame.function as usize].ops[..];
        let (present, mut position, mut steps) = (path.lanes, path.frame.position, self.activity.steps);
        let pause = loop {
            let op = &ops[position as usize];
            let lanes = op.guard.map_or(present, |guard| present & self.registers.predicate(guard));
            (self.lanes, self.site, self.frame.position) = (lanes, op.site, position);
            steps += 1;
            if let Action::Run(handler) = &op.action {
                let result = match (self.careful, lanes) {
                    (false, 0) => Ok(()),
                    (false, _) => handler(self),
                    (true, _) => self.run_carefully(op, handler, present),
                };
                match result {
                    Ok(()) => position += 1,
                    Err(Stop::Fault(trouble)) => return Err(trouble),
                    Err(Stop::Wait(waiting)) => {
                        steps -= u64::from(waiting == present);
                        break Pause::Wait(waiting);
                    }
                }
            } else {
                if self.careful {
                    self.watch_control(op, present)?;
                }
                match op.action {
                    _ if lanes == 0 => position += 1,
                    Action::Branch(target) if lanes == present => position = target,
                    Action::Jump(target) if target > position => position = target,
                    Action::Jump(header) => {
                        position = header;
                        if self.polled != 0 && self.is_spinning(path, steps >= deadline) {
                            break Pause::Spin;
                        } else if !alone || steps >= deadline {
                            break Pause::Reschedule;
                        }
                    }
                    _ => break Pause::Control(op),
                }
            }
            if position >= limit {
                break Pause::Reschedule;
            }
        };
        (self.frame.position, self.activity.steps) = (position, steps);
        path.frame = self.frame;
        Ok(pause)
    }

    /// Judges a trip round a loop that polled memory. One that uses up its turn gives way even if it sees changes.
    fn is_spinning(&mut self, path: &mut Path, out_of_time: bool) -> bool {
        let polled = std::mem::take(&mut self.polled);
        let repeated = std::mem::replace(&mut path.last_polled, polled) == polled;
        self.activity.spun |= repeated;
        self.activity.advanced |= !repeated;
        if repeated {
            self.note_wait();
        }
        repeated || out_of_time
    }

    fn count_issue(&mut self, lanes: u32) {
        if let Some(tally) = self.tally().filter(|_| lanes != 0) {
            tally.warp_instructions += 1;
            tally.thread_instructions += u64::from(lanes.count_ones());
        }
    }

    #[inline(never)]
    fn run_carefully(&mut self, op: &Op, handler: &Handler, present: u32) -> Step {
        let result = self.run_tracking_undefined(op, handler, present);
        self.count_issue(if let Err(Stop::Wait(waiting)) = result { present & !waiting } else { present });
        self.careful = !self.tallies.is_empty() || !self.warp.undefined.is_empty();
        result
    }

    #[inline(never)]
    fn watch_control(&mut self, op: &Op, present: u32) -> Result<(), Box<Trouble>> {
        let divergent = match &op.action {
            Action::Jump(_) => return Ok(()),
            Action::Branch(_) => Some(self.lanes != 0 && self.lanes != present),
            Action::Switch(selector, targets) => {
                self.require_defined(*selector, self.lanes, "decides a branch")?;
                let choices = self.read(*selector);
                let mut taken = each_lane(self.lanes).map(|lane| targets.get(choices[lane] as usize));
                Some(taken.next().is_some_and(|first| taken.any(|other| other != first)))
            }
            _ => None,
        };
        self.count_issue(present);
        if let (Some(divergent), Some(tally)) = (divergent, self.tally()) {
            tally.branches += 1;
            tally.divergent_branches += u64::from(divergent);
        }
        op.guard.map_or(Ok(()), |guard| self.require_defined(guard, present, "decides a branch"))
    }
}
