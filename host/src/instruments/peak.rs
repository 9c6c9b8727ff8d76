//! The kinds of arithmetic that a GPU has, and a kernel that does nothing but one of them.

use crate::op::DType;
use crate::{Arguments, Buffer, Capability, Function, Launch, Module, Result, Stream};
use serde::{Deserialize, Serialize};
use std::fmt;

const BLOCK: u32 = 256;
/// A multiple of every number of such blocks that a multiprocessor holds, so that the last wave is full.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 24;

/// The hardware that does a kernel's arithmetic. Each has its own ceiling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unit {
    /// 64-bit integer multiply-adds.
    I64,
    /// 32-bit integer multiply-adds.
    I32,
    /// `f64` fused multiply-adds.
    F64,
    /// `f32` fused multiply-adds.
    F32,
    /// Tensor cores, on `f64`.
    TensorF64,
    /// Tensor cores, on tf32.
    TensorTf32,
    /// Tensor cores, on `f16` or `bf16`.
    TensorHalf,
}

impl Unit {
    /// The unit of a kernel with this PTX, which works on `dtype`.
    pub(crate) fn of(ptx: &str, dtype: DType) -> Self {
        let product = ptx.lines().find(|line| line.contains("mma.sync") || line.contains("mma_async"));
        match (product, dtype) {
            (Some(line), _) if line.contains(".f64") => Self::TensorF64,
            (Some(line), _) if line.contains(".tf32") => Self::TensorTf32,
            (Some(_), _) => Self::TensorHalf,
            (None, DType::F64) => Self::F64,
            (None, DType::I32 | DType::U32) => Self::I32,
            (None, DType::I64 | DType::U64) => Self::I64,
            (None, _) => Self::F32,
        }
    }

    pub(crate) fn is_tensor(self) -> bool {
        self >= Self::TensorF64
    }

    /// The instructions in one round: enough that the loop's own three cost about 1%.
    fn repeats(self) -> usize {
        if self.is_tensor() { 32 } else { 256 }
    }

    /// The generation's fastest instruction on this unit, and the multiply-adds that it does for each warp.
    fn instruction(self, generation: Capability) -> (String, usize) {
        let (hopper, ampere) = (generation == Capability::SM_90, generation >= Capability::SM_80);
        let mma = |form: &str, sums: &str, factors: &str| format!("mma.sync.aligned.{form} {sums}, {factors}, {sums};");
        let wgmma = |form: &str, transposes: &str| {
            let sums: Vec<_> = (0..128).map(|register| format!("%c{register}")).collect();
            format!("wgmma.mma_async.sync.aligned.{form} {{{}}}, %tile, %tile, 1, 1, 1{transposes};", sums.join(","))
        };
        let (four, wide) = ("{%c0,%c1,%c2,%c3}", "{%a,%a,%a,%a}, {%a,%a}");
        match self {
            Self::I64 => ("mad.lo.s64 %z0, %z0, %z0, %x;".into(), 32),
            Self::I32 => ("mad.lo.s32 %c0, %c0, %c0, %a;".into(), 32),
            Self::F64 => ("fma.rn.f64 %z0, %z0, %z0, %x;".into(), 32),
            Self::F32 => ("fma.rn.f32 %c0, %c0, %c0, %a;".into(), 32),
            Self::TensorF64 if generation >= Capability::SM_90 => {
                (mma("m16n8k4.row.col.f64.f64.f64.f64", "{%z0,%z1,%z2,%z3}", "{%x,%x}, {%x}"), 16 * 8 * 4)
            }
            Self::TensorF64 => (mma("m8n8k4.row.col.f64.f64.f64.f64", "{%z0,%z1}", "{%x}, {%x}"), 8 * 8 * 4),
            Self::TensorTf32 if hopper => (wgmma("m64n256k8.f32.tf32.tf32", ""), 16 * 256 * 8),
            Self::TensorTf32 => (mma("m16n8k8.row.col.f32.tf32.tf32.f32", four, wide), 16 * 8 * 8),
            Self::TensorHalf if hopper => (wgmma("m64n256k16.f32.f16.f16", ", 0, 0"), 16 * 256 * 16),
            Self::TensorHalf if ampere => (mma("m16n8k16.row.col.f32.f16.f16.f32", four, wide), 16 * 8 * 16),
            Self::TensorHalf => (mma("m16n8k8.row.col.f32.f16.f16.f32", four, "{%a,%a}, {%a}"), 16 * 8 * 8),
        }
    }

