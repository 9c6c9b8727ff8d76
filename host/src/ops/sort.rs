//! Stable sorts of each row, along the last axis, and what follows from them.
//!
//! In either direction a float's two zeros are equal, and NaN comes last. Elements keep their bits.

pub(super) mod describe;
mod radix;
mod top;

pub(crate) use radix::Sort;

use super::arrays::{Converted, Input, Output, call_kernel, check_type, instance, with_packed};
use super::select::indexed::{Pick, gather};
use super::select::{counted, keep};
use crate::array::{Any, Array, ArrayView, ArrayViewMut, Counted, Item, Shape};
use crate::error::require;
use crate::op::{DType, Kind, Value};
use crate::pattern::Call;
use crate::{Result, Stream};
use warpsmith_device::sort::{Order, Word};
use warpsmith_kernels::sort::{distinct, search_sorted};

/// Which way to sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The least first.
    Ascending,
    /// The greatest first.
    Descending,
}

/// Where [`searchsorted`] puts a value that has equals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// Queues a stable sort of each row. In either direction NaN comes last, and −0 equals 0.
pub fn sort<'a, T: Item>(stream: &Stream, x: impl Into<ArrayView<'a, T>>, direction: Direction) -> Result<Array<T>> {
    let x = x.into();
    let mut sorted = stream.array_like(x, x.shape())?;
    sort_into(stream, x, direction, &mut sorted).map(|()| sorted)
}

/// [`sort`], into an array of the same shape.
pub fn sort_into<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    direction: Direction,
    sorted: impl Into<ArrayViewMut<'a, T>>,
) -> Result<()> {
    sort_keys(stream, "sort", x.into().into_any(), direction, sorted.into().into_any())
}

/// Queues the indices within each row that would [`sort`] it.
pub fn argsort<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    direction: Direction,
) -> Result<Array<i64>> {
    let x = x.into();
    let mut indices = stream.array(x.shape())?;
    argsort_into(stream, x, direction, &mut indices).map(|()| indices)
}

/// [`argsort`], into an array of the same shape.
pub fn argsort_into<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    direction: Direction,
    indices: impl Into<ArrayViewMut<'a, i64>>,
) -> Result<()> {
    sort_indices(stream, x.into().into_any(), direction, indices.into().into_any())
}

/// Queues a [`sort`] of `keys` that takes `values` along. Those have the same shape, and any type. For an order of your
/// own, make the keys with a `map!`.
pub fn sort_by_key<'a, K: Item, V>(
    stream: &Stream,
    keys: impl Into<ArrayView<'a, K>>,
    values: impl Into<ArrayView<'a, V>>,
    direction: Direction,
) -> Result<(Array<K>, Array<V>)> {
    let (keys, values) = (keys.into(), values.into());
    let mut sorted = (stream.array_like(keys, keys.shape())?, stream.array_like(values, values.shape())?);
    sort_by_key_into(stream, keys, values, direction, (&mut sorted.0, &mut sorted.1)).map(|()| sorted)
}

/// [`sort_by_key`], into two arrays of the same shape.
pub fn sort_by_key_into<'a, K: Item, V>(
    stream: &Stream,
    keys: impl Into<ArrayView<'a, K>>,
    values: impl Into<ArrayView<'a, V>>,
    direction: Direction,
    sorted: (impl Into<ArrayViewMut<'a, K>>, impl Into<ArrayViewMut<'a, V>>),
) -> Result<()> {
    let outputs = [sorted.0.into().into_any(), sorted.1.into().retyped()];
    sort_pairs(stream, [keys.into().into_any(), values.into().retyped()], direction, outputs)
}

/// Queues the first `k` of each row as [`sort`] would leave it, and their indices. The greatest are `Descending`.
pub fn top_k<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    k: usize,
    direction: Direction,
) -> Result<(Array<T>, Array<i64>)> {
    let x = x.into();
    let shape = top::shape(x.shape(), k)?;
    let mut top = (stream.array_like(x, &shape)?, stream.array(&shape)?);
    top_k_into(stream, x, direction, (&mut top.0, &mut top.1)).map(|()| top)
}

/// [`top_k`], into two arrays whose rows have `k` elements.
pub fn top_k_into<'a, T: Item>(
    stream: &Stream,
    x: impl Into<ArrayView<'a, T>>,
    direction: Direction,
    top: (impl Into<ArrayViewMut<'a, T>>, impl Into<ArrayViewMut<'a, i64>>),
) -> Result<()> {
    top::queue(stream, x.into().into_any(), direction, [top.0.into().into_any(), top.1.into().into_any()])
}

/// Queues the different elements of `x`, the least first. All NaNs count as one.
pub fn unique<'a, T: Item>(stream: &Stream, x: impl Into<ArrayView<'a, T>>) -> Result<Counted<T>> {
    let x = x.into().into_any();
    counted(stream, x.dtype(), x.len(), |values, count| find_unique(stream, x, values, count))
}

/// Queues, for each of `values`, the index at which it would go into an ascending vector.
pub fn searchsorted<'a, T: Item>(
    stream: &Stream,
    sorted: impl Into<ArrayView<'a, T>>,
    values: impl Into<ArrayView<'a, T>>,
    side: Side,
) -> Result<Array<i64>> {
    let values = values.into().into_any();
    let mut places = stream.array::<i64>(values.shape())?;
    search(stream, [sorted.into().into_any(), values], side, places.view_mut().into_any()).map(|()| places)
}

