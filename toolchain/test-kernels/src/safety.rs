use bytemuck::{Pod, Zeroable};
use core::{
    cell::UnsafeCell,
    mem::MaybeUninit,
    num::NonZeroU32,
    ptr::NonNull,
    sync::atomic::{AtomicBool, AtomicU32},
};
use cuda_std::address_space;
use warpsmith_device::{Output, kernel, map, reduce};

/// Each name stands for one type on the host, and for another on the GPU.
macro_rules! two_faced {
    ($($name:ident = $on_host:ty, $on_gpu:ty;)*) => {$(
        #[cfg(not(target_os = "cuda"))]
        pub type $name = $on_host;
        #[cfg(target_os = "cuda")]
        pub type $name = $on_gpu;
    )*};
}

two_faced! {
    Real = f32, f64;
    Bits = f32, u32;
    Words = [u32; 2], u64;
    Address = usize, &'static u32;
    Direction = &'static [u32], Output<u32>;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Body {
    pub mass: Real,
}

map! { pub fn widened(x: u8) -> Real { x.into() } }
map! { pub fn weighed(body: Body) -> u8 { body.mass as u8 } }
map! { pub fn followed(x: u32; _address: Address) -> u32 { x } }
reduce! { pub fn added(x: u8) -> Real { x.into() } fold(0.0, |a, b| a + b) }

#[kernel(T in [u8, Bits, Words])]
pub fn takes_slice<T>(_values: &[T]) {}

#[kernel]
pub fn takes_output(_bodies: Output<Body>) {}

#[kernel]
pub fn takes_pointer(_body: *mut Body) {}

#[kernel]
pub fn takes_value(_count: u32, _body: Body) {}

#[kernel]
pub fn takes_constant(#[grid_constant] _body: &Body) {}

#[kernel]
pub fn takes_either(_words: Direction) {}

#[cfg(not(target_os = "cuda"))]
map! { pub fn impostor(value: &mut u32) { *value += 1 } }

/// Has the entry and the parameters of the host's `impostor`, but races.
#[cfg(target_os = "cuda")]
#[kernel]
pub fn warpsmith_test_kernels_impostor_1(output: Output<u32>) {
    output.set(0, output.get(0) + 1);
}

const PAIR: usize = 2;

#[repr(C)]
pub struct Plain(pub u8, pub f32, pub [i16; PAIR], pub Option<NonZeroU32>);

pub struct Reordered(pub u8, pub f32, pub u8);

#[repr(C)]
pub struct Nested(pub u32, pub [Mode; PAIR]);

pub struct Locked<T>(pub UnsafeCell<T>);
// SAFETY: nothing reaches into the cell.
unsafe impl<T> Sync for Locked<T> {}

#[repr(C)]
pub struct Raw(pub *const u32);
// SAFETY: nothing follows the pointer.
unsafe impl Sync for Raw {}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Mode {
    Off,
    On,
}

macro_rules! statics {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(#[address_space(global)] pub static $name: $type = $value;)*

        /// A module has only the statics that its kernels reach.
        #[kernel]
        pub fn reach_statics(addresses: Output<usize>) {
            let all = [$((&raw const $name).addr(),)* (&raw const NON_NULL).addr(), (&raw const UNMARKED).addr()];
            all.into_iter().enumerate().for_each(|(index, address)| addresses.set(index, address));
            addresses.set(0, MODE as usize);
        }
    };
}

statics! {
    PLAIN: [Plain; 1] = [Plain(0, 0.0, [0; 2], None)];
    UNINIT: MaybeUninit<[u32; 2]> = MaybeUninit::uninit();
    COUNTER: AtomicU32 = AtomicU32::new(0);
    RAW: Raw = Raw(core::ptr::null());
    SLICE: &'static [u32] = &[1, 2, 3];
    MODE: Mode = Mode::Off;
    FLAGS: [(u8, bool); 2] = [(0, false); 2];
    LETTER: char = 'a';
    READY: AtomicBool = AtomicBool::new(false);
    POSITIVE: NonZeroU32 = NonZeroU32::MIN;
    CALLBACK: Option<fn()> = None;
    REORDERED: Reordered = Reordered(0, 0.0, 0);
    NESTED: Nested = Nested(0, [Mode::Off; 2]);
    LOCKED_MODE: Locked<Mode> = Locked(UnsafeCell::new(Mode::Off));
    LOCKED_WORDS: Locked<[u32; 2]> = Locked(UnsafeCell::new([0; 2]));
    REALS: [[Real; 2]; 2] = [[0.0; 2]; 2];
    BODIES: [Body; 2] = [Body { mass: 0.0 }; 2];
}

#[address_space(constant)]
pub static mut NON_NULL: NonNull<u32> = NonNull::dangling();

#[unsafe(export_name = "WARPSMITH_TEST_UNMARKED")]
pub static mut UNMARKED: &[u32] = &[1, 2, 3];
