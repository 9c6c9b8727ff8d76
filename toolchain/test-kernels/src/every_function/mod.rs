//! A call of every public function of `cuda_std` that no other test kernel calls, for ptxas to check. None is launched.

/// Calls each function of `$module` with arguments that the optimiser cannot know, and keeps the result.
macro_rules! call_each {
    ($scratch:ident, $module:ident, $arguments:tt: $($name:ident)*) => {
        $(call_each!(@one $scratch, $module::$name, $arguments);)*
    };
    (@one $scratch:ident, $function:expr, ($($argument:ident)*)) => {
        #[allow(unused_unsafe)]
        // SAFETY: this code never runs.
        unsafe {
            $(let $argument = $scratch.take();)*
            $scratch.keep($function($($argument),*));
        }
    };
}

pub mod atomics;
#[cfg(feature = "libdevice")]
pub mod maths;

use cuda_std::{cfg::ComputeCapability, mem, misc, ptr, thread};
use warpsmith_device::kernel;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Scratch(*mut u8);

impl Scratch {
    unsafe fn take<T>(self) -> T {
        // SAFETY: this code never runs.
        unsafe { self.0.cast::<T>().read_volatile() }
    }

    unsafe fn keep<T>(self, value: T) {
        // SAFETY: this code never runs.
        unsafe { self.0.cast::<T>().write_volatile(value) }
    }
}

#[kernel(arch = "sm_80")]
pub unsafe fn every_other_function(scratch: Scratch) {
    call_each!(scratch, thread, ():
        thread_idx_y thread_idx_z block_idx_y block_idx_z block_dim_y block_dim_z grid_dim_x grid_dim_y grid_dim_z
        index_2d grid_fence device_fence system_fence
    );
    call_each!(scratch, thread, (a): nanosleep);
    call_each!(scratch, misc, (): breakpoint clock);
    call_each!(scratch, misc, (a): profiler_counter);
    call_each!(scratch, mem, (): total_smem_size);
    call_each!(scratch, ComputeCapability, (): from_cuda_arch_env);
    call_each!(@one scratch, ptr::is_in_address_space::<u8>, (a b));
    call_each!(@one scratch, ptr::convert_generic_to_specific_address_space::<u8>, (a b));
    call_each!(@one scratch, ptr::convert_specific_address_space_to_generic::<u8>, (a b));
}
