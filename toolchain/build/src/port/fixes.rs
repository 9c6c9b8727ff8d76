//! Every change to the published `cuda_std` 0.2.2 and `cuda_std_macros` 0.2.0, with its reason.

use super::Fix;

const fn fix(file: &'static str, reason: &'static str, old: &'static str, new: &'static str) -> Fix {
    Fix { file, reason, old, new }
}

const GONE: &str = "Rust has removed `register_attr`";
const SEMICOLON: &str = "a PTX instruction ends in a semicolon";

pub const MACROS: &[Fix] = &[
    fix("lib.rs", GONE, "item.attrs.push(internal);", "let _: syn::Attribute = internal;"),
    fix("lib.rs", GONE, "item.to_token_stream().into()", "entry::lower(&mut item); item.to_token_stream().into()"),
    fix("lib.rs", GONE, "nvvm_internal(used)", "inline(never)"),
    fix(
        "lib.rs",
        GONE,
        "global.attrs.push(new_attr);",
        "let _: syn::Attribute = new_attr; entry::place(&mut global, addrspace_num);",
    ),
];

pub const CUDA_STD: &[Fix] = &[
    fix("lib.rs", GONE, "        register_attr,", ""),
    fix("lib.rs", GONE, "register_attr(nvvm_internal)", ""),
    fix("shared.rs", GONE, "#[nvvm_internal(addrspace(3))]", ""),
    fix("lib.rs", "`asm!` is stable", "        asm,", ""),
    fix(
        "lib.rs",
        "`asm!` has left the prelude",
        "extern crate alloc;",
        "extern crate alloc; macro_rules! asm { ($($all:tt)*) => { core::arch::asm!($($all)*) } }",
    ),
    fix(
        "lib.rs",
        "a panic says where it was",
        "unsafe { __nvvm_trap() };",
        "support::report_panic(_info); unsafe { __nvvm_trap() };",
    ),
    fix(
        "cfg.rs",
        "each kernel has its own target, and comparing strings would cost time in every atomic",
        "match env!(\"CUDA_ARCH\") {",
        "return if crate::support::__warpsmith_capability() >= 80 { Self::Compute80 } else { Self::Compute75 }; match \"\" {",
    ),
    fix("warp.rs", SEMICOLON, "%laneid\"", "%laneid;\""),
    fix("mem.rs", SEMICOLON, "_smem_size\"", "_smem_size;\""),
    fix("misc.rs", SEMICOLON, "%clock64\"", "%clock64;\""),
    fix("misc.rs", SEMICOLON, "\"brkpt\"", "\"brkpt;\""),
    fix("thread.rs", "the instruction needs a type and a semicolon", "\"nanosleep {}\"", "\"nanosleep.u32 {};\""),
];
