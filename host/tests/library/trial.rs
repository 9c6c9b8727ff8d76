//! A product whose right answer is exact, to run in any format and by any plan.

use half::{bf16, f16};
use warpsmith::matrix::{Factor, Gemm, Precision};
use warpsmith::op::DType;
use warpsmith::{Capability, Device, Order, Simulator, Stream};

/// What lies in the gaps between rows, and in a C that must not be read.
const POISON: f32 = f32::NAN;

/// `C = 2 · A · B + beta · C` on small integers, whose sums are exact in every format.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub sizes: [usize; 3],
    pub batches: usize,
    /// Those of A and B.
    pub orders: [Order; 2],
    /// Every stride is the next multiple of this above the row's length.
    pub alignment: usize,
    pub beta: f32,
}

pub const PLAIN: Trial =
    Trial { sizes: [70, 72, 70], batches: 1, orders: [Order::RowMajor; 2], alignment: 8, beta: 0.0 };

/// Which of the planner's ways a trial takes.
pub enum Way<'a> {
    /// The one that the stream calls for.
    Usual,
    /// The one with this description.
    Plan(&'a str),
    /// None: their descriptions are only listed.
    List(&'a mut Vec<String>),
}

/// Runs a trial, asserts that the product is exact and the gaps in C untouched, and names the kernels that ran.
pub type Run = Box<dyn Fn(&Stream, Way<'_>) -> Vec<String>>;

fn entry(seed: usize, [batch, row, column]: [usize; 3]) -> f32 {
    ((seed * 3 + batch * 5 + row * 7 + column * 11 + row * column + row / 7 + column / 5) % 7) as f32 - 3.0
}

impl Trial {
    /// A stack of matrices in memory, with its shape and stride.
    fn stack(
        &self,
        (rows, columns): (usize, usize),
        order: Order,
        value: &dyn Fn([usize; 3]) -> f32,
    ) -> (Vec<f32>, (usize, usize), usize) {
        let by_rows = order == Order::RowMajor;
        let (lines, len) = if by_rows { (rows, columns) } else { (columns, rows) };
        let stride = (len + 1).next_multiple_of(self.alignment);
        let at = |i: usize| match (i / stride / lines, i / stride % lines, i % stride) {
            (_, _, along) if along >= len => POISON,
            (batch, line, along) => value(if by_rows { [batch, line, along] } else { [batch, along, line] }),
        };
        let shape = if by_rows { (self.batches * rows, columns) } else { (rows, self.batches * columns) };
        ((0..self.batches * lines * stride).map(at).collect(), shape, stride)
    }

    /// The trial in each floating-point format, with the name and the type of its op.
    pub fn in_each_format(self) -> [(&'static str, DType, Run); 6] {
        let f32_in = |precision| self.prepare(Gemm::new().precision(precision));
        [
            ("matmul", DType::F32, f32_in(Precision::Full)),
            ("matmul-tf32", DType::F32, f32_in(Precision::Tf32)),
            ("matmul-f32-split", DType::F32, f32_in(Precision::Split)),
            ("matmul", DType::Bf16, self.prepare(Gemm::<bf16>::new())),
            ("matmul", DType::F16, self.prepare(Gemm::<f16>::new())),
            ("matmul", DType::F64, self.prepare(Gemm::<f64>::new())),
        ]
    }

    pub fn prepare<T: Factor<Total: From<f32>>>(self, gemm: Gemm<T>) -> Run {
        let ([m, n, k], narrow) = (self.sizes, |value: &f32| T::narrow((*value).into()));
        let old = |at| if self.beta == 0.0 { POISON } else { entry(2, at) };
        let (a, a_shape, a_stride) = self.stack((m, k), self.orders[0], &|at| entry(0, at));
        let (b, b_shape, b_stride) = self.stack((k, n), self.orders[1], &|at| entry(1, at));
        let (c, c_shape, c_stride) = self.stack((m, n), Order::RowMajor, &old);
        let (expected, ..) = self.stack((m, n), Order::RowMajor, &|at @ [batch, row, column]| {
            let product: f32 = (0..k).map(|k| entry(0, [batch, row, k]) * entry(1, [batch, k, column])).sum();
            2.0 * product + self.beta * entry(2, at)
        });
        let [a, b, c, expected] = [a, b, c, expected].map(|values| values.iter().map(narrow).collect::<Vec<_>>());
        let gemm = gemm.alpha(2.0.into()).beta(self.beta.into()).batches(self.batches);

        Box::new(move |stream, mut way| {
            let [a, b, mut c] = [&a, &b, &c].map(|values| stream.upload(values).unwrap());
            let launches = stream.trace(|stream| {
                let a = a.view().strided_matrix(a_shape, self.orders[0], a_stride)?;
                let b = b.view().strided_matrix(b_shape, self.orders[1], b_stride)?;
                let c = c.view_mut().strided_matrix(c_shape, Order::RowMajor, c_stride)?;
                if let Way::Usual = way {
                    return gemm.run(stream, a, b, c);
                }
                gemm.each_plan(stream, (a, b, c), &mut |plan, _, queue| match &mut way {
                    Way::Plan(wanted) if plan.to_string() == *wanted => {
                        queue(stream).unwrap_or_else(|error| panic!("{plan}: {error}"))
                    }
                    Way::List(plans) => plans.push(plan.to_string()),
                    _ => {}
                })
            });
            let names: Vec<_> = launches.unwrap().iter().map(|launch| launch.function.name().to_owned()).collect();
            let by = match way {
                Way::Usual => format!("{names:?}"),
                Way::Plan(plan) => plan.to_owned(),
                Way::List(_) => return names,
            };
            let found = stream.download(&c).unwrap_or_else(|error| panic!("{self:?} by {by}: {error}"));
            for (i, (found, expected)) in found.iter().zip(&expected).enumerate() {
                let same = found == expected || found.to_f64().is_nan() && expected.to_f64().is_nan();
                assert!(same, "{self:?} by {by}: {found:?} for {expected:?} at {:?}", (i / c_stride, i % c_stride));
            }
            names
        })
    }
}

/// The GPU if it has tensor cores, and otherwise a simulated one with room to split K.
pub fn tensor_stream() -> Stream {
    let device = Device::open(0).ok().filter(|device| device.capability() >= Capability::SM_80);
    device.unwrap_or_else(|| Simulator::new().multiprocessors(6).open().unwrap()).stream().unwrap()
}
