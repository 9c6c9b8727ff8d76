//! Tensor cores, and the asynchronous copies that feed them.
//!
//! Most factors have so few bits that their sums are exact, so every element's place is checked bit for bit.

use std::sync::Arc;

use warpsmith_sim::{TensorElement, TensorMap};

use crate::{Case, Comparison, Random, programs, ptx};

const THREADS: u32 = 128;
const INPUT_WORDS: usize = 12 * 1024;

/// A tensor of 40×14×3 elements at the start of the output, with padded rows and planes.
#[derive(Clone, Copy)]
pub struct Tensor {
    /// The type of its elements.
    pub element: TensorElement,
    /// The size of one.
    pub element_bytes: u32,
    /// The span of the swizzle, or zero.
    pub swizzle_bytes: u32,
}

impl Tensor {
    /// In elements.
    pub const SIZES: [u64; 3] = [40, 14, 3];
    /// The bytes between rows, and between planes.
    pub const STRIDES: [u64; 2] = [336, 5120];

    /// The elements that one copy moves.
    pub fn box_sizes(self) -> [u32; 3] {
        [if self.swizzle_bytes == 0 { 48 } else { self.swizzle_bytes } / self.element_bytes, 8, 2]
    }

    pub(crate) fn describe(self, address: u64) -> TensorMap {
        let (sizes, boxes) = (Self::SIZES, self.box_sizes());
        let innermost = TensorMap::new(address, self.element, sizes[0], boxes[0]).swizzle(self.swizzle_bytes);
        (1..3).fold(innermost, |map, axis| map.dimension(sizes[axis], Self::STRIDES[axis - 1], boxes[axis]))
    }
}

/// Random words, cut down to a sign and two bits for a float type. `tf32` keeps the low bits that it should ignore.
fn factors(ty: &str) -> Vec<u8> {
    let (kept, set): (u32, u32) = match ty {
        "f16" => (0x8600_8600, 0x3800_3800),
        "bf16" => (0x80c0_80c0, 0x3f00_3f00),
        "tf32" => (0x80c0_1fff, 0x3f00_0000),
        "e4m3" => (0x8c8c_8c8c, 0x3030_3030),
        "e5m2" => (0x8686_8686, 0x3838_3838),
        "f64" => (0x801f_ffff, 0x3fe0_0000),
        "full bf16" => (0x81ff_81ff, 0x3e00_3e00),
        _ => (u32::MAX, 0),
    };
    let mut random = Random(7);
    (0..INPUT_WORDS).flat_map(|_| (random.bits() as u32 & kept | set).to_le_bytes()).collect()
}

fn list(prefix: &str, count: usize) -> String {
    format!("{{{}}}", Vec::from_iter((0..count).map(|index| format!("%{prefix}{index}"))).join(", "))
}

