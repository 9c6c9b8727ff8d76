//! `matmul`, with the shapes of NumPy's `@`.

use half::{bf16, f16};
use warpsmith::Stream;
use warpsmith::matrix::{Factor, Gemm, Precision};

use super::Two;
use super::job::Job;
use super::matrix::view;
use super::working::{with_working, working_type, zeros_that_fit};
use crate::error::{Error, Result};
use crate::files::{Array, ArrayReader, Dtype, Element};

/// What the simulator does in registers in the time that it takes to add one element of a vector.
const MULTIPLY_ADDS_IN_A_STEP: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Two,
    /// How to multiply f32: as `f32`, or on the tensor cores as `f32-split` (as accurate) or `tf32` (11 bits). For the
    /// other types, see --dtype
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
}

pub fn run(job: &Job, args: &Args) -> Result<()> {
    let destination = job.destination()?;
    let (a, b) = (job.input.open_matrix(&args.files.a)?, job.input.open_matrix(&args.files.b)?);
    let product = Product::of(a.shape(), b.shape());
    let product = product.map_err(|why| Error::input(format!("cannot multiply {a} by {b}: {why}")))?;
    let dtype = job.dtype_of([&a, &b]);
    destination.accepts(dtype, &product.shape)?;
    if let Some(precision) = args.precision.filter(|_| dtype != Dtype::F32) {
        let problem = format!("--precision {precision} is for f32 matrices, and these are {dtype}");
        return Err(Error::input(format!("{problem}: add --dtype f32, or leave it out")));
    }

    // Alone among the ops, matmul has kernels for the 16-bit floats.
    let working = if dtype.is_float() { dtype } else { working_type(dtype) };
    let (a, b) = (product.read(a.converted(dtype))?.cast(working), product.read(b.converted(dtype))?.cast(working));
    let len = product.shape.iter().fold(1, |len: usize, &size| len.saturating_mul(size));
    let stream = job.stream(len.saturating_mul(product.inner.div_ceil(MULTIPLY_ADDS_IN_A_STEP)))?;
    let mut c = zeros_that_fit(&stream, working, &product.shape)?;
    if len > 0 {
        match working {
            Dtype::F32 => {
                let gemm = Gemm::new().precision(args.precision.unwrap_or_default());
                product.compute(&stream, gemm, [&a, &b], &mut c)
            }
            Dtype::F16 => product.compute::<f16>(&stream, Gemm::new(), [&a, &b], &mut c),
            Dtype::Bf16 => product.compute::<bf16>(&stream, Gemm::new(), [&a, &b], &mut c),
            _ => with_working!(working, T => product.compute::<T>(&stream, Gemm::new(), [&a, &b], &mut c)),
        }?;
    }
    destination.deliver(&c.cast(dtype))
}

/// `batches` products of a `rows × inner` matrix and an `inner × columns` one.
struct Product {
    batches: usize,
    rows: usize,
    inner: usize,
    columns: usize,
    shape: Vec<usize>,
}

impl Product {
    /// A vector is a row on the left and a column on the right, and that axis is left out of the result.
    fn of(a: &[usize], b: &[usize]) -> Result<Self, String> {
        let (stack, rows, inner) = match *a {
            [] => return Err("a scalar is no matrix".into()),
            [inner] => (&[][..], None, inner),
            [ref stack @ .., rows, inner] => (stack, Some(rows), inner),
        };
        let (other_stack, other_inner, columns) = match *b {
            [] => return Err("a scalar is no matrix".into()),
            [inner] => (&[][..], inner, None),
            [ref stack @ .., inner, columns] => (stack, inner, Some(columns)),
        };
        if inner != other_inner {
            return Err(format!("the inner sizes {inner} and {other_inner} differ"));
        }
        if stack != other_stack {
            return Err("stacks of matrices must agree in all but their last two sizes".into());
        }
        let shape = stack.iter().copied().chain(rows).chain(columns).collect();
        Ok(Self {
            batches: stack.iter().product(),
            rows: rows.unwrap_or(1),
            inner,
            columns: columns.unwrap_or(1),
            shape,
        })
    }

    /// One matrix can stay column-major, but in Fortran order the matrices of a stack are interleaved.
    fn read(&self, input: ArrayReader) -> Result<Array> {
        if self.batches == 1 { input.read_all() } else { input.row_by_row()?.read_all() }
    }

    fn compute<T: Factor + Element>(
        &self,
        stream: &Stream,
        gemm: Gemm<T>,
        [a, b]: [&Array; 2],
        c: &mut Array,
    ) -> Result<()> {
        let Self { batches, rows, inner, columns, .. } = *self;
        let (left, right) = (stream.upload(a.values::<T>())?, stream.upload(b.values::<T>())?);
        let left = view(&left, [batches * rows, inner], a.order())?;
        let right = view(&right, [batches * inner, columns], b.order())?;
        let mut product = stream.alloc(c.len())?;
        gemm.batches(batches).run(stream, left, right, product.matrix_mut(batches * rows, columns)?)?;
        Ok(stream.download_into(&product, c.values_mut())?)
    }
}
