"""Every function, against NumPy, on every kind of array."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import warpsmith as ws

RANDOM = np.random.default_rng(1)
X, Y = RANDOM.standard_normal((2, 5, 37), np.float32)
ROW, CUBE = Y[0], RANDOM.standard_normal((3, 4, 5), np.float32)
INTS, BYTES = RANDOM.integers(-9, 9, (5, 37), np.int32), RANDOM.integers(0, 256, (6, 8, 4), np.uint8)
Q, K, V = RANDOM.standard_normal((3, 1, 2, 9, 64)).astype(np.float16)
TRIANGLE = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0]], np.float32), np.array([[0, 1, 2]], np.int32)
RAYS = np.array([[1, 1, 5, 0, 0, -2], [9, 9, 5, 0, 0, -1]], np.float32)


def softmax(x: Any) -> Any:
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def rms(x: Any) -> Any:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + np.float32(1e-5))


def attention(q: Any, k: Any, v: Any) -> Any:
    scores = np.where(np.tri(9, dtype=bool), q.astype(float) @ k.swapaxes(-1, -2) / 8, -np.inf)
    return (softmax(scores) @ v).astype(np.float16)


def heated(u: Any) -> Any:
    edged = np.pad(u, 1, "edge")
    return (edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]) / 4


CASES: list[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any], Any]] = [
    (ws.add, (X, ROW), {}, X + ROW),
    (ws.add, (X, INTS), {}, X + INTS),
    (ws.add, (X[:0], ROW), {}, X[:0]),
    (ws.mul, (INTS > 0, INTS < 5), {}, (INTS > 0) & (INTS < 5)),
    (ws.axpy, (INTS, INTS[0]), {"alpha": 3}, 3 * INTS + INTS[0]),
    (ws.axpy, (INTS, INTS), {"alpha": 0.5}, 1.5 * INTS),
    (ws.matmul, (X, Y.T), {}, X @ Y.T),
    (ws.matmul, (X, Y.T), {"precision": "f32-split"}, X @ Y.T),
    (ws.matmul, (BYTES, BYTES[0].T), {}, BYTES @ BYTES[0].T),
    (ws.matvec, (X, ROW), {}, X @ ROW),
    (ws.dot, (X[0], ROW), {}, X[0] @ ROW),
    (ws.dot, (INTS[0], INTS[1]), {}, INTS[0] @ INTS[1]),
    (ws.transpose, (CUBE,), {}, CUBE.T),
    (ws.transpose, (CUBE,), {"axes": (2, 0, 1)}, CUBE.transpose(2, 0, 1)),
    (ws.sum, (INTS,), {}, INTS.sum()),
    (ws.sum, (X[0, 0],), {}, X[0, 0]),
    (ws.sum, (CUBE,), {"axis": (0, -1), "keepdims": True}, CUBE.sum((0, -1), keepdims=True)),
    (ws.mean, (INTS,), {"axis": 1}, INTS.mean(1)),
    (ws.var, (X,), {"axis": 0}, X.var(0)),
    (ws.min, (X,), {"axis": -1}, X.min(-1)),
    (ws.max, (BYTES,), {}, BYTES.max()),
    (ws.argmin, (X,), {}, X.argmin()),
    (ws.argmax, (INTS,), {"axis": 1, "keepdims": True}, INTS.argmax(1, keepdims=True)),
    (ws.scan, (INTS,), {}, INTS.cumsum()),
    (ws.scan, (INTS,), {"axis": 0, "exclusive": True}, INTS.cumsum(0) - INTS),
    (ws.histogram, (X,), {}, np.histogram(X)[0]),
    (ws.histogram, (INTS,), {"bins": 4, "range": (-4, 4)}, np.histogram(INTS, 4, (-4, 4))[0]),
    (ws.softmax, (X,), {}, softmax(X)),
    (ws.rms_norm, (X, ROW), {}, rms(X) * ROW),
    (ws.layer_norm, (X, ROW, Y[1]), {}, rms(X - X.mean(-1, keepdims=True)) * ROW + Y[1]),
    (ws.attention, (Q, K, V), {"causal": True}, attention(Q, K, V)),
    (ws.sort, (CUBE,), {"axis": 0}, np.sort(CUBE, 0)),
    (ws.sort, (INTS,), {"descending": True, "indices": True}, np.argsort(-INTS, stable=True)),
    (ws.top_k, (X,), {"k": 3}, -np.sort(-X)[:, :3]),
    (ws.top_k, (X,), {"k": 3, "indices": True}, np.argsort(-X)[:, :3]),
    (ws.unique, (INTS,), {}, np.unique(INTS)),
    (ws.resize, (BYTES,), {"shape": (12, 16), "filter": "nearest"}, BYTES.repeat(2, 0).repeat(2, 1)),
    (ws.rotate, (BYTES,), {"degrees": 90, "expand": True}, np.rot90(BYTES)),
    (ws.heat, (X,), {"steps": 2}, heated(heated(X))),
    (ws.volume, (CUBE,), {"slice": 0}, CUBE[1]),
    (ws.cast, (*TRIANGLE, RAYS), {}, np.array([2.5, np.inf], np.float32)),
]


def assert_same(found: Any, expected: Any) -> None:
    tolerance = 2e-3 if expected.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)


@pytest.mark.parametrize(("function", "arrays", "options", "expected"), CASES, ids=[it[0].__name__ for it in CASES])
def test_a_result_is_numpys_and_of_its_inputs_kind(
    kind: Any, function: Callable[..., Any], arrays: tuple[Any, ...], options: dict[str, Any], expected: Any
) -> None:
    inputs = [kind.make(array) for array in arrays]
    result = function(*inputs, **options)
    assert type(result) is type(inputs[0]) and result.device == inputs[0].device
    assert_same(kind.back(result), expected)
    if "out" in inspect.signature(function).parameters and kind.name != "jax":
        out = kind.make(np.zeros_like(expected))
        assert function(*inputs, **options, out=out) is out
        assert_same(kind.back(out), expected)


def test_every_function_has_a_case_and_a_docstring() -> None:
    assert {case[0].__name__ for case in CASES} | {"torch_op"} == set(ws.__all__)
    assert all(getattr(ws, name).__doc__ for name in ws.__all__)


def test_views_are_read_and_written_where_they_lie(kind: Any) -> None:
    x, y = kind.make(X), kind.make(Y)
    assert_same(kind.back(ws.add(x[1:4, ::2].T, y[2:, 1:2].T)), X[1:4, ::2].T + Y[2:, 1:2].T)
    if kind.name != "torch":
        assert_same(kind.back(ws.mul(x[::-1, ::-3], y[:, ::3])), X[::-1, ::-3] * Y[:, ::3])
    if kind.name != "jax":
        ws.matmul(x, y.T, out=(room := kind.make(np.zeros((5, 11), np.float32)))[:, 1::2].T)
        assert_same(kind.back(room)[:, 1::2].T, X @ Y.T)
        assert not kind.back(room)[:, ::2].any()


@pytest.mark.parametrize("kind", ["numpy", "torch", "torch-gpu", "cupy-gpu"], indirect=True)
def test_an_output_may_overlap_an_input(kind: Any) -> None:
    values = np.arange(100_001, dtype=np.float32)
    x = kind.make(values)
    ws.add(x[:-1], x[1:], out=x[1:])
    assert_same(kind.back(x)[1:], values[:-1] + values[1:])


def test_bfloat16_stays_so(kind: Any) -> None:
    bfloat16 = pytest.importorskip("torch" if kind.name == "torch" else "ml_dtypes").bfloat16
    x = kind.make(INTS).to(bfloat16) if kind.name == "torch" else kind.make(INTS.astype(bfloat16))
    doubled = ws.add(x.T, x.T)
    assert doubled.dtype == x.dtype
    assert_same(kind.back(doubled.float() if kind.name == "torch" else doubled).astype(np.int32), 2 * INTS.T)


def test_numpys_odd_arrays_give_the_same_numbers() -> None:
    unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    for odd in (X.astype(">f4"), np.asfortranarray(X), unaligned, np.broadcast_to(X, (1, 5, 37))):
        assert_same(ws.add(odd, X).reshape(X.shape), X + X)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16])
def test_values_on_a_histograms_edges_fall_as_numpys_do(dtype: type) -> None:
    for step, bins in [(0.01, 10), (0.07, 7), (1.3, 20), (3, 25)]:
        values: Any = (np.arange(101) * step).astype(dtype)
        for ends in (None, (0.1, 0.9)):
            assert_same(ws.histogram(values, bins, ends), np.histogram(values, bins, ends)[0])
