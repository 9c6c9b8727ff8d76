//! Every change to the published `cuda_std` 0.2.2, `cuda_std_macros` 0.2.0, `half` 2 and `core`, with its reason.

use super::Fix;

const GONE: &str = "Rust has removed `register_attr`, through which these reached the back end";
const SEMICOLON: &str = "a PTX instruction ends in a semicolon";
const UNUSED: &str = "a thousand functions are compiled, and read with every kernel, whether it uses them or not";
const SOFTWARE: &str = "it converts in software";
const CROWDED: &str = "every instance goes in one object, which each kernel must read";
const ATOMICS: &str = "atomic/intrinsics.rs";

/// Replaces every `old` in `file` with `new`.
macro_rules! fixes {
    ($($file:expr, $reason:expr, $old:expr => $new:expr;)*) => {
        &[$(Fix { file: $file, reason: $reason, old: $old, new: $new }),*]
    };
}

pub const MACROS: &[Fix] = fixes! {
    "lib.rs", GONE, "item.attrs.push(internal);" => "let _: syn::Attribute = internal;";
    "lib.rs", GONE, "item.to_token_stream().into()" => "entry::lower(item).into()";
    "lib.rs", "every kernel's copy lands in one object, so an edit to one kernel makes all look changed",
        "fn assert_kernel_parameter_is_copy<" => "#[inline(always)] fn assert_kernel_parameter_is_copy<";
    "lib.rs", GONE, "nvvm_internal(used)" => "inline(never)";
    "lib.rs", GONE, "global.attrs.push(new_attr);" => "let _: syn::Attribute = new_attr;";
    "lib.rs", GONE, "global.into_token_stream().into()" => "entry::place(global, addrspace_num).into()";
};

pub const CUDA_STD: &[Fix] = fixes! {
    // What today's Rust does not compile.
    "lib.rs", GONE, "        register_attr," => "";
    "lib.rs", GONE, "register_attr(nvvm_internal)" => "";
    "shared.rs", GONE, "#[nvvm_internal(addrspace(3))]" => "";
    "lib.rs", "`asm!` is stable", "        asm," => "";
    "lib.rs", "`asm!` has left the prelude, and the fixes have macros of their own",
        "extern crate alloc;" => "extern crate alloc; include!(\"macros.rs\");";

    // What gives a wrong answer.
    "float.rs", "`log2` calls `log10`",
        "fn log2(self) -> f32 {\n        f32_intrinsic!(self, log10())"
        => "fn log2(self) -> f32 {\n        f32_intrinsic!(self, log2())";
    "float.rs", "`log2` calls `log10`",
        "fn log2(self) -> f64 {\n        f64_intrinsic!(self, log10())"
        => "fn log2(self) -> f64 {\n        f64_intrinsic!(self, log2())";
    "atomic.rs", "a system atomic has device scope", "SystemAtomicF32, 4, device" => "SystemAtomicF32, 4, system";
    "atomic.rs", "a system atomic has device scope", "SystemAtomicF64, 8, device" => "SystemAtomicF64, 8, system";
    "mem.rs", "`malloc` aligns to 16 bytes and no more",
        "malloc(layout.size()) as *mut u8" => "crate::support::allocate(layout)";
    "mem.rs", "`malloc` aligns to 16 bytes and no more", "free(ptr as *mut _)" => "crate::support::release(ptr, _layout)";
    "io.rs", "`print!` uses its text as a format, so a % reads arguments that are not there",
        "vprintf(cstring.as_ptr(), ::core::ptr::null_mut())"
        => "vprintf(b\"%s\\0\".as_ptr(), [cstring.as_ptr()].as_ptr().cast())";
    "io.rs", "`assert_eq!` passes strings with no NUL at the end",
        "__assertfail(msg.as_ptr(), file!().as_ptr(), line!(), \"\".as_ptr(), 1)"
        => "__fail((msg + \"\\0\").as_ptr(), concat!(file!(), \"\\0\").as_ptr(), line!())";
    "io.rs", "`assert_eq!` reports as a panic does",
        "extern \"C\" {" => "pub use crate::support::fail as __fail; extern \"C\" {";
    "lib.rs", "a panic does not say where it was", "unsafe { __nvvm_trap() };" => "support::panic(_info);";

    // What is slow.
    "cfg.rs", "every atomic compares strings to learn the target, which also differs from kernel to kernel",
        "match env!(\"CUDA_ARCH\") {" => "return crate::support::capability(); match \"\" {";
    ATOMICS, UNUSED, "#[$crate::gpu_only]" => "#[$crate::gpu_only] #[inline]";
    "atomic/mid.rs", UNUSED, "#[$crate::gpu_only]" => "#[$crate::gpu_only] #[inline]";
    ATOMICS, "a block's fence has system scope",
        "fence_acqrel_block() {\n    asm!(\"fence.acq_rel.sys;" => "fence_acqrel_block() {\n    asm!(\"fence.acq_rel.cta;";

    // What is not valid PTX.
    "warp.rs", SEMICOLON, "%laneid\"" => "%laneid;\"";
    "mem.rs", SEMICOLON, "_smem_size\"" => "_smem_size;\"";
    "misc.rs", SEMICOLON, "%clock64\"" => "%clock64;\"";
    "misc.rs", SEMICOLON, "\"brkpt\"" => "\"brkpt;\"";
    "ptr.rs", SEMICOLON, ".u64 {}, {}\"" => ".u64 {}, {};\"";
    "thread.rs", "`nanosleep` has a type", "\"nanosleep {}\"" => "\"nanosleep.u32 {};\"";
    "misc.rs", "`pmevent` takes a constant",
        "asm!(\n            \"pmevent {}\",\n            in(reg32) counter" => "count_event!(\n\ncounter; 0 1 2 3 4 5 6 7";
    "ptr.rs", "a second call declares the predicate again", "asm!(\".reg .pred p;\");" => "";
    "ptr.rs", "a second call declares the predicate again", "asm!(\"isspacep." => "is_in_space!(ret, \"";
    "ptr.rs", "a second call declares the predicate again", "asm!(\"selp.u32 {}, 1, 0, p;\", out(reg32) ret);" => "";
    ATOMICS, "a fence's scope is `gpu`, not `gl`", "fence.sc.gl" => "fence.sc.gpu";
    ATOMICS, "a fence's scope is `gpu`, not `gl`", "fence.acq_rel.gl" => "fence.acq_rel.gpu";
    ATOMICS, "loads and stores use Rust's name for the scope",
        "load_scope!($ordering, $scope)" => "load_scope!($ordering, $scope_asm)";
    ATOMICS, "`acq_rel` has an underscore",
        "macro_rules! ordering {" => "macro_rules! ordering { (acqrel) => { \"acq_rel.\" };";
    ATOMICS, "a macro cannot look inside a `ty`", "$type:ty" => "$type:ident";
    ATOMICS, "`atom` has only some operations at some types",
        concat!("stringify!($op),", "\n                            \".\",", "\n                            ptx_type!($type),")
        => "atom_operation!($op, $type, $width),\n\n";
    ATOMICS, "`atom` has only some operations at some types",
        concat!("\"add\",", "\n                            \".\",", "\n                            ptx_type!($type),")
        => "atom_operation!(add, $type, $width),\n\n";
    ATOMICS, "an increment and a decrement lack their operand",
        "\" {}, [{}];\"\n" => "\" {}, [{}], \", atom_step!($op), \";\"\n";
};

