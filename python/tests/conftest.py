"""The fixture `kind` runs a test on each framework's arrays, on the host and on a GPU. What is missing is skipped."""

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

# JAX would otherwise take most of the GPU's memory from the other frameworks.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def maker(name: str, on_gpu: bool) -> Callable[[Any], Any]:
    module = pytest.importorskip(name)
    if name == "jax":
        devices = [it for it in module.devices() if it.platform == "gpu"] if on_gpu else module.devices("cpu")
        has_device = bool(devices)
    else:
        has_device = not on_gpu or module.cuda.is_available()
    if not has_device:
        pytest.skip(f"{name} has no GPU")
    if name == "torch":
        return lambda array: module.tensor(array, device="cuda" if on_gpu else "cpu")
    return (lambda array: module.device_put(array, devices[0])) if name == "jax" else module.array


def to_numpy(array: Any) -> Any:
    return array.get() if hasattr(array, "get") else np.asarray(array.cpu() if hasattr(array, "cpu") else array)


@pytest.fixture(params=["numpy", "torch", "jax", "torch-gpu", "cupy-gpu", "jax-gpu"])
def kind(request: pytest.FixtureRequest) -> SimpleNamespace:
    name, _, gpu = request.param.partition("-")
    return SimpleNamespace(name=name, on_gpu=bool(gpu), make=maker(name, bool(gpu)), back=to_numpy)


@pytest.fixture
def torch() -> Any:
    """PyTorch, with a GPU."""
    maker("torch", True)
    return pytest.importorskip("torch")
