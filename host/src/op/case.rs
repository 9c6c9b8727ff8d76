//! An op's inputs on the device, with a way to run it and to judge what it wrote.

mod accepted;
mod reference;

pub(crate) use reference::Part;
pub use reference::{Expected, Verdict};

use super::{Problem, Scalar};
use crate::instruments::PACK;
use crate::{Buffer, Result, Stream, View, ViewMut};
use accepted::Accepted;
use reference::{Expectation, Reference};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;

/// Bytes on each side of the output that must come back untouched. A GPU reports no write this near a buffer.
const GUARD: usize = 256;
/// From this many bytes on, comparing on the device repays loading a kernel for it.
const LARGE_OUTPUT: usize = 1 << 20;

/// What one run must do at the least, which turns a time into a rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Work {
    /// Bytes of global memory read and written.
    pub bytes: f64,
    /// Arithmetic operations. A fused multiply-add counts as two.
    pub flops: f64,
}

impl Work {
    /// So many bytes and operations.
    pub fn new(bytes: usize, flops: usize) -> Self {
        Self { bytes: bytes as f64, flops: flops as f64 }
    }
}

/// A case's output, made fit to look at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Picture {
    /// Pixels in a row.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// Red, green, blue and alpha for each pixel, row by row.
    pub rgba: Vec<u8>,
}