pub const HALF: &[Fix] = fixes! {
    "binary16/arch.rs", SOFTWARE,
        "fn f32_to_f16(f: f32) -> u16 {" => "fn f32_to_f16(f: f32) -> u16 { return crate::halves::f32_to_f16(f);";
    "binary16/arch.rs", SOFTWARE,
        "fn f16_to_f32(i: u16) -> f32 {" => "fn f16_to_f32(i: u16) -> f32 { return crate::halves::f16_to_f32(i);";
    "binary16.rs", SOFTWARE, "arch::f16_to_f64(self.0)" => "self.to_f32().into()";
    "bfloat.rs", SOFTWARE, "Self::from_f32_const(value)" => "bf16(crate::halves::f32_to_bf16(value))";
    "bfloat.rs", SOFTWARE, "self.to_f32_const()" => "crate::halves::bf16_to_f32(self.0)";
    "bfloat.rs", SOFTWARE, "self.to_f64_const()" => "self.to_f32().into()";
};

/// A plain loop in `map` too would be no quicker to compile, and lets LLVM merge a pack's load with scalar ones.
pub const CORE: &[Fix] = fixes! {
    "array/mod.rs", "each use compiles six functions that serve only to unwind, which a GPU never does",
        "try_from_fn(NeverShortCircuit::wrap_mut_1(f)).0"
        => "let (mut f, mut to, mut i) = (f, MaybeUninit::<[T; N]>::uninit(), 0); \
            while i < N { unsafe { (&raw mut to).cast::<T>().add(i).write(f(i)) }; i += 1; } \
            unsafe { to.assume_init() }";
    "array/mod.rs", CROWDED, "pub const fn map<" => "#[inline] pub const fn map<";
    "array/mod.rs", CROWDED, "pub const fn try_map<" => "#[inline] pub const fn try_map<";
    "array/drain.rs", CROWDED, "extern \"rust-call\" fn" => "#[inline] extern \"rust-call\" fn";
    "array/drain.rs", CROWDED, "fn drop(" => "#[inline] fn drop(";
};