    fn ptx(self, generation: Capability) -> String {
        let mut round = self.instruction(generation).0.repeat(self.repeats());
        let (version, target) = if round.starts_with("wgmma") {
            let wait = "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
            round = format!("wgmma.fence.sync.aligned; {round} {wait}");
            ("8.0", "sm_90a")
        } else if generation >= Capability::SM_90 {
            ("7.8", "sm_90")
        } else {
            ("7.0", if generation >= Capability::SM_80 { "sm_80" } else { "sm_75" })
        };
        let kernel = include_str!("peak.ptx").replace("// INSTRUCTIONS", &round);
        format!(".version {version}\n.target {target}\n{kernel}")
    }

    pub(crate) fn load(self, stream: &Stream) -> Result<Peak> {
        let (device, generation) = (stream.device(), stream.device().capability());
        let blocks = device.properties().multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
        let warps = f64::from(blocks * BLOCK / 32);
        Ok(Peak {
            function: Module::load(device, self.ptx(generation))?.function("peak")?,
            sink: stream.zeros(1)?,
            blocks,
            flops_per_round: 2.0 * warps * (self.repeats() * self.instruction(generation).1) as f64,
        })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::I64 => "64-bit integer",
            Self::I32 => "32-bit integer",
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::TensorF64 => "f64 tensor-core",
            Self::TensorTf32 => "tf32 tensor-core",
            Self::TensorHalf => "16-bit tensor-core",
        })
    }
}

/// A loaded kernel that keeps one unit of every multiprocessor busy.
pub(crate) struct Peak {
    function: Function,
    sink: Buffer<u32>,
    blocks: u32,
    pub(crate) flops_per_round: f64,
}

impl Peak {
    pub(crate) fn run(&mut self, stream: &Stream, rounds: u32) -> Result<()> {
        let mut arguments = Arguments::new();
        arguments.value(rounds.max(1)).pointer_mut(&mut self.sink);
        // SAFETY: the kernel's only write is an atomic on the sink.
        unsafe { self.function.launch(stream, Launch::new(self.blocks, BLOCK), &arguments) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flops_claimed_for_a_round_are_the_instructions_that_it_runs() -> Result<()> {
        let stream = crate::Simulator::new().multiprocessors(1).open()?.stream()?;
        let mut peak = Unit::F32.load(&stream)?;
        let mut lanes =
            |rounds| stream.count(None, || peak.run(&stream, rounds)).unwrap()[0].1.total.thread_instructions;
        let round = (lanes(2) - lanes(1)) as f64;
        assert!((0.98..=1.0).contains(&(peak.flops_per_round / 2.0 / round)), "{round}");
        Ok(())
    }

    #[test]
    fn the_kernel_of_each_unit_is_recognised_as_using_it() {
        let plain = [(Unit::I64, DType::I64), (Unit::I32, DType::U32), (Unit::F64, DType::F64), (Unit::F32, DType::U8)];
        let tensor = [Unit::TensorF64, Unit::TensorTf32, Unit::TensorHalf].map(|unit| (unit, DType::F32));
        for generation in [Capability::SM_75, Capability::SM_80, Capability::SM_90] {
            for (unit, dtype) in plain.into_iter().chain(tensor) {
                assert_eq!(Unit::of(&unit.ptx(generation), dtype), unit, "on {generation}");
            }
        }
    }
}
