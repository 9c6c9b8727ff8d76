//! Running totals.

use crate::array::{Along, ArrayView, ArrayViewMut};
use crate::error::require;
use crate::op::sums::{add_compensated, sum_tolerance};
use crate::op::{Case, Expected, Op, Problem, Work};
use crate::ops::arrays::scans;
use crate::ops::{ELEMENTS, Element, ITERATORS, QUICK_LEN, for_elements};
use crate::pattern::line_variants;
use crate::{Device, Result, Stream, View, ViewMut};
use warpsmith_device::pattern::Form;

/// Queues `output[i] = input[0] + … + input[i]`, in one pass over memory. Integers wrap.
///
/// [`array::cumsum`](crate::array::cumsum) also goes along an axis, or within segments.
pub fn inclusive_scan<'a, T: Element>(
    stream: &Stream,
    input: impl Into<View<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()> {
    scan(stream, input.into(), output.into(), false)
}

/// An [`inclusive_scan`] that leaves `input[i]` out of `output[i]`, and so starts with 0.
pub fn exclusive_scan<'a, T: Element>(
    stream: &Stream,
    input: impl Into<View<'a, T>>,
    output: impl Into<ViewMut<'a, T>>,
) -> Result<()> {
    scan(stream, input.into(), output.into(), true)
}

const fn name(exclusive: bool) -> &'static str {
    if exclusive { "exclusive-scan" } else { "scan" }
}

#[inline(never)]
fn scan<T: Element>(stream: &Stream, input: View<'_, T>, output: ViewMut<'_, T>, is_exclusive: bool) -> Result<()> {
    let len = input.len();
    require!(len == output.len(), "a scan of {len} elements cannot go in an output of {}", output.len());
    let (input, output) = (ArrayView::from(input).retyped(), ArrayViewMut::from(output).retyped());
    scans::scan(stream, name(is_exclusive), input, Along { is_exclusive, ..0.into() }, output)
}

pub(crate) fn describe<const EXCLUSIVE: bool>() -> Op {
    fn inclusive<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        case::<T>(stream, problem, false)
    }
    fn exclusive<T: Element>(stream: &Stream, problem: Problem) -> Result<Case> {
        case::<T>(stream, problem, true)
    }
    let cases: fn(&Stream, Problem) -> Result<Case> =
        if EXCLUSIVE { for_elements!(exclusive) } else { for_elements!(inclusive) };
    let variants = |_: &Device, _| line_variants(Form::Scan);
    Op::new(name(EXCLUSIVE), variants, cases).with_family("reduction").with_dtypes(ELEMENTS).with_quick_size(QUICK_LEN)
}

/// The reference keeps its running total at every so many elements, and adds the rest on request.
const MILESTONE: usize = 8;

fn case<T: Element>(stream: &Stream, problem: Problem, exclusive: bool) -> Result<Case> {
    let [len] = problem.size.extents()?;
    let input = problem.vector::<T>(stream, 1, len)?;
    let (on_device, on_cpu) = (input.clone(), input.clone());
    let add = |(exact, wide): (T, _), values: &[T]| {
        let sum = values.iter().map(|value| value.to_f64()).sum();
        (values.iter().copied().fold(exact, T::plus), add_compensated(wide, sum))
    };
    let mut milestones = vec![(T::ZERO, (0.0, 0.0))];
    for chunk in input.values().chunks(MILESTONE) {
        milestones.push(add(milestones[milestones.len() - 1], chunk));
    }
    let expected = move |i: usize| {
        let terms = i + usize::from(!exclusive);
        let rest = &input.values()[terms / MILESTONE * MILESTONE..terms];
        let (exact, (wide, _)) = add(milestones[terms / MILESTONE], rest);
        // The inputs lie between −1 and 1, so their squares add up to less than their number.
        let tolerance = sum_tolerance::<T>(terms, terms as f64);
        if T::EPSILON == 0.0 { Expected::Exactly(exact) } else { Expected::Within(wide, tolerance) }
    };
    let run = move |stream: &Stream, output: ViewMut<'_, T>| scan(stream, on_device.view(), output, exclusive);
    let case = Case::new(stream, problem, (len, Work::new(2 * len * size_of::<T>(), len)), run, expected)?;
    Ok(case.with_cpu(move |output| scan_on_cpu(on_cpu.values(), output, exclusive)).with_peer(ITERATORS))
}

/// One part for each thread: the parts' sums first, and then each part from its own start.
fn scan_on_cpu<T: Element>(input: &[T], output: &mut [T], exclusive: bool) {
    let part = input.len().div_ceil(rayon::current_num_threads()).max(1);
    let mut sums = vec![T::ZERO; input.len().saturating_sub(1) / part];
    crate::ops::in_chunks(&mut sums, 1, &|i, sum| {
        sum[0] = input[i * part..][..part].iter().copied().fold(T::ZERO, T::plus)
    });
    crate::ops::in_chunks(output, part, &|first, output| {
        let mut total = sums[..first / part].iter().copied().fold(T::ZERO, T::plus);
        for (output, &value) in output.iter_mut().zip(&input[first..]) {
            let before = total;
            total = before.plus(value);
            *output = if exclusive { before } else { total };
        }
    });
}
