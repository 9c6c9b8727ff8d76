//! The functions that `cuda_std` and `warpsmith-device` expect the back end to supply, as LLVM IR.

use std::fmt::Write;

use crate::llvm::Context;

/// `cuda_std`'s name for each special register, and PTX's.
const REGISTERS: &[(&str, &str)] =
    &[("thread_idx", "tid"), ("block_idx", "ctaid"), ("block_dim", "ntid"), ("grid_dim", "nctaid")];

/// libdevice's functions of an instruction or a few, so that a kernel which uses only these needs no libdevice:
/// the name of the f64 form, the LLVM intrinsic, and how many operands it takes.
const FLOAT_FUNCTIONS: &[(&str, &str, usize)] = &[
    ("ceil", "ceil", 1),
    ("copysign", "copysign", 2),
    ("fabs", "fabs", 1),
    ("floor", "floor", 1),
    ("fma", "fma", 3),
    ("fmax", "maxnum", 2),
    ("fmin", "minnum", 2),
    ("nearbyint", "roundeven", 1),
    ("rint", "roundeven", 1),
    ("round", "round", 1),
    ("sqrt", "sqrt", 1),
    ("trunc", "trunc", 1),
];

/// The rest: the name, the type of the operand and the result, and the intrinsic.
const UNARY_FUNCTIONS: &[(&str, &str, &str)] = &[
    ("rsqrtf", "float", "nvvm.rsqrt.approx.f"),
    ("rsqrt", "double", "nvvm.rsqrt.approx.d"),
    ("saturatef", "float", "nvvm.saturate.f"),
    ("exp2f", "float", "nvvm.ex2.approx.f32"),
    ("fast_log2f", "float", "nvvm.lg2.approx.f"),
    ("fast_sinf", "float", "nvvm.sin.approx.f"),
    ("fast_cosf", "float", "nvvm.cos.approx.f"),
];

/// Functions with no operand and no result, and their one instruction. PTX has no scope for a grid, so the grid's
/// fence is the device's.
const STATEMENTS: &[(&str, &str)] = &[
    ("block_barrier", "nvvm.barrier.cta.sync.aligned.all(i32 0)"),
    ("grid_fence", "nvvm.membar.gl()"),
    ("device_fence", "nvvm.membar.gl()"),
    ("system_fence", "nvvm.membar.sys()"),
    ("trap", "trap()"),
];

pub fn bitcode() -> Vec<u8> {
    Context::with(|context| context.parse_text(&source()).bitcode())
}

fn source() -> String {
    let mut ir = String::from("define i32 @__nvvm_warp_size() alwaysinline { ret i32 32 }\n");
    // Rust cannot name an address space, and without one every access would be a generic one.
    ir += "define ptr @__warpsmith_global(i64 %address) alwaysinline {
        %global = inttoptr i64 %address to ptr addrspace(1)
        %generic = addrspacecast ptr addrspace(1) %global to ptr
        ret ptr %generic
    }\n";
    for (name, register) in REGISTERS {
        for axis in ["x", "y", "z"] {
            forward(
                &mut ir,
                &format!("__nvvm_{name}_{axis}"),
                "i32",
                0,
                &format!("nvvm.read.ptx.sreg.{register}.{axis}"),
            );
        }
    }
    for (name, intrinsic, operands) in FLOAT_FUNCTIONS {
        forward(&mut ir, &format!("__nv_{name}f"), "float", *operands, &format!("{intrinsic}.f32"));
        forward(&mut ir, &format!("__nv_{name}"), "double", *operands, &format!("{intrinsic}.f64"));
    }
    for (name, kind, intrinsic) in UNARY_FUNCTIONS {
        forward(&mut ir, &format!("__nv_{name}"), kind, 1, intrinsic);
    }
    for (name, call) in STATEMENTS {
        let _ = writeln!(ir, "define void @__nvvm_{name}() alwaysinline {{ call void @llvm.{call} ret void }}");
    }
    ir
}

/// Defines `name` to pass its operands to an intrinsic.
fn forward(ir: &mut String, name: &str, kind: &str, operands: usize, intrinsic: &str) {
    let operands = (0..operands).map(|place| format!("{kind} %x{place}")).collect::<Vec<_>>().join(", ");
    let body = format!("%result = call {kind} @llvm.{intrinsic}({operands}) ret {kind} %result");
    let _ = writeln!(ir, "define {kind} @{name}({operands}) alwaysinline {{ {body} }}");
}
