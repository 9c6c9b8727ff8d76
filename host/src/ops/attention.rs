//! Scaled dot-product attention, forward.
//!
//! ```
//! use warpsmith::attention::Attention;
//! # let stream = warpsmith::Device::simulated()?.stream()?;
//! # let ones = |shape: &[usize]| stream.array_from(&vec![half::bf16::ONE; shape.iter().product()], shape);
//!
//! // Batch × heads × length × head size. Here two heads of queries share each head of keys and values.
//! let (q, k, v) = (ones(&[1, 4, 10, 64])?, ones(&[1, 2, 10, 64])?, ones(&[1, 2, 10, 64])?);
//! let result = Attention::new().causal(true).run(&stream, &q, &k, &v)?;
//! assert_eq!(result.to_vec(&stream)?, q.to_vec(&stream)?);
//! # Ok::<(), warpsmith::Error>(())
//! ```

pub(super) mod describe;
mod launch;

use super::arrays::{Converted, Input, Output, check_type, copy};
use crate::array::{Array, ArrayView, ArrayViewMut, Item, Shape};
use crate::error::require;
use crate::op::DType;
use crate::{Error, Result, Stream, TensorMap};
use warpsmith_kernels::attention as kernels;

/// `softmax(scale · Q · Kᵀ) · V` for each head, in `bf16` or `f16`, as PyTorch's `scaled_dot_product_attention`.
///
/// Each array is batch × heads × length × head size, with any strides. The head size is 64 or 128. K and V have one
/// shape, and their heads may be fewer than Q's, each serving as many neighbouring ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attention {
    is_causal: bool,
    scale: Option<f32>,
}

impl Attention {
    /// Every query sees every key, and the scale is 1 / √(head size).
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether query `i` sees only the keys up to `i`. Both count from the first, whatever their lengths.
    pub fn causal(self, is_causal: bool) -> Self {
        Self { is_causal, ..self }
    }

    /// Sets the scale, which must be positive.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Queues it. The result has Q's shape, and is zeros if there are no keys.
    pub fn run<'a, T: Item>(
        &self,
        stream: &Stream,
        q: impl Into<ArrayView<'a, T>>,
        k: impl Into<ArrayView<'a, T>>,
        v: impl Into<ArrayView<'a, T>>,
    ) -> Result<Array<T>> {
        let q = q.into();
        let mut result = stream.array_like(q, q.shape())?;
        self.run_into(stream, q, k.into(), v.into(), &mut result).map(|()| result)
    }

    /// The same, into an array that exists.
    pub fn run_into<'a, T: Item>(
        &self,
        stream: &Stream,
        q: impl Into<ArrayView<'a, T>>,
        k: impl Into<ArrayView<'a, T>>,
        v: impl Into<ArrayView<'a, T>>,
        result: impl Into<ArrayViewMut<'a, T>>,
    ) -> Result<()> {
        self.attend(stream, [q.into().into_any(), k.into().into_any(), v.into().into_any()], result.into().into_any())
    }

    fn attend(&self, stream: &Stream, inputs: [Input<'_>; 3], mut result: Output<'_>) -> Result<()> {
        let (dtype, shape) = (inputs[0].dtype(), self.shape(stream, inputs)?);
        check_type("attention", dtype, &result)?;
        let (wanted, given) = (Shape(inputs[0].shape()), Shape(result.shape()));
        require!(wanted.0 == given.0, "attention gives {wanted} here, which cannot go in {given}");
        if result.is_empty() {
            return Ok(());
        }
        if !result.is_packed() || !result.place.address.is_multiple_of(TensorMap::ALIGNMENT as u64) {
            let mut packed = stream.array_of(dtype, wanted.0)?;
            self.attend(stream, inputs, packed.view_mut())?;
            return copy::assign(&stream.untuned(), packed.view(), result);
        }
        if shape.keys == 0 {
            return stream.fill_bytes(result.into_bytes()?, 0);
        }
        let readable = |input| match TensorMap::misfit(input) {
            None => Ok(Converted::Same(input)),
            Some(_) => copy::converted(&stream.untuned(), input, dtype).map(Converted::Cast),
        };
        let inputs = [readable(inputs[0])?, readable(inputs[1])?, readable(inputs[2])?];
        let (inputs, head_size) = (inputs.each_ref().map(Converted::view), wanted.0[3]);
        let size = [shape.all_heads as usize, shape.queries as usize, shape.keys as usize, head_size];
        let name = if self.is_causal { "attention-causal" } else { "attention" };
        stream.configured((name, dtype, size.into()), launch::configs(stream.device()).remove(0), |config| {
            launch::launch(stream, config, (inputs, shape), result.view_mut())
        })
    }

    fn shape(&self, stream: &Stream, inputs: [Input<'_>; 3]) -> Result<kernels::Shape> {
        let [q, k, v] = inputs.each_ref().map(|input| Shape(input.shape()));
        q.attends_to(k, v).map_err(|why| {
            Error::Invalid(format!("cannot attend with queries of {q}, keys of {k} and values of {v}: {why}"))
        })?;
        let (&[batch, heads, queries, size], &[_, key_heads, keys, _]) = (q.0, k.0) else {
            unreachable!("it has checked")
        };
        let [dtype, key_dtype, value_dtype] = inputs.map(|input| input.dtype());
        require!(
            matches!(dtype, DType::Bf16 | DType::F16) && [key_dtype, value_dtype] == [dtype; 2],
            "attention takes three arrays of bf16 or three of f16, not {dtype}, {key_dtype} and {value_dtype}"
        );
        let scale = self.scale.unwrap_or((size as f32).sqrt().recip());
        let log2_scale = scale * std::f32::consts::LOG2_E;
        require!(log2_scale.is_normal() && scale > 0.0, "attention's scale must be positive and finite, not {scale}");

        // A section's keys and values take at most two fifths of the cache, and the sections are of nearly one size.
        let (all_heads, group) = ((batch * heads).max(1), heads / key_heads.max(1));
        let cached = 2 * stream.device().properties().l2_cache / 5 / (4 * size * keys.max(1));
        let sections = all_heads.div_ceil((cached * group).max(1));
        let counts = [all_heads, heads, group, queries, keys, all_heads.div_ceil(sections)];
        let [all_heads, heads, group, queries, keys, section] = counts.map(|count| count as u32);
        Ok(kernels::Shape {
            all_heads,
            heads,
            group,
            queries,
            keys,
            causal: self.is_causal.into(),
            log2_scale,
            section,
        })
    }
}
