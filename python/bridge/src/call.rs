//! One call from Python: its arrays in, the function, and its results out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use dlpark::TensorRef;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use smallvec::SmallVec;
use warpsmith::array::{self, Any, Array, MAX_AXES, Shape, guest};
use warpsmith::{Error, Result, Stream};

use crate::failure::{Failure, Outcome};
use crate::framework::{self, Framework, helpers};
use crate::memory::{self, Hold, SOURCE, Source};
use crate::private::Object;
use crate::streams::{Home, Key, order};
use crate::values::{Argument, Results, Slot};

/// Runs `function` without the GIL, where its first array is.
pub fn call<'py, const N: usize, R: Results>(
    py: Python<'py>,
    name: &str,
    arguments: [Argument<'_, 'py>; N],
    function: impl FnOnce(&Stream, &mut [Slot<'_>; N]) -> Result<R> + Send,
) -> PyResult<Object<'py>> {
    let _visit = guest::Visit::begin();
    let blame =
        |argument: &Argument, failure: Failure| failure.about(py, &format!("{name}() argument '{}'", argument.name));
    let (first, (home, framework, gpu)) = match arguments.iter().find_map(|it| Some((it, it.object?))) {
        Some((argument, first)) => {
            (first.clone(), settle(first, argument.is_output).map_err(|it| blame(argument, it))?)
        }
        None => {
            let first = helpers(py).call_method1("room", (0,))?;
            (first.clone(), settle(&first, false).map_err(|failure| failure.about(py, name))?)
        }
    };
    let (mut call, mut slots) = (Call::begin(&arguments, &home, first, framework, gpu), [const { Slot::Missing }; N]);
    for (argument, slot) in arguments.iter().zip(&mut slots) {
        call.take(argument, slot).map_err(|failure| blame(argument, failure))?;
    }
    if call.output().is_some() {
        for (slot, argument) in arguments.iter().enumerate() {
            call.separate(&mut slots, slot).map_err(|failure| blame(argument, failure))?;
        }
    }
    let outcome = match py.detach(|| catch_unwind(AssertUnwindSafe(|| function(&home.stream, &mut slots)))) {
        Ok(Ok(results)) => results.deliver(&call),
        Ok(Err(error)) => Err(error.into()),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(PyRuntimeError::new_err(format!("{name} panicked: {}", message.unwrap_or("with no message"))).into())
        }
    };
    outcome.and_then(|results| call.finish(&slots).map(|()| results)).map_err(|it| call.explain(name, &slots, it))
}

/// The stream, the framework and the GPU of a call's first array. One on the host has no GPU.
fn settle(first: &Object<'_>, is_output: bool) -> Outcome<(Arc<Home>, &'static Framework, Option<u32>)> {
    let (py, framework) = (first.py(), Framework::of(first)?);
    let gpu = framework.locate(first, is_output)?;
    let key = match gpu {
        Some(number) => match framework.current(py, number)? {
            Some(home) => return Ok((home, framework, gpu)),
            None => Key::Own { gpu: number },
        },
        None => Key::for_the_host(py)?,
    };
    // SAFETY: it is not borrowed.
    Ok((unsafe { key.open(py, None) }?, framework, gpu))
}

pub struct Call<'a, 'py> {
    pub py: Python<'py>,
    arguments: &'a [Argument<'a, 'py>],
    home: &'a Home,
    first: Object<'py>,
    framework: &'static Framework,
    gpu: Option<u32>,
    /// The current streams of the other frameworks whose arrays take part.
    others: Vec<Arc<Home>>,
    /// On the arrays of those that have none.
    holds: Vec<Hold>,
    /// That of the call which this one interrupts, as a finaliser might.
    outer: Option<Source>,
}

impl<'a, 'py> Call<'a, 'py> {
    fn begin(
        arguments: &'a [Argument<'a, 'py>],
        home: &'a Home,
        first: Object<'py>,
        framework: &'static Framework,
        gpu: Option<u32>,
    ) -> Self {
        let (stream, is_ordered) = (guest::identity(&home.stream), !matches!(home.key, Key::Own { .. }));
        let source = |gpu| Source { stream, gpu, framework, like: first.clone().unbind(), is_ordered, refusal: None };
        let outer = SOURCE.replace(gpu.map(source));
        Self { py: first.py(), arguments, home, first, framework, gpu, others: Vec::new(), holds: Vec::new(), outer }
    }

