//! Errors as Python's exceptions.

use pyo3::exceptions::{PyBufferError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use warpsmith::Error;

const OUT_OF_MEMORY: u32 = 2;

/// Either side's error, so that `?` takes both.
pub enum Failure {
    Python(PyErr),
    Library(Error),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<dlpark::tensor::Error> for Failure {
    fn from(error: dlpark::tensor::Error) -> Self {
        Error::Invalid(error.to_string()).into()
    }
}

impl Failure {
    pub fn of_type(why: String) -> Self {
        PyTypeError::new_err(why).into()
    }

    /// The exception, with `subject` in front of its message. One of a framework's own kinds stays as it is.
    pub fn about(self, py: Python<'_>, subject: &str) -> PyErr {
        let told = |why: &dyn std::fmt::Display| format!("{subject}: {why}");
        match self {
            Self::Library(error) => match &error {
                Error::Invalid(_) | Error::Unsupported(_) => PyValueError::new_err(told(&error)),
                Error::Driver(driver) if driver.code == OUT_OF_MEMORY => PyMemoryError::new_err(told(&error)),
                _ => PyRuntimeError::new_err(told(&error)),
            },
            Self::Python(error) if error.is_instance_of::<PyTypeError>(py) => {
                PyTypeError::new_err(told(error.value(py)))
            }
            Self::Python(error)
                if error.is_instance_of::<PyValueError>(py) || error.is_instance_of::<PyBufferError>(py) =>
            {
                PyValueError::new_err(told(error.value(py)))
            }
            Self::Python(error) => error,
        }
    }
}
