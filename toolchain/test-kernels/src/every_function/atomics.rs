use cuda_std::atomic::{self, intrinsics, mid};
use warpsmith_device::kernel;

use super::Scratch;

/// Calls each function whose name is made of one word from each list.
macro_rules! call_combinations {
    ($scratch:ident, $module:ident, $arguments:tt, [$($stem:tt)*]) => {
        paste::paste!(call_each!($scratch, $module, $arguments: [<$($stem)*>]));
    };
    ($scratch:ident, $module:ident, $arguments:tt, $stem:tt [$($word:tt)*] $($later:tt)*) => {
        call_combinations!(@each $scratch, $module, $arguments, $stem [$($word)*] ($($later)*));
    };
    (@each $scratch:ident, $module:ident, $arguments:tt, $stem:tt [$($word:tt)*] $later:tt) => {
        $(call_combinations!(@add $scratch, $module, $arguments, $stem $word $later);)*
    };
    (@add $scratch:ident, $module:ident, $arguments:tt, [$($stem:tt)*] $word:tt ($($later:tt)*)) => {
        call_combinations!($scratch, $module, $arguments, [$($stem)* _ $word] $($later)*);
    };
}

#[kernel]
pub unsafe fn every_atomic_intrinsic(scratch: Scratch) {
    macro_rules! each {
        ($arguments:tt, $($lists:tt)*) => {
            call_combinations!(scratch, intrinsics, $arguments, $($lists)* [block device system])
        };
    }
    macro_rules! each_fetch {
        ($arguments:tt, $operations:tt $types:tt) => {
            each!($arguments, [atomic_fetch] $operations [relaxed acquire release acqrel volatile] $types)
        };
    }
    each!((), [membar]);
    each!((), [fence] [sc acqrel]);
    each!((a), [atomic_load] [relaxed acquire volatile] [32 64]);
    each!((a b), [atomic_store] [relaxed release volatile] [32 64]);
    each_fetch!((a), [inc dec] [u32 u64 i32 i64]);
    each_fetch!((a b), [min max] [u32 u64 i32 i64]);
    each_fetch!((a b), [and or xor add sub exch] [u32 u64 i32 i64 f32 f64]);
    each_fetch!((a b c), [cas] [u32 u64 i32 i64 f32 f64]);
}

#[kernel]
pub unsafe fn every_ordered_atomic(scratch: Scratch) {
    call_each!(scratch, mid, (a): block_thread_fence device_thread_fence system_thread_fence);
    call_combinations!(scratch, mid, (a b), [atomic_load] [32 64] [block device system]);
    call_combinations!(scratch, mid, (a b c), [atomic_store] [32 64] [block device system]);
    call_combinations!(scratch, mid, (a b c), [atomic_fetch] [min max] [u32 u64 i32 i64] [block device system]);
    call_combinations!(
        scratch, mid, (a b c), [atomic_fetch] [and or xor add sub exch] [u32 u64 i32 i64 f32 f64] [block device system]
    );
}

#[kernel(local_memory)]
pub unsafe fn every_atomic_float(scratch: Scratch) {
    macro_rules! each_type {
        ($($name:ident)*) => {$({
            use atomic::$name;
            call_each!(scratch, $name, (a): new into_inner);
            call_each!(scratch, $name, (a b): load);
            call_each!(scratch, $name, (a b c): store fetch_add fetch_sub fetch_and fetch_or fetch_xor);
        })*};
    }
    each_type!(AtomicF32 AtomicF64 BlockAtomicF32 BlockAtomicF64 SystemAtomicF32 SystemAtomicF64);
}
