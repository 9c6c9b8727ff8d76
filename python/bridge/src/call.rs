//! One call from Python: its arrays in, the function, and its results out.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use smallvec::SmallVec;
use warpsmith::array::{self, Any, Array, Shape, guest};
use warpsmith::{Error, Result, Stream};

use crate::failure::{Failure, Outcome};
use crate::framework::{Framework, Place, helpers};
use crate::keeper::Keeper;
use crate::private::Object;
use crate::streams::{Key, lock, order};
use crate::values::{Argument, Results, Slot};

/// Runs `function` without the GIL, on its arguments' stream.
pub fn call<'py, const N: usize, R: Results>(
    py: Python<'py>,
    name: &str,
    arguments: [Argument<'_, 'py>; N],
    function: impl FnOnce(&Stream, &mut [Slot; N]) -> Result<R> + Send,
) -> PyResult<Object<'py>> {
    let _visit = guest::Visit::begin();
    let mut slots = [const { None }; N];
    let call = Call::begin(py, name, &arguments, &mut slots)?;
    let stream = &call.home.stream;
    let outcome = match py.detach(|| catch_unwind(AssertUnwindSafe(|| function(stream, &mut slots)))) {
        Ok(results) => results.map_err(Failure::from).and_then(|results| results.deliver(&call)),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(PyRuntimeError::new_err(format!("{name} panicked: {}", message.unwrap_or("with no message"))).into())
        }
    };
    call.end(name, &slots, outcome)
}

pub struct Call<'a, 'py> {
    pub py: Python<'py>,
    arguments: &'a [Argument<'a, 'py>],
    home: Arc<Home>,
    /// The current streams of the other frameworks whose arrays take part.
    others: Vec<Stream>,
    /// The home of the call that this one interrupts, as a finaliser might.
    outer: Option<Arc<Home>>,
}

/// Where a call works, which its first array decides.
struct Home {
    stream: Stream,
    key: Key,
    /// `None` if the arrays are on the host.
    gpu: Option<u32>,
    framework: &'static Framework,
    first: Py<PyAny>,
    /// What the framework raised when it was asked for memory.
    refusal: Mutex<Option<PyErr>>,
}

thread_local! {
    static HOME: RefCell<Option<Arc<Home>>> = const { RefCell::new(None) };
}

/// A framework's current stream belongs to a thread and a moment. So a stream that has left its call gets no memory here.
fn allocate(stream: &Stream, dtype: &str, shape: &[usize]) -> Option<Result<(guest::Keeper, u64)>> {
    let home = HOME.with_borrow(Clone::clone).filter(|home| home.gpu.is_some())?;
    let is_home = guest::handle(stream) == guest::handle(&home.stream) && home.is_on(stream);
    is_home.then(|| {
        Python::attach(|py| match home.allocate(py, dtype, shape) {
            Ok(keeper) => Ok(keeper.boxed()),
            Err(Failure::Library(error)) => Err(error),
            Err(Failure::Python(error)) => {
                let unsupported = Error::Unsupported(format!("the framework gives no memory: {error}"));
                let earlier = lock(&home.refusal).replace(error);
                drop(earlier);
                Err(unsupported)
            }
        })
    })
}

impl Keeper {
    fn boxed(self) -> (guest::Keeper, u64) {
        let address = self.place.address;
        (Box::new(self), address)
    }
}

impl Home {
    fn of(first: &Object<'_>, is_output: bool) -> Outcome<Self> {
        let (py, framework) = (first.py(), Framework::of(first)?);
        let (gpu, (key, keeper)) = match framework.locate(first, is_output)? {
            (None, _) => (None, (Key::for_the_host(py)?, None)),
            (Some(gpu), handle) => {
                (Some(gpu), current(py, framework, gpu, handle)?.unwrap_or((Key::Own { gpu }, None)))
            }
        };
        // SAFETY: the keeper is the framework's own for that stream. Its allocator gives aligned memory that the stream may
        // use, and either reuses that in the stream's order or, through `Keeper::hold`, only when the work is done.
        let stream = unsafe {
            let stream = key.stream(py, keeper)?;
            if gpu.is_some() { guest::with_allocator(&stream, allocate) } else { stream }
        };
        Ok(Self { stream, key, gpu, framework, first: first.clone().unbind(), refusal: Mutex::default() })
    }

    /// Every device's default stream has the same handle.
    fn is_on(&self, stream: &Stream) -> bool {
        std::ptr::eq(stream.device().properties(), self.stream.device().properties())
    }

