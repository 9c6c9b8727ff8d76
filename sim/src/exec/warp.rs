//! Schedules the lanes of one warp, which are independent threads that run together when they can.

use std::cmp::Ordering;

use super::context::WarpState;
use super::interpreter::Pause;
use super::registers::RegisterFile;
use super::{Context, RegisterCounts, Stop, Trouble, first_lane, lanes_where};
use crate::FaultKind;
use crate::compile::{Action, Code, Op};

/// The instructions in one turn. Long turns keep a warp's registers in the host's cache.
const TURN_STEPS: u64 = 16_384;

/// One call of one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub function: u32,
    /// The index of the next op, or of the call in a frame that is waiting for one to return.
    pub position: u32,
    pub first_rows: RegisterCounts,
    /// The function's part of local memory.
    pub local_start: u32,
    /// The end of its declared variables, beyond which is only what `alloca` has added.
    pub local_floor: u32,
    pub local_end: u32,
    /// An estimate of the stack that this call and those round it would take on a GPU.
    pub gpu_stack: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Ready,
    /// Blocked until something else happens.
    Waiting,
    /// In a polling loop, and left until the next turn.
    Spinning,
}

/// Lanes that are at the same instruction, by the same calls.
#[derive(Clone, Debug)]
pub struct Path {
    pub lanes: u32,
    pub frame: Frame,
    pub callers: Vec<Frame>,
    /// What its last trip round a loop polled.
    pub last_polled: u64,
    state: State,
}

impl Path {
    fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.callers.iter().chain([&self.frame])
    }

    /// Lesser is further behind.
    fn order(&self, other: &Self) -> Ordering {
        self.frames().cmp(other.frames())
    }

    /// The next instruction, then the calls that led to it.
    pub fn sites<'a>(&'a self, code: &'a Code) -> impl Iterator<Item = u32> + 'a {
        self.frames().rev().map(|frame| code.functions[frame.function as usize].ops[frame.position as usize].site)
    }
}

/// The paths of one warp.
#[derive(Default)]
pub struct Paths(pub Vec<Path>);

#[derive(Default)]
pub struct Warp {
    pub paths: Paths,
    pub file: RegisterFile,
    pub state: WarpState,
}

impl Paths {
    pub fn start(&mut self, lanes: u32, frame: Frame) {
        self.0.clear();
        self.0.push(Path { lanes, frame, callers: Vec::new(), last_polled: 0, state: State::Ready });
    }

    /// Runs until every lane has ended, is waiting or is spinning, or the turn is used up.
    pub fn take_turn(&mut self, cx: &mut Context) -> Result<(), Box<Trouble>> {
        self.0.iter_mut().for_each(|path| path.state = State::Ready);
        let deadline = cx.activity.steps + TURN_STEPS;
        while let Some(index) = self.furthest_behind() {
            if cx.activity.steps >= deadline {
                cx.activity.advanced = true;
                break;
            }
            if let Err(mut trouble) = self.advance(index, cx, deadline) {
                trouble.sites.extend(self.0[index].sites(cx.grid.code).skip(1));
                if trouble.kind != FaultKind::Uninitialized {
                    return Err(trouble);
                }
                cx.activity.suspect.get_or_insert(trouble);
                cx.activity.steps += 1;
                self.0[index].lanes = 0;
            }
        }
        Ok(())
    }

    /// Merges the paths that have met, and picks the first that can run.
    fn furthest_behind(&mut self) -> Option<usize> {
        self.0.retain(|path| path.lanes != 0);
        if self.0.len() > 1 {
            self.0.sort_unstable_by(Path::order);
            self.0.dedup_by(|next, kept| {
                let met = next.order(kept).is_eq();
                if met {
                    kept.lanes |= next.lanes;
                    kept.state = kept.state.min(next.state);
                }
                met
            });
        }
        self.0.iter().position(|path| path.state == State::Ready)
    }

    /// The position at which a path should stop, because other lanes are there or may have become free to catch up.
    fn limit(&self, index: usize) -> u32 {
        let path = &self.0[index];
        if self.0[..index].iter().any(|behind| behind.state == State::Waiting) {
            return 0;
        }
        let ahead = self.0.get(index + 1).filter(|ahead| ahead.callers.starts_with(&path.callers));
        let frame = ahead.and_then(|ahead| ahead.frames().nth(path.callers.len()));
        frame.filter(|frame| frame.function == path.frame.function).map_or(u32::MAX, |frame| frame.position)
    }

    fn advance(&mut self, index: usize, cx: &mut Context, deadline: u64) -> Result<(), Box<Trouble>> {
        let (limit, alone, steps_before) = (self.limit(index), self.0.len() == 1, cx.activity.steps);
        let pause = cx.interpret(&mut self.0[index], limit, alone, deadline)?;
        if cx.activity.steps != steps_before {
            self.0.iter_mut().filter(|path| path.state == State::Waiting).for_each(|path| path.state = State::Ready);
        }
        match pause {
            Pause::Reschedule => {}
            Pause::Spin => self.0[index].state = State::Spinning,
            Pause::Wait(lanes) => {
                self.send(index, !lanes, self.0[index].frame.position + 1);
                self.0[index].state = State::Waiting;
            }
            Pause::Control(op) => {
                if let Err(Stop::Fault(trouble)) = self.control(index, op, cx) {
                    return Err(trouble);
                }
            }
        }
        Ok(())
    }

    /// Splits off those of a path's lanes that are in `lanes`, to go on from `position`.
    fn send(&mut self, index: usize, lanes: u32, position: u32) {
        let path = &mut self.0[index];
        let lanes = lanes & path.lanes;
        if lanes != 0 {
            path.lanes &= !lanes;
            let sent = Path { lanes, frame: Frame { position, ..path.frame }, ..path.clone() };
            self.0.push(sent);
        }
    }

    /// Carries out an instruction that divides a path or moves it to another function.
    fn control(&mut self, index: usize, op: &Op, cx: &mut Context) -> Result<(), Stop> {
        let position = self.0[index].frame.position;
        self.send(index, !cx.lanes, position + 1);
        match &op.action {
            Action::Branch(target) => self.0[index].frame.position = *target,
            Action::Switch(selector, targets) => {
                let choices = cx.read(*selector);
                while let lanes @ 1.. = self.0[index].lanes {
                    let choice = choices[first_lane(lanes)];
                    let Some(&target) = targets.get(choice as usize) else {
                        let detail = format!("branch to entry {choice} of a table of {}", targets.len());
                        return cx.fault(FaultKind::OutOfBounds, first_lane(lanes), detail);
                    };
                    self.send(index, lanes_where(lanes, |lane| choices[lane] == choice), target);
                }
            }
            Action::Call(call) => {
                let callee = cx.choose_callee(call.callee)?;
                self.send(index, !cx.lanes, position);
                cx.call(&mut self.0[index], call, callee)?;
            }
            Action::Return if !self.0[index].callers.is_empty() => cx.return_from_call(&mut self.0[index]),
            _ => {
                cx.exit()?;
                self.0[index].lanes = 0;
            }
        }
        Ok(())
    }
}