type Run<T = u8> = dyn FnMut(&Stream, ViewMut<'_, T>) -> Result<()> + Send;
type Reset = dyn Fn(&Stream, ViewMut<'_, u8>) -> Result<()> + Send;
type OnCpu = dyn Fn(&mut [u8]) + Send;
type Paint = dyn Fn(&Stream, View<'_, u8>) -> Result<Picture> + Send;

/// One problem, ready to run any number of times in any [`Config`](crate::Config).
pub struct Case {
    work: Work,
    /// The output, between its guards.
    memory: Buffer<u8>,
    output: Range<usize>,
    run: Box<Run>,
    reference: Box<dyn Reference>,
    accepted: Option<Accepted>,
    initial: Option<Box<Reset>>,
    cpu: Option<Box<OnCpu>>,
    /// Made by the CPU's first run, of words so that it is aligned for any type.
    pub(super) cpu_output: Option<Vec<u64>>,
    peer: Option<&'static str>,
    paint: Option<Box<Paint>>,
}

impl Case {
    /// A case whose `run` fills an output of `len` elements, of which element `i` should be `expected(i)`.
    ///
    /// `run` must call the op with the stream that it is given, which carries the config under test.
    pub fn new<T: Scalar>(
        stream: &Stream,
        problem: Problem,
        (len, work): (usize, Work),
        run: impl FnMut(&Stream, ViewMut<'_, T>) -> Result<()> + Send + 'static,
        expected: impl Fn(usize) -> Expected<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::of_boxes(stream, problem, (len, work), Box::new(run), Box::new(expected))
    }

    /// Compiled once for each type, and not for each op too.
    fn of_boxes<T: Scalar>(
        stream: &Stream,
        problem: Problem,
        (len, work): (usize, Work),
        mut run: Box<Run<T>>,
        expected: Box<Expectation<T>>,
    ) -> Result<Self> {
        let start = GUARD + problem.offset() * size_of::<T>();
        let output = start..len.saturating_mul(size_of::<T>()).saturating_add(start);
        Self::of_bytes(
            stream,
            work,
            output,
            Box::new(move |stream, output| run(stream, output.cast()?)),
            reference::new(expected),
        )
    }

    /// A case whose output is several arrays, of types that are known only at run time.
    pub(crate) fn of_parts(stream: &Stream, work: Work, run: Box<Run>, parts: Vec<Part>) -> Result<Self> {
        let end = parts.last().map_or(0, |part| part.bytes.end).saturating_add(GUARD);
        Self::of_bytes(stream, work, GUARD..end, run, reference::of_parts(parts))
    }

    fn of_bytes(
        stream: &Stream,
        work: Work,
        output: Range<usize>,
        run: Box<Run>,
        reference: Box<dyn Reference>,
    ) -> Result<Self> {
        Ok(Self {
            work,
            memory: stream.alloc(output.end.saturating_add(GUARD + PACK) / PACK * PACK)?,
            output,
            run,
            reference,
            accepted: None,
            initial: None,
            cpu: None,
            cpu_output: None,
            peer: None,
            paint: None,
        })
    }

    /// For an op that works in place: `reset` gives the output its values before a checked run.
    pub fn with_initial<T: Scalar>(
        self,
        reset: impl Fn(&Stream, ViewMut<'_, T>) -> Result<()> + Send + 'static,
    ) -> Self {
        Self { initial: Some(Box::new(move |stream, output| reset(stream, output.cast()?))), ..self }
    }

    #[cfg(feature = "sparse")]
    pub(crate) fn with_work(self, work: Work) -> Self {
        Self { work, ..self }
    }

    /// For a costly reference: only about `count` elements, spread over the output, are compared with it. The others
    /// need only have been written, which makes sense for floats alone.
    pub fn with_sampling(mut self, count: usize) -> Self {
        self.reference.sample(count);
        self
    }

    /// Gives the op as one would write it for the CPU, in parallel through rayon, to be timed beside the GPU.
    pub fn with_cpu<T: Scalar>(self, cpu: impl Fn(&mut [T]) + Send + 'static) -> Self {
        let cpu = move |output: &mut [u8]| cpu(bytemuck::cast_slice_mut(output));
        Self { cpu: Some(Box::new(cpu)), peer: None, ..self }
    }

    /// Says that the CPU's form is what a Rust programmer would really run, and names it, as in `iterators`.
    ///
    /// Only such a peer is fit to claim a speed-up over. A form made from the reference is slower than need be.
    pub fn with_peer(self, name: &'static str) -> Self {
        Self { peer: Some(name), ..self }
    }

    /// The name of the CPU's form, if it is a [peer](Self::with_peer).
    pub fn peer(&self) -> Option<&'static str> {
        self.peer
    }

    /// Gives a way to turn the output into the RGBA bytes of a `width × height` picture.
    pub fn with_picture<T: Scalar>(self, [width, height]: [usize; 2], rgba: fn(Vec<T>) -> Vec<u8>) -> Self {
        let paint = move |stream: &Stream, output: View<'_, u8>| {
            Ok(Picture { width, height, rgba: rgba(stream.download(output.cast()?)?) })
        };
        Self { paint: Some(Box::new(paint)), ..self }
    }

    /// The bytes and operations of one run.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Queues one run and nothing else, for timing.
    pub fn run(&mut self, stream: &Stream) -> Result<()> {
        (self.run)(stream, self.memory.slice_mut(self.output.clone())?)
    }

    /// Poisons the output, runs once, and compares the output with the reference.
    ///
    /// On a GPU a large output that is right stays there, and later ones with the same bits are not downloaded.
    pub fn check(&mut self, stream: &Stream) -> Result<Verdict> {
        self.prepare(stream)?;
        self.run(stream)?;
        self.judge(stream)
    }

    /// Queues poisoning the output and its guards, and giving an in-place op its initial values.
    pub(crate) fn prepare(&mut self, stream: &Stream) -> Result<()> {
        stream.fill_bytes(&mut self.memory, self.reference.poison())?;
        let output = self.memory.slice_mut(self.output.clone())?;
        self.initial.as_ref().map_or(Ok(()), |initial| initial(stream, output))
    }

    /// Judges the one run since [`prepare`](Self::prepare).
    pub(crate) fn judge(&mut self, stream: &Stream) -> Result<Verdict> {
        if let Some(accepted) = &mut self.accepted
            && let Some(verdict) = accepted.find(self.memory.view())?
        {
            return Ok(verdict);
        }
        let verdict = self.judge_on_host(stream)?;
        if verdict.mismatch.is_none() && self.output.len() >= LARGE_OUTPUT && !stream.device().is_simulated() {
            let accepted = self.accepted.take().map_or_else(|| Accepted::new(stream.device()), Ok)?;
            self.accepted.insert(accepted).keep(self.memory.view(), verdict.clone())?;
        }
        Ok(verdict)
    }

    fn judge_on_host(&self, stream: &Stream) -> Result<Verdict> {
        for (side, guard) in [("before", 0..self.output.start), ("after", self.output.end..self.memory.len())] {
            if stream.download(self.memory.slice(guard)?)?.iter().any(|&byte| byte != self.reference.poison()) {
                return Ok(Verdict::wrong(format!("it wrote {side} its output")));
            }
        }
        self.reference.judge(stream, self.memory.slice(self.output.clone())?)
    }

    /// Runs the CPU's form once on rayon's current pool, and tells whether there is one. The first run also allocates.
    pub fn run_on_cpu(&mut self) -> bool {
        let Some(cpu) = &self.cpu else { return false };
        let words = self.cpu_output.get_or_insert_with(|| vec![0; self.output.len().div_ceil(size_of::<u64>())]);
        cpu(std::hint::black_box(&mut bytemuck::cast_slice_mut(words)[..self.output.len()]));
        true
    }

    /// The last run's output as a picture, if it makes one.
    pub fn picture(&self, stream: &Stream) -> Result<Option<Picture>> {
        self.paint.as_ref().map(|paint| paint(stream, self.memory.slice(self.output.clone())?)).transpose()
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Case").field("work", &self.work).finish_non_exhaustive()
    }
}

#[cfg(all(test, feature = "any-family"))]
mod tests {
    use crate::Device;

    #[test]
    fn every_peer_gives_the_references_result() {
        let stream = Device::simulated().unwrap().stream().unwrap();
        // The CPU's axpy starts from zeros, and rounds twice.
        for op in crate::built_in().into_iter().filter(|op| op.name() != "axpy") {
            let mut case = op.case(&stream, op.usual_problem(stream.device())).unwrap();
            if case.peer().is_some() && case.run_on_cpu() {
                let result = bytemuck::cast_slice(case.cpu_output.as_ref().unwrap())[..case.output.len()].to_vec();
                case.run = Box::new(move |stream, output| stream.upload_into(&result, output));
                assert_eq!(case.check(&stream).unwrap().mismatch, None, "{}", op.name());
            }
        }
    }

    #[test]
    fn every_op_is_right_at_each_replay_of_one_capture() {
        let stream = Device::gpu_or_simulated().unwrap().stream().unwrap();
        for op in crate::built_in() {
            let mut case = op.case(&stream, op.usual_problem(&Device::simulated().unwrap())).unwrap();
            let (mut run, mut graph) = (case.run, None);
            case.run = Box::new(move |stream, output| {
                if graph.is_none() {
                    graph = Some(stream.capture(|stream| run(stream, output))?);
                }
                graph.iter().try_for_each(|graph| stream.replay(graph))
            });
            for replay in 1..=2 {
                assert_eq!(case.check(&stream).unwrap().mismatch, None, "replay {replay} of {}", op.name());
            }
        }
    }
}