/// A kernel that copies its input to `tile`, loads `%a0`.. and `%b0`.., sets each `%d` to `start`, runs the
/// statements and stores the `%d`s. `%row` is an address in `tile` for each lane, and `%tile` a descriptor's start.
fn kernel(name: String, ty: &str, results: usize, start: &str, statements: &str) -> Case {
    let (bits, size) = if ty == "f64" { (64, 8) } else { (32, 4) };
    let each = |count: usize, statement: &dyn Fn(usize) -> String| (0..count).map(statement).collect::<String>();
    let loads =
        each(8, &|i| format!("ld.b{bits} %a{i}, [%x+{}]; ld.b{bits} %b{i}, [%x+{}];\n", size * i, 64 + size * i));
    let starts = each(results, &|i| format!("mov.b{bits} %d{i}, {start};\n"));
    let stores = each(results, &|i| format!("st.b{bits} [%x+{}], %d{i};\n", size * i));
    let copies = each(INPUT_WORDS / THREADS as usize, &|i| {
        format!("ld.b32 %w, [%x+{0}]; st.shared.b32 [%row+{0}], %w;\n", 512 * i)
    });
    let ptx = format!(
        ".version 8.4\n.target sm_90a\n.address_size 64
.visible .entry k(.param .u64 input, .param .u64 output) {{
.shared .align 1024 .b32 tile[{INPUT_WORDS}];
.reg .b64 %in, %x, %y, %tile; .reg .b32 %t, %w, %row; .reg .b{bits} %a<8>, %b<8>, %d<{results}>;
ld.param.u64 %in, [input]; mov.u32 %t, %tid.x; mov.u32 %row, tile; cvt.u64.u32 %tile, %row; shr.u64 %tile, %tile, 4;
mad.wide.u32 %x, %t, 4, %in; mad.lo.u32 %row, %t, 4, %row;
{copies}fence.proxy.async; bar.sync 0;
mad.lo.u32 %row, %t, 44, %row; mad.wide.u32 %x, %t, 128, %in;
{loads}{starts}{statements}
ld.param.u64 %x, [output]; mad.wide.u32 %x, %t, {}, %x;
{stores}}}\n",
        size * results
    );
    Case { name, ..Case::new(&Arc::from(ptx), "k", THREADS, factors(ty), THREADS as usize * size * results) }
}

fn element_bits(ty: &str) -> usize {
    if ty.ends_with('4') && ty.len() == 2 { 4 } else { crate::values::width(ty) as usize }
}

fn one(ty: &str) -> &'static str {
    [("f32", "0x3f800000"), ("f16", "0x3c00bc00"), ("f64", "0x3ff8000000000001")]
        .into_iter()
        .find(|known| known.0 == ty)
        .map_or("77", |known| known.1)
}

fn mma(rows: usize, depth: usize, sum: &str, left: &str, right: &str) -> Case {
    let name = format!("mma.sync.aligned.m{rows}n8k{depth}.row.col.{sum}.{left}.{right}.{sum}");
    let (along, sums) = (depth * element_bits(left).min(32) / 128, rows / if sum == "f16" { 8 } else { 4 });
    let statement =
        format!("{name} {0}, {1}, {2}, {0};", list("d", sums), list("a", rows / 8 * along), list("b", along));
    kernel(name, left, sums, one(sum), &statement)
}

/// `settings` follows the descriptors. `mode` is the descriptor's swizzle field.
fn wgmma(columns: usize, sum: &str, ty: &str, mode: u64, left_in_registers: bool, settings: &str) -> Case {
    let mnemonic = format!("wgmma.mma_async.sync.aligned.m64n{columns}k{}.{sum}.{ty}.{ty}", 256 / element_bits(ty));
    let (sums, left) =
        (columns / if sum == "f16" { 4 } else { 2 }, if left_in_registers { list("a", 4) } else { "%x".into() });
    let descriptor = mode << 62 | (1024 >> 4) << 32 | (2048 >> 4) << 16;
    let statements = format!(
        "add.u64 %x, %tile, {descriptor}; add.u64 %y, %x, {}; wgmma.fence.sync.aligned;
{mnemonic} {}, {left}, %y, {settings};
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
        (16_384 >> 4) + if mode == 1 && settings.ends_with("1, 1, 0, 0") { 2 } else { 0 },
        list("d", sums),
    );
    let name =
        format!("{mnemonic} swizzle {mode}, {}, {settings}", if left_in_registers { "registers" } else { "shared" });
    kernel(name, ty, sums, one(sum), &statements)
}

