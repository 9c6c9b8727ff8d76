//! `matvec`: a sparse or a dense matrix times a vector.

use std::path::PathBuf;

use warpsmith::array::{self, Any, ArrayView, Item};
use warpsmith::sparse::Csr;
use warpsmith::{Float, Stream};

use super::job::Job;
use super::transfer::OnDevice;
use crate::error::{Error, Result};
use crate::files::{DType, Entries, Matrix, Shape};

#[derive(clap::Args)]
pub struct Args {
    /// The matrix. A Matrix Market file stays sparse
    a: PathBuf,
    /// The vector
    x: PathBuf,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let destination = job.destination()?;
    let (a, x) = (job.input.open_sparse(&args.a)?, job.input.open(&args.x)?);
    let (shape, dtype) = match &a {
        Matrix::Sparse(a) => (&a.shape[..], job.dtype.unwrap_or(DType::F64)),
        Matrix::Dense(a) => (a.shape(), job.dtype_of([a, &x])),
    };
    let refuse =
        |why: &str| Error::input(format!("cannot multiply {} ({}) by {x}: {why}", args.a.display(), Shape(shape)));
    let &[rows, columns] = shape else {
        return Err(refuse("the first is not a matrix; for a stack of them, use `run matmul`"));
    };
    if x.shape() != [columns] && x.shape() != [columns, 1] {
        return Err(refuse(&format!("it takes a vector of {columns}")));
    }
    if matches!(a, Matrix::Sparse(_)) && !matches!(dtype, DType::F32 | DType::F64) {
        return Err(refuse(&format!("a sparse matrix is f32 or f64, not {dtype}")));
    }
    destination.accepts(dtype, &[rows])?;
    let (x, sparse) =
        (x.converted(dtype).reshaped(vec![columns]), if dtype == DType::F32 { product::<f32> } else { product::<f64> });
    destination.deliver(&match a {
        Matrix::Dense(a) => job
            .compute([a.converted(dtype), x], (dtype, &[rows], columns), |stream, [a, x]| array::matmul(stream, a, x)),
        Matrix::Sparse(a) => {
            job.compute([x], (dtype, &[rows], 1 + a.entries.len() / rows.max(1)), |stream, [x]| sparse(stream, a, x))
        }
    }?)
}

fn product<T: Float + Item>(stream: &Stream, a: Entries, x: ArrayView<'_, Any>) -> warpsmith::Result<OnDevice> {
    let a =
        Csr::from_entries(stream, a.shape, a.entries.into_iter().map(|(place, value)| (place, T::from_f64(value))))?;
    Ok(a.matvec(stream, x.into_typed()?)?.into_any())
}