fn order(dtype: DType, direction: Direction) -> Order {
    let (top, mut infinity) = (1u64 << (8 * dtype.bytes() - 1), [0; 8]);
    dtype.write(Value::Float(f64::INFINITY), &mut infinity);
    let flip = if matches!(dtype.kind(), Kind::Signed | Kind::Float) { top } else { 0 };
    let (sign, infinity) = if dtype.is_float() { (top, u64::from_le_bytes(infinity)) } else { (0, u64::MAX) };
    Order { sign, infinity, flip: if direction == Direction::Descending { !flip } else { flip } }
}

fn fits(op: &str, input: Input<'_>, output: &Output<'_>) -> Result<()> {
    let (shape, room) = (Shape(input.shape()), Shape(output.shape()));
    require!(shape == room, "{op} gives {shape}, which cannot go in {room}");
    input.place.dtype.map_or(Ok(()), |dtype| check_type(op, dtype, output))
}

fn sort_keys(stream: &Stream, op: &str, x: Input<'_>, direction: Direction, sorted: Output<'_>) -> Result<()> {
    fits(op, x, &sorted)?;
    let x = Converted::in_rows(stream, x)?;
    with_packed(stream, sorted, &mut |sorted| Sort::new(x.view(), direction)?.with_keys(sorted).queue(stream, op))
}

fn sort_indices(stream: &Stream, x: Input<'_>, direction: Direction, indices: Output<'_>) -> Result<()> {
    require!(
        x.shape() == indices.shape(),
        "argsort gives {}, which cannot go in {}",
        Shape(x.shape()),
        Shape(indices.shape())
    );
    let x = Converted::in_rows(stream, x)?;
    with_packed(stream, indices, &mut |indices| {
        Sort::new(x.view(), direction)?.with_values(None, indices).queue(stream, "argsort")
    })
}

fn sort_pairs(
    stream: &Stream,
    [keys, values]: [Input<'_>; 2],
    direction: Direction,
    [sorted, mut moved]: [Output<'_>; 2],
) -> Result<()> {
    const OP: &str = "sort-by-key";
    require!(
        keys.shape() == values.shape(),
        "keys of {} cannot sort values of {}",
        Shape(keys.shape()),
        Shape(values.shape())
    );
    fits(OP, keys, &sorted).and_then(|()| fits(OP, values, &moved))?;
    let (keys, values, size) =
        (Converted::in_rows(stream, keys)?, Converted::in_rows(stream, values)?, values.place.size);
    with_packed(stream, sorted, &mut |mut sorted| {
        with_packed(stream, moved.view_mut(), &mut |moved| {
            let sort = Sort::new(keys.view(), direction)?.with_keys(sorted.view_mut());
            if matches!(size, 4 | 8) && (values.view().place.address | moved.place.address).is_multiple_of(size as u64)
            {
                return sort.with_values(Some(values.view()), moved).queue(stream, OP);
            }
            // Any other value moves once, at the end.
            let mut indices: Array<Any> =
                stream.array_of(if moved.len() < 1 << 32 { DType::U32 } else { DType::I64 }, moved.shape())?;
            sort.with_values(None, indices.view_mut()).queue(stream, OP)?;
            gather(&stream.untuned(), values.view(), Pick::in_rows(indices.view())?, moved)
        })
    })
}

fn find_unique(stream: &Stream, x: Input<'_>, values: Output<'_>, count: Output<'_>) -> Result<()> {
    let (dtype, mut sorted) = (x.dtype(), stream.array_of(x.dtype(), &[x.len()])?);
    sort_keys(
        stream,
        "unique",
        Converted::in_rows(stream, x)?.view().reshape(&[x.len()])?,
        Direction::Ascending,
        sorted.view_mut(),
    )?;
    let mut call = Call::of(&[sorted.view()], values);
    call.uniform.value(order(dtype, Direction::Ascending));
    keep(&stream.untuned(), ("unique", &instance!(words distinct, dtype)), call, None, count)
}

fn search(stream: &Stream, [sorted, values]: [Input<'_>; 2], side: Side, places: Output<'_>) -> Result<()> {
    fn queue<W: Word>(stream: &Stream, inputs: [Input<'_>; 2], side: Side, places: Output<'_>) -> Result<()> {
        let [sorted, values] = inputs.map(|input| input.into_bytes()?.cast::<W>());
        let arguments = (
            sorted?,
            values?,
            order(inputs[0].dtype(), Direction::Ascending),
            side == Side::Right,
            places.retyped::<i64>(),
        );
        call_kernel::<search_sorted<W>>(stream, "searchsorted", arguments)
    }
    require!(sorted.shape().len() == 1, "searchsorted looks in a vector, not in {}", Shape(sorted.shape()));
    let dtype = sorted.dtype().promote(values.dtype());
    let (sorted, values) = (Converted::packed(stream, sorted, dtype)?, Converted::packed(stream, values, dtype)?);
    let queue = [queue::<u8>, queue::<u16>, queue::<u32>, queue::<u64>][dtype.bytes().ilog2() as usize];
    queue(stream, [sorted.view(), values.view()], side, places)
}