    fn allocate(&self, py: Python<'_>, dtype: &str, shape: &[usize]) -> Outcome<Keeper> {
        let array = self.framework.empty(self.first.bind(py), dtype, shape)?;
        let keeper = self.keep(self.framework, array, matches!(self.key, Key::Own { .. }))?;
        let Place { dtype: given, shape: sizes, address, .. } = &keeper.place;
        let is_right =
            guest::numpy_name(*given) == dtype && sizes[..] == *shape && (*address != 0 || shape.contains(&0));
        let wrong = || Error::Unsupported(format!("the framework gives no memory for {} of {dtype}", Shape(shape)));
        Ok(is_right.then_some(keeper).ok_or_else(wrong)?)
    }

    fn keep(&self, framework: &Framework, array: Object<'_>, is_unordered: bool) -> Outcome<Keeper> {
        let (place, hold) = framework.place(&array, &self.stream)?;
        let hold = hold.filter(|_| is_unordered).map(|hold| (hold, self.stream.clone()));
        Ok(Keeper { array: array.unbind(), place, hold })
    }
}

/// The current stream of `framework`, whose `handle` may be known, and what keeps it alive.
fn current(
    py: Python<'_>,
    framework: &Framework,
    gpu: u32,
    handle: Option<usize>,
) -> PyResult<Option<(Key, Option<Py<PyAny>>)>> {
    Ok(match handle {
        Some(handle) => Some((Key::borrowed(gpu, handle), None)),
        None => framework.stream(py, gpu)?.map(|(handle, keeper)| (Key::borrowed(gpu, handle), Some(keeper))),
    })
}

impl<'a, 'py> Call<'a, 'py> {
    fn begin(py: Python<'py>, name: &str, arguments: &'a [Argument<'a, 'py>], slots: &mut [Slot]) -> PyResult<Self> {
        let blame = |argument: &str, failure: Failure| failure.about(py, &format!("{name}() argument '{argument}'"));
        let mut given = arguments.iter().zip(0..).filter_map(|(it, slot)| Some((it, it.object?, slot))).peekable();
        let home = match given.peek() {
            Some((first, object, _)) => {
                Home::of(object, first.is_output).map_err(|failure| blame(first.name, failure))?
            }
            None => {
                Home::of(&helpers(py).call_method1("room", (0,))?, false).map_err(|failure| failure.about(py, name))?
            }
        };
        let home = Arc::new(home);
        let mut call = Self { py, arguments, outer: HOME.replace(Some(home.clone())), home, others: Vec::new() };
        for (argument, object, slot) in given {
            slots[slot] = Some(call.take(argument, object).map_err(|failure| blame(argument.name, failure))?);
        }
        for (slot, argument) in arguments.iter().enumerate() {
            call.separate(slots, slot).map_err(|failure| blame(argument.name, failure))?;
        }
        Ok(call)
    }

    fn take(&mut self, argument: &Argument<'_, 'py>, object: &Object<'py>) -> Outcome<Array<Any>> {
        let (home, framework) = (&*self.home, Framework::of(object)?);
        let is_first = object.is(&home.first) && !argument.is_output;
        let (gpu, handle) = if is_first { (home.gpu, None) } else { framework.locate(object, argument.is_output)? };
        if gpu != home.gpu {
            let [here, there] = [gpu, home.gpu].map(|gpu| gpu.map_or("the host".into(), |gpu| format!("GPU {gpu}")));
            return Err(Error::Invalid(format!("it is on {here}, and the first array is on {there}")).into());
        }
        let array = match gpu {
            None => framework.upload(object, &home.stream)?,
            Some(gpu) => {
                let mut is_unordered = matches!(home.key, Key::Own { .. });
                if !std::ptr::eq(framework, home.framework) {
                    let theirs = current(self.py, framework, gpu, handle)?;
                    is_unordered = theirs.is_none();
                    if let Some((key, keeper)) = theirs {
                        // SAFETY: the keeper is the framework's own for that stream.
                        let theirs = unsafe { key.stream(self.py, keeper) }?;
                        order(&theirs, &home.stream)?;
                        self.others.push(theirs);
                    }
                }
                let keeper = home.keep(framework, object.clone(), is_unordered)?;
                let Place { dtype, ref shape, ref strides, .. } = keeper.place;
                let layout = (&shape.clone()[..], &strides.clone()[..]);
                // SAFETY: the framework describes its array, and the stream is ordered after its work. It frees the memory
                // in the order of that stream, or of one that `end` orders after it, or else is held. Only outputs are written.
                unsafe { guest::array(&home.stream, keeper.boxed(), dtype, layout, argument.is_output) }?
            }
        };
        match argument.dtype.filter(|&wanted| wanted != array.dtype()) {
            Some(wanted) => {
                let [wanted, given] = [wanted, array.dtype()].map(guest::numpy_name);
                Err(Failure::of_type(format!("expected {wanted}, not {given}")))
            }
            None => Ok(array),
        }
    }

