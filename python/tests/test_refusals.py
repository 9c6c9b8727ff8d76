"""A wrong call raises an exception that names the argument."""

from typing import Any

import numpy as np
import pytest
import warpsmith as ws

X = np.ones((3, 4), np.float32)


@pytest.mark.parametrize("wrong", [[1.0], 2.0, "x", None, X.astype(object), X.astype(str), np.ma.masked_less(X, 0)])
def test_what_is_no_array_of_numbers_is_a_type_error(wrong: Any) -> None:
    with pytest.raises(TypeError, match=r"add\(\) argument 'b'"):
        ws.add(X, wrong)


def test_a_wrong_type_is_named(kind: Any) -> None:
    with pytest.raises(TypeError, match="argument 'a'"):
        ws.sum(kind.make(X.astype(np.complex64)))
    with pytest.raises(TypeError, match="argument 'a': expected float32, not int32"):
        ws.volume(kind.make(np.ones((2, 2, 2), np.int32)))
    wrong: Any = "rows"
    with pytest.raises(TypeError, match="axis"):
        ws.sum(kind.make(X), axis=wrong)


def test_a_wrong_shape_is_named(kind: Any) -> None:
    with pytest.raises(ValueError, match=r"matmul\(a: 3×4 of float32, b: 3×4 of float32\).*inner sizes 4 and 3"):
        ws.matmul(kind.make(X), kind.make(X))
    with pytest.raises(ValueError, match="there is no axis 2"):
        ws.sum(kind.make(X), 2)


@pytest.mark.parametrize("wrong", [X.T, X.astype(np.int32)])
def test_a_wrong_output_is_named_and_left_alone(kind: Any, wrong: Any) -> None:
    out = kind.make(wrong)
    with pytest.raises(ValueError, match="argument 'out': it is read-only" if kind.name == "jax" else "out: "):
        ws.add(kind.make(X), kind.make(X), out=out)
    assert (kind.back(out) == 1).all()


def test_a_read_only_output_is_named() -> None:
    with pytest.raises(ValueError, match="argument 'out': it is read-only"):
        ws.add(X, X, out=np.broadcast_to(X, X.shape))


def test_too_many_axes_are_named() -> None:
    with pytest.raises(ValueError, match="argument 'a'.* 9 axes"):
        ws.sum(np.ones((1,) * 9))


def test_arrays_in_two_places_are_named(torch: Any) -> None:
    with pytest.raises(ValueError, match="argument 'b': it is on the host, and the first array is on GPU 0"):
        ws.add(torch.ones(4, device="cuda"), X)
    with pytest.raises(ValueError, match="argument 'out'.*overlap"):
        ws.softmax(torch.ones(4, device="cuda"), out=torch.ones(1, device="cuda").expand(4))


@pytest.mark.parametrize("kind", ["torch", "torch-gpu"], indirect=True)
def test_no_gradient_is_dropped_in_silence(kind: Any) -> None:
    torch, x = pytest.importorskip("torch"), kind.make(X).requires_grad_()
    with pytest.raises(ValueError, match="argument 'x': it requires a gradient"):
        ws.softmax(x)
    with pytest.raises(ValueError, match="argument 'x': it is on meta"):
        ws.softmax(torch.ones(3, device="meta"))
    exponentials = x.exp()
    with torch.no_grad():
        ws.softmax(x, out=exponentials)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        exponentials.sum().backward()
