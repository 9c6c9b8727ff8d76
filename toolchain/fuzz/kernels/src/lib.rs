//! Small safe Rust functions, which `generator/` writes, and a kernel for each batch of them.

#![no_std]

use bytemuck::{Pod, Zeroable};

macro_rules! operand {
    ($($type:ident)*) => {
        /// A value of each type, in a field that is named after it.
        #[derive(Clone, Copy, Debug, Pod, Zeroable)]
        #[repr(C)]
        #[allow(missing_docs)]
        pub struct Operand {
            $(pub $type: $type,)*
            pub padding: [u8; 6],
        }

        impl Operand {
            /// Each field's name, with its bytes.
            pub fn fields(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
                [$((stringify!($type), bytemuck::bytes_of(&self.$type))),*].into_iter()
            }
        }
    };
}
operand!(u128 i128 u64 i64 f64 u32 i32 f32 u16 i16 u8 i8);

/// The `a`, `b` and `c` of an expression.
pub type Row = [Operand; 3];

/// Expressions that share a kernel, which has a row of its grid for each, and a thread of that for each [`Row`].
pub struct Batch {
    /// The kernel's name.
    pub kernel: &'static str,
    /// What the kernel needs, such as 75 for `sm_75`.
    pub capability: u32,
    /// The text of each expression.
    pub sources: &'static [&'static str],
    /// Writes the value of the expression with this number to the start of a slot.
    pub evaluate: fn(u32, &Row, &mut u128),
}

/// Passes a value through a real call.
#[inline(never)]
fn through<T>(value: T) -> T {
    core::hint::black_box(value)
}

/// Stores at the value's own width, which is another instruction for each.
#[inline(always)]
fn put<T>(slot: &mut u128, value: T) {
    const { assert!(size_of::<T>() <= size_of::<u128>()) };
    // SAFETY: it fits, and every expression gives a number or a `bool`, which has no padding.
    unsafe { core::ptr::from_mut(slot).cast::<T>().write(value) }
}

#[allow(dead_code, reason = "a small batch may not use it")]
enum Choice<T, I> {
    Neither,
    One(T),
    Both(I, T),
}

impl<T, I> Choice<T, I> {
    fn new(which: u32, value: T, other: I) -> Self {
        match which % 3 {
            0 => Self::Neither,
            1 => Self::One(value),
            _ => Self::Both(other, value),
        }
    }
}

#[repr(C, packed)]
struct Packed<T>(u8, T);

/// Replaces a NaN, whose bits Rust leaves open after arithmetic.
macro_rules! settle {
    ($float:expr) => {{
        let float = $float;
        if float.is_nan() { 1.5 } else { float }
    }};
}

macro_rules! batch {
    ($name:ident $arch:tt $capability:literal $($number:literal $inline:ident $function:ident |$a:ident, $b:ident, $c:ident| -> $result:ty $body:block $source:literal)*) => {
        pub mod $name {
            use crate::*;
            use cuda_std::{GpuFloat, thread};

            $(#[inline($inline)] fn $function([$a, $b, $c]: &Row) -> $result $body)*

            #[inline(always)]
            fn evaluate(number: u32, row: &Row, slot: &mut u128) {
                match number {
                    $($number => put(slot, $function(row)),)*
                    _ => {}
                }
            }

            #[warpsmith_device::kernel(arch = $arch, local_memory)]
            pub unsafe fn $name(rows: &[Row], slots: *mut u128) {
                let (number, row) = (thread::block_idx_y(), warpsmith_device::grid::index());
                // SAFETY: the launch gives each thread a slot.
                evaluate(number, &rows[row], unsafe { &mut *slots.add(number as usize * rows.len() + row) });
            }

            #[cfg(not(target_os = "cuda"))]
            pub const BATCH: Batch =
                Batch { kernel: stringify!($name), capability: $capability, sources: &[$($source),*], evaluate };
        }
    };
}

#[allow(warnings, missing_docs, clippy::all, unconditional_panic, arithmetic_overflow)]
pub mod batches {
    include!(concat!(env!("OUT_DIR"), "/batches.rs"));
}