fn products() -> Vec<Case> {
    let mut cases = Vec::new();
    for (depths, sum, ty) in
        [([8, 16], "f32", "f16"), ([8, 16], "f16", "f16"), ([8, 16], "f32", "bf16"), ([4, 8], "f32", "tf32")]
    {
        cases.extend(depths.map(|depth| mma(16, depth, sum, ty, ty)));
    }
    cases.extend([(8, 4), (16, 4), (16, 8), (16, 16)].map(|(rows, depth)| mma(rows, depth, "f64", "f64", "f64")));
    cases.extend([(8, 16), (16, 16), (16, 32)].map(|(rows, depth)| mma(rows, depth, "s32", "s8", "u8")));
    cases.extend([mma(16, 64, "s32", "u4", "s4"), mma(16, 32, "f32", "e4m3", "e4m3")]);
    for mode in 0..4 {
        cases.extend(
            ["1, 1, 1, 0, 0", "1, 1, 1, 1, 1"].map(|settings| wgmma(128, "f32", "bf16", mode, false, settings)),
        );
    }
    cases.extend([
        wgmma(24, "f32", "f16", 1, false, "0, -1, 1, 1, 0"),
        wgmma(64, "f16", "f16", 2, true, "1, 1, -1, 1"),
        wgmma(64, "f32", "tf32", 1, false, "1, 1, 1"),
        wgmma(16, "f32", "tf32", 0, true, "1, 1, 1"),
        wgmma(32, "f32", "e5m2", 3, false, "1, 1, 1"),
        wgmma(32, "s32", "s8", 1, true, "1"),
    ]);
    // With full factors the sums are rounded, which the hardware does in its own order and by truncating.
    let comparison = Comparison::Close { float: "f32", stride: 4, relative: 0.0, absolute: 0.5f64.powi(18) };
    let rounded = |case: Case| Case { name: case.name + ", rounded", input: factors("full bf16"), comparison, ..case };
    cases.extend([mma(16, 16, "f32", "bf16", "bf16"), wgmma(8, "f32", "bf16", 1, false, "1, 1, 1, 0, 1")].map(rounded));
    cases
}

fn moves() -> Vec<Case> {
    let mut cases = vec![kernel("movmatrix".into(), "b16", 1, "0", "movmatrix.sync.aligned.m8n8.trans.b16 %d0, %a0;")];
    for (count, transposes) in [(1, ""), (2, ".trans"), (4, ""), (4, ".trans")] {
        let form = format!("matrix.sync.aligned.m8n8.x{count}{transposes}.shared.b16");
        let store =
            format!("st{form} [%row], {}; bar.sync 0; ld.shared.v4.b32 {}, [%row];", list("a", count), list("d", 4));
        cases.push(kernel(format!("ld{form}"), "b16", count, "0", &format!("ld{form} {}, [%row];", list("d", count))));
        cases.push(kernel(format!("st{form}"), "b16", 4, "0", &store));
    }
    cases
}

fn boxes() -> Vec<Case> {
    use TensorElement::{Bits16, Bits32, Bits64, Tf32};
    let ptx = ptx("pipelines");
    let case = |(element, element_bytes, swizzle_bytes)| {
        let tensor = Tensor { element, element_bytes, swizzle_bytes };
        Case {
            name: format!("boxes of {element:?}, swizzle {swizzle_bytes}"),
            shared_bytes: tensor.box_sizes().iter().product::<u32>() * element_bytes,
            tensor: Some(tensor),
            ..Case::new(&ptx, "tensor_boxes", 32, factors("b32"), 36 * 1024)
        }
    };
    [(Bits16, 2, 128), (Bits16, 2, 0), (Bits32, 4, 64), (Bits32, 4, 32), (Bits64, 8, 128), (Tf32, 4, 128)]
        .map(case)
        .into()
}

/// The cases.
pub fn cases() -> Vec<Case> {
    const PIPELINES: programs::Kernels = &[
        ("async_copies", [1; 3], [64, 1, 1], 64),
        ("bulk_ring", [1; 3], [64, 1, 1], 64),
        ("cluster_exchange", [8, 1, 1], [32, 1, 1], 256),
        ("wmma", [1; 3], [32, 1, 1], 4096),
        ("wmma_wide", [1; 3], [32, 1, 1], 2048),
    ];
    [products(), moves(), programs::of_module("pipelines", PIPELINES), boxes()].concat()
}
