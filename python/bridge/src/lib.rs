//! Exports Rust functions on arrays to Python, where they take those of NumPy, PyTorch, CuPy and JAX.
//!
//! ```text
//! warpsmith_python::module!(my_kernels);
//!
//! /// The docstring.
//! #[warpsmith_python::export]
//! fn doubled(stream: &Stream, x: ArrayView<f32>) -> Result<Array<f32>> {
//!     array::add(stream, x, x)
//! }
//! ```
//!
//! `warpsmith new DIR --python` makes a whole project.

mod call;
mod failure;
mod framework;
mod memory;
mod quick;
mod streams;
mod values;

pub use warpsmith_python_macros::export;

/// Defines the Python module, with every [`export`] of the crate and `torch_op`. Its name must be the library's.
#[macro_export]
macro_rules! module {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[$crate::private::pyo3::pymodule(crate = "::warpsmith_python::private::pyo3")]
        fn $name(module: &$crate::private::Module<'_>) -> $crate::private::pyo3::PyResult<()> {
            $crate::private::fill(module)
        }
    };
}

/// What the macros expand to.
#[doc(hidden)]
pub mod private {
    use pyo3::prelude::*;
    use pyo3::types::PyCFunction;

    pub use crate::call::call;
    pub use crate::values::{Argument, Parameter};
    pub use {inventory, pyo3};

    pub type Object<'py> = Bound<'py, PyAny>;
    pub type Module<'py> = Bound<'py, PyModule>;

    /// A function, and the text of its types in Rust.
    pub struct Export {
        pub make: for<'py> fn(&Module<'py>) -> PyResult<Bound<'py, PyCFunction>>,
        pub parameters: &'static [&'static str],
        pub result: &'static str,
    }

    inventory::collect!(Export);

    pub fn fill(module: &Module<'_>) -> PyResult<()> {
        crate::framework::load(module)?;
        let torch = crate::framework::embed(module, "torch_op", pyo3::ffi::c_str!(include_str!("torch_op.py")))?;
        for Export { make, parameters, result } in inventory::iter {
            let function = make(module)?;
            torch.getattr("RUST_TYPES")?.set_item(&function, (*parameters, *result))?;
            module.add_function(function)?;
        }
        module.add("torch_op", torch.getattr("torch_op")?)
    }
}
