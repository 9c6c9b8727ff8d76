"""Times torch.compile's form of the examples' kernels, and some of PyTorch's own ops, for warpsmith-versus.

It prints a line once it is ready, and ends silently if there is no PyTorch for the GPU. Each request is a line of JSON:
["input", TYPE, SHAPE] and then the bytes, ["narrow"], ["compile", FUNCTION] or ["record", OP, RUNS]; or ["time"], to
which it answers with seconds; or ["sample", STEP], to which it answers with every STEPth element of the op's result.
"""

import json
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

try:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
except ImportError:
    sys.exit()

TYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "i32": torch.int32, "u8": torch.uint8}
IN = slice(1, -1)
FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "gated-gelu": lambda x, bias, gate: torch.nn.functional.gelu(x + bias, approximate="tanh") * gate,
    "variance": lambda x: x.var((0, 2, 3)),
    "nearest-centre": lambda points, centres: (points[:, None] - centres).square().sum(2).argmin(1),
    "rms-norm": lambda x, weight: torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-5),
    "layer-norm": lambda x, weight, bias: torch.nn.functional.layer_norm(x, weight.shape, weight, bias, 1e-5),
    "softmax": lambda x: x.softmax(1),
    "stencil": lambda x: (
        (x[:-2, IN, IN] + x[2:, IN, IN] + x[IN, :-2, IN] + x[IN, 2:, IN] + x[IN, IN, :-2] + x[IN, IN, 2:])
        - 6 * x[IN, IN, IN]
    ),
}
OPS: dict[str, Callable[..., Any]] = {
    "sort": lambda x: x.sort(),
    "top-100": lambda x: x.squeeze(0).topk(100),
    "top-50": lambda x: x.topk(50),
    "spmv": lambda offsets, columns, values, x: (
        torch.sparse_csr_tensor(offsets, columns, values, 2 * x.shape, check_invariants=False) @ x
    ),
    "normal": lambda: torch.empty(2**28, device="cuda").normal_(),
    "bias-gelu": lambda a, b, bias: torch._addmm_activation(bias, a, b.T, use_gelu=True),
    "swiglu": lambda a, b: torch.nn.functional.silu((halves := (a @ b.T).chunk(2, 1))[0]) * halves[1],
    "e4m3": lambda a, b, one: torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16, use_fast_accum=False),
    "attention": lambda q, k, v: attend(q, k, v, causal=False),
    "causal": lambda q, k, v: attend(q, k, v, causal=True),
    "to-planes": lambda pictures: ((shrink(pictures.permute(0, 3, 1, 2).float()) - 120) / 60).half().contiguous(),
    "sample": lambda volume, places: torch.nn.functional.grid_sample(volume, places, align_corners=False),
}


def shrink(planes: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.interpolate(planes, (224, 224), mode="bilinear", antialias=True)


def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def receive(dtype: str, shape: list[int]) -> torch.Tensor:
    data = bytearray(sys.stdin.buffer.read(math.prod(shape) * TYPES[dtype].itemsize))
    return torch.frombuffer(data, dtype=TYPES[dtype]).view(shape).cuda()


def record(function: Callable[..., object], inputs: list[torch.Tensor], runs: int) -> torch.cuda.CUDAGraph:
    """A graph leaves Python's own cost out of the time."""
    graph = torch.cuda.CUDAGraph()
    function(*inputs)
    with torch.cuda.graph(graph):
        for _ in range(runs):
            function(*inputs)
    return graph


def seconds(graph: torch.cuda.CUDAGraph) -> float:
    """As our side is timed: the median of three runs, behind an untimed one."""
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(4)]
    for mark in marks:
        graph.replay()
        mark.record()
    marks[-1].synchronize()
    return float(sorted(start.elapsed_time(end) for start, end in zip(marks, marks[1:], strict=False))[1]) / 1e3


def serve() -> None:
    warnings.filterwarnings("ignore", "Sparse")
    print("ready", flush=True)
    inputs: list[torch.Tensor] = []
    for line in sys.stdin.buffer:
        match json.loads(line):
            case ["input", dtype, shape]:
                inputs.append(receive(dtype, shape))
            case ["narrow"]:
                inputs.append(inputs.pop().to(torch.float8_e4m3fn))
            case ["compile", name]:
                # A graph does not keep its inputs alive.
                compiled, runs = torch.compile(FUNCTIONS[name], dynamic=False), 1
                graph, kept, inputs = record(compiled, inputs, runs), inputs, []
            case ["record", name, runs]:
                graph, kept, inputs = record(OPS[name], inputs, runs), inputs, []
            case ["sample", step]:
                print(json.dumps(OPS[name](*kept).flatten()[::step].tolist()), flush=True)
            case ["time"]:
                print(seconds(graph) / runs, flush=True)


if torch.cuda.is_available():
    serve()
