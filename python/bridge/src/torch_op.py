"""Registering an exported function with torch.library."""

import inspect
import re
from collections.abc import Callable
from typing import Any

# The text of the types of each exported function's parameters, and of its result.
RUST_TYPES: dict[Callable[..., Any], tuple[list[str], str]] = {}

SCHEMA_TYPES = {
    r"Array(View)?<.*": "Tensor",
    r"ArrayViewMut<.*": "Tensor({name}!)",
    r"f32|f64": "float",
    r"[iu](\d+|size)": "int",
    r"bool": "bool",
    r"String|&str": "str",
    r"Vec<[iu](\d+|size)>|\[[iu](\d+|size);\d+\]|Axis": "int[]",
    r"Vec<f\d+>|\[f\d+;\d+\]": "float[]",
    r"Number": "Scalar",
}


def schema_type(rust: str, name: str = "") -> str:
    if optional := re.fullmatch(r"Option<(.*)>", rust):
        return schema_type(optional[1], name) + "?"
    for pattern, kind in SCHEMA_TYPES.items():
        if re.fullmatch(rf"(\w+::)*({pattern})", rust):
            # With a length, a list may also be given as one number.
            return "int[1]" if rust == "Axis" else kind.format(name=name)
    raise TypeError(f"torch.library has no type for {rust}")


def torch_op(function: Callable[..., Any], result: Callable[..., Any] | None = None) -> Any:
    """Registers an exported function with torch.library, and gives the op. torch.compile runs it with no graph break.

    `result` takes the op's arguments and gives empty tensors of the results' shapes and types. Without it, each
    result is like the first argument. The op has no optional output. Its `register_autograd` adds a backward pass.
    """
    import torch

    if function not in RUST_TYPES:
        raise TypeError(f"{function!r} is not one of this package's functions")
    types, returned = RUST_TYPES[function]
    pairs = zip(inspect.signature(function).parameters.values(), types, strict=True)
    kinds = {it: schema_type(rust, it.name) for it, rust in pairs if not re.match(r"Option<.*ArrayViewMut", rust)}
    listed = [
        f"{kind} {it.name}" + ("" if it.default is it.empty else f"={it.default!r}") for it, kind in kinds.items()
    ]
    names, count = [it.name for it in kinds], returned.count("Array<")

    def like_the_first(first: Any, *others: object) -> Any:
        results = tuple(first.new_empty(first.shape) for _ in range(count))
        return results[0] if count == 1 else results or None

    def run(*arguments: Any) -> Any:
        results = function(**dict(zip(names, arguments, strict=False)))
        for it in () if result or not count else [results] if count == 1 else results:
            if (it.shape, it.dtype) != (arguments[0].shape, arguments[0].dtype):
                raise ValueError(f"{function.__name__}'s result is unlike its first argument: give torch_op a `result`")
        return results

    op = torch.library.custom_op(
        f"{function.__module__.partition('.')[0]}::{function.__name__}",
        run,
        mutates_args=[it.name for it, kind in kinds.items() if "!" in kind],
        schema=f"({', '.join(listed)}) -> {'Tensor' if count == 1 else '(' + ', '.join(['Tensor'] * count) + ')'}",
    )
    op.register_fake(result or like_the_first)
    return op