    /// Rust's borrows promise that an output shares nothing. So an input that overlaps one is copied, as NumPy's would be.
    fn separate(&self, slots: &mut [Slot], slot: usize) -> Outcome<()> {
        let Some(array) = &slots[slot] else { return Ok(()) };
        let overlaps = |other: &Array<Any>| {
            let [ours, theirs] = [array, other].map(|it| guest::memory(it).1);
            ours.start.max(theirs.start) < ours.end.min(theirs.end)
        };
        let mut outputs =
            self.arguments.iter().zip(&*slots).enumerate().filter(|(other, it)| *other != slot && it.0.is_output);
        let Some((_, (output, _))) = outputs.find(|(_, it)| it.1.as_ref().is_some_and(overlaps)) else { return Ok(()) };
        if self.arguments[slot].is_output {
            return Err(Error::Invalid(format!("it may overlap '{}', and both are written", output.name)).into());
        }
        slots[slot] = Some(array::packed(&self.home.stream, array)?);
        Ok(())
    }

    /// The first array that the function may have written.
    pub(crate) fn output(&self) -> Option<&Object<'py>> {
        self.arguments.iter().filter(|it| it.is_output).find_map(|it| it.object)
    }

    /// As an array of the first one's kind.
    pub(crate) fn deliver(&self, array: Array<Any>) -> Outcome<Object<'py>> {
        let (py, Home { stream, framework, first, .. }) = (self.py, &*self.home);
        let Some(gpu) = self.home.gpu else {
            let array = if array.is_packed() { array } else { array::packed(stream, &array)? };
            return framework.download(first.bind(py), array.view(), stream);
        };
        let object = match self.whole(&array) {
            Some(object) => object,
            None => self.whole(&array::packed(stream, &array)?).expect("the framework has just made it"),
        };
        if self.home.key != (Key::Own { gpu }) {
            return Ok(object);
        }
        let stream = stream.clone();
        let order = PyCFunction::new_closure(py, None, None, move |arguments, _| {
            let (py, (handle,)) = (arguments.py(), arguments.extract()?);
            // SAFETY: the framework takes its arrays on streams that last as long as its device.
            let theirs = unsafe { Key::borrowed(gpu, handle).stream(py, None) };
            theirs.and_then(|theirs| order(&stream, &theirs)).map_err(|error| Failure::from(error).about(py, "DLPack"))
        })?;
        Ok(framework.methods.bind(py).call_method1("deliver", (object, order))?)
    }

    /// The framework's array of which `array` is all, as it was made.
    fn whole(&self, array: &Array<Any>) -> Option<Object<'py>> {
        let (keeper, span) = guest::memory(array);
        let Keeper { array: object, place, .. } = keeper.downcast_ref()?;
        let is_same = array.is_packed() && (array.is_empty() || span.start == place.address);
        (is_same && (array.dtype(), array.shape()) == (place.dtype, &place.shape)).then(|| object.bind(self.py).clone())
    }

    fn end(self, name: &str, slots: &[Slot], outcome: Outcome<Object<'py>>) -> PyResult<Object<'py>> {
        let given = || self.arguments.iter().zip(slots).filter_map(|(it, slot)| Some((it, it.object?, slot.as_ref()?)));
        let (py, stream) = (self.py, &self.home.stream);
        let finish = |results| {
            for (_, object, array) in given().filter(|it| it.0.is_output) {
                let framework = Framework::of(object)?;
                match self.home.gpu {
                    Some(_) => drop(framework.methods.bind(py).call_method1(intern!(py, "wrote"), (object,))?),
                    None => object.set_item(py.Ellipsis(), framework.download(object, array.view(), stream)?)?,
                }
            }
            if self.home.gpu.is_none() {
                py.detach(|| stream.synchronize())?;
            }
            Ok(results)
        };
        outcome.and_then(finish).map_err(|failure| {
            if matches!(failure, Failure::Library(Error::Fault(_))) {
                self.home.key.forget();
            }
            let described = given().map(|(it, _, array)| {
                format!("{}: {} of {}", it.name, Shape(array.shape()), guest::numpy_name(array.dtype()))
            });
            let refusal = lock(&self.home.refusal).take();
            refusal.unwrap_or_else(|| {
                failure.about(py, &format!("{name}({})", described.collect::<SmallVec<[_; 4]>>().join(", ")))
            })
        })
    }
}

impl Drop for Call<'_, '_> {
    fn drop(&mut self) {
        for theirs in &self.others {
            // A stream that cannot be waited for has faulted, and runs nothing more.
            let _ = order(&self.home.stream, theirs);
        }
        HOME.set(self.outer.take());
    }
}