    fn take(&mut self, argument: &Argument<'_, 'py>, slot: &mut Slot<'a>) -> Outcome<()> {
        let (Some(object), stream) = (argument.object, &self.home.stream) else { return Ok(()) };
        let framework = if self.framework.handles(object) { self.framework } else { Framework::of(object)? };
        let mut is_ordered = !matches!(self.home.key, Key::Own { .. });
        if !object.is(&self.first) || argument.is_output {
            let places = [framework.locate(object, argument.is_output)?, self.gpu];
            if places[0] != places[1] {
                let [here, there] = places.map(|gpu| gpu.map_or("the host".into(), |gpu| format!("GPU {gpu}")));
                return Err(Error::Invalid(format!("it is on {here}, and the first array is on {there}")).into());
            }
            if let Some(gpu) = self.gpu.filter(|_| !std::ptr::eq(framework, self.framework)) {
                let theirs = framework.current(self.py, gpu)?;
                theirs.iter().try_for_each(|theirs| order(&theirs.stream, stream))?;
                is_ordered = theirs.is_some();
                self.others.extend(theirs);
            }
        }
        if self.gpu.is_some() {
            let lend = |tensor: &TensorRef<'_>| {
                let (address, dtype) = (framework::address(tensor), framework::dtype(tensor)?);
                let shape: SmallVec<[_; MAX_AXES]> = tensor.shape().iter().map(|&size| size as usize).collect();
                // CuPy divides a negative stride in bytes as if it had no sign.
                let signed =
                    |&stride: &i64| (stride.wrapping_mul(dtype.bytes() as i64) / dtype.bytes() as i64) as isize;
                let strides: SmallVec<[_; MAX_AXES]> = tensor.strides_or_compact()?.iter().map(signed).collect();
                // SAFETY: the stream is ordered after the framework's work. The caller keeps the array during the call. Then
                // it is freed in the order of this stream or of one that is made to follow it, or else it is held.
                *slot =
                    Slot::Lent(unsafe { guest::view(stream, address, dtype, (&shape, &strides), argument.is_output) }?);
                Ok(())
            };
            let ((), hold) = framework.describe(object, stream, lend)?;
            self.holds.extend(hold.filter(|_| !is_ordered).map(|hold| Hold::new(hold, stream)));
        } else {
            *slot = Slot::Copied(framework.upload(object, stream)?);
        }
        match argument.dtype.and_then(|wanted| Some([wanted, slot.view()?.dtype()])).map(|it| it.map(guest::numpy_name))
        {
            Some([wanted, given]) if wanted != given => {
                Err(Failure::of_type(format!("expected {wanted}, not {given}")))
            }
            _ => Ok(()),
        }
    }

    /// Rust's borrows promise that an output shares nothing. So an input that overlaps one is copied, as NumPy's would be.
    fn separate(&self, slots: &mut [Slot<'_>], slot: usize) -> Outcome<()> {
        let Some(array) = slots[slot].view() else { return Ok(()) };
        let overlaps = |&other: &usize| {
            let (ours, theirs) = (guest::span(&array), slots[other].view().map_or(0..0, |it| guest::span(&it)));
            other != slot && self.arguments[other].is_output && ours.start.max(theirs.start) < ours.end.min(theirs.end)
        };
        let Some(output) = (0..slots.len()).find(overlaps).map(|other| self.arguments[other].name) else {
            return Ok(());
        };
        if self.arguments[slot].is_output {
            return Err(Error::Invalid(format!("it may overlap '{output}', and both are written")).into());
        }
        slots[slot] = Slot::Copied(array::packed(&self.home.stream, array)?);
        Ok(())
    }

    /// The first array that the function may write.
    pub(crate) fn output(&self) -> Option<&Object<'py>> {
        self.arguments.iter().filter(|it| it.is_output).find_map(|it| it.object)
    }

    /// As an array of the first one's kind.
    pub(crate) fn deliver(&self, array: Array<Any>) -> Outcome<Object<'py>> {
        let (py, stream) = (self.py, &self.home.stream);
        let Some(gpu) = self.gpu else {
            let array = if array.is_packed() { array } else { array::packed(stream, &array)? };
            return self.framework.download(&self.first, array.view(), stream);
        };
        let object = match memory::whole(py, &array) {
            Some(object) => object,
            None => memory::whole(py, &array::packed(stream, &array)?).expect("the framework has just made it"),
        };
        if self.home.key != (Key::Own { gpu }) {
            return Ok(object);
        }
        let stream = stream.clone();
        let order = PyCFunction::new_closure(py, None, None, move |arguments, _| {
            let (py, (handle,)) = (arguments.py(), arguments.extract()?);
            // SAFETY: the framework takes its arrays on streams that last as long as its device.
            let theirs = unsafe { Key::borrowed(gpu, handle).open(py, None) };
            theirs.and_then(|theirs| order(&stream, &theirs.stream)).map_err(|it| Failure::from(it).about(py, "DLPack"))
        })?;
        Ok(self.framework.methods.bind(py).call_method1("deliver", (object, order))?)
    }

    fn finish(&self, slots: &[Slot<'_>]) -> Outcome<()> {
        let (py, stream) = (self.py, &self.home.stream);
        let outputs = self.arguments.iter().zip(slots).filter(|(argument, _)| argument.is_output);
        for (object, array) in outputs.filter_map(|(argument, slot)| argument.object.zip(slot.view())) {
            let framework = Framework::of(object)?;
            match self.gpu {
                Some(_) => drop(framework.methods.bind(py).call_method1(pyo3::intern!(py, "wrote"), (object,))?),
                None => object.set_item(py.Ellipsis(), framework.download(object, array, stream)?)?,
            }
        }
        if self.gpu.is_none() {
            py.detach(|| stream.synchronize())?;
        }
        Ok(())
    }

    /// The exception names the arrays, since the library's message has only their shapes.
    fn explain(&self, name: &str, slots: &[Slot<'_>], failure: Failure) -> PyErr {
        if matches!(failure, Failure::Library(Error::Fault(_))) {
            self.home.key.forget();
        }
        let described = self.arguments.iter().zip(slots).filter_map(|(argument, slot)| {
            let array = slot.view()?;
            Some(format!("{}: {} of {}", argument.name, Shape(array.shape()), guest::numpy_name(array.dtype())))
        });
        let refusal = SOURCE.take().and_then(|source| source.refusal);
        refusal.unwrap_or_else(|| failure.about(self.py, &format!("{name}({})", Vec::from_iter(described).join(", "))))
    }
}

impl Drop for Call<'_, '_> {
    fn drop(&mut self) {
        for theirs in &self.others {
            // A stream that cannot be waited for has faulted, and runs nothing more.
            let _ = order(&self.home.stream, &theirs.stream);
        }
        SOURCE.set(self.outer.take());
    }
}
