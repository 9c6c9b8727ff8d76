"""GPU kernels for the arrays of NumPy, PyTorch, CuPy and JAX. A result is of its first input's kind."""

from ._native import *  # noqa: F403
from ._native import __all__ as __all__
