//! The macros that turn a line of the table in [`crate::api`] into an exported function.

/// Defines a function that cust links against, and whose body gives an `Outcome`.
macro_rules! entry_point {
    ($name:ident($($argument:ident: $type:ty),*) $body:block) => {
        #[doc = concat!("`", stringify!($name), "` of the CUDA driver API.")]
        ///
        /// # Safety
        /// The arguments are valid by NVIDIA's documentation of this call, and every handle among them belongs to
        /// the thread's current context.
        #[unsafe(no_mangle)]
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the name and signature are NVIDIA's")]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> cust_raw::CUresult {
            // SAFETY: the caller keeps the call's contract, which is all that either route relies on.
            $crate::failure::conclude(stringify!($name), unsafe { $body })
        }

        // A hidden symbol stays out of the dynamic symbol table, even in a shared library or under `-rdynamic`. So
        // cuBLAS, NPP and anything else in the process bind to the real driver and never to us.
        std::arch::global_asm!(concat!(".hidden ", stringify!($name)));
    };
}
pub(crate) use entry_point;

/// Defines entry points from lines of the form `signature => route, simulated form;`.
macro_rules! routed {
    ($($name:ident($($argument:ident: $type:ty),* $(,)?) => $route:expr, $simulate:path;)*) => {$(
        entry_point! {
            $name($($argument: $type),*) {
                match $route {
                    None => forward!($name($($argument: $type),*)),
                    Some(route) => route.call(|device| $simulate(device, $($argument),*)),
                }
            }
        }
    )*};
}
pub(crate) use routed;
