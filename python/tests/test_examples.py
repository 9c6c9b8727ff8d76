"""The examples in examples/python, and functions as PyTorch's ops."""

import os
import runpy
import signal
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import warpsmith as ws

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def test_the_cluster_gives_the_same_answer_when_a_worker_is_killed() -> None:
    distributed = pytest.importorskip("distributed")
    example = runpy.run_path(str(EXAMPLES / "cluster.py"))
    with example["local_cluster"]() as cluster, distributed.Client(cluster) as client:
        x, workers = example["data"](), client.run(os.getpid)
        assert len(workers) == 2
        assert all(x.nbytes > it["memory_limit"] for it in client.scheduler_info()["workers"].values())
        first = example["total"](x).compute()
        assert first == pytest.approx(np.logaddexp(0, x).sum().compute(), 1e-12)

        again, victim = client.compute(example["total"](x)), min(workers)
        while len(client.has_what()[victim]) < 3:
            time.sleep(0.01)
        assert not again.done()
        os.kill(workers[victim], signal.SIGKILL)
        assert again.result() == first and workers[victim] not in client.run(os.getpid).values()


@pytest.mark.parametrize("kind", ["torch", "torch-gpu"], indirect=True)
def test_a_backward_kernel_passes_gradcheck_and_compiles(kind: Any) -> None:
    runpy.run_path(str(EXAMPLES / "autograd.py"))["check"]("cuda" if kind.on_gpu else "cpu")


@pytest.mark.parametrize("kind", ["torch", "torch-gpu"], indirect=True)
def test_registered_ops_compile_with_no_graph_break(kind: Any) -> None:
    torch = pytest.importorskip("torch")
    norm, row_sums = ws.torch_op(ws.rms_norm), ws.torch_op(ws.sum, lambda a, *_: a.new_empty(a.shape[:-1]))
    x, weight = kind.make(np.arange(12, dtype=np.float32).reshape(3, 4)), kind.make(np.ones(4, np.float32))
    compiled = torch.compile(lambda x: row_sums(norm(x + 1, weight), -1) * 2, fullgraph=True, dynamic=True)
    torch.testing.assert_close(compiled(x), torch.nn.functional.rms_norm(x + 1, [4], weight, 1e-5).sum(-1) * 2)
    torch.library.opcheck(norm, (x, weight))
    with pytest.raises(ValueError, match="give torch_op a `result`"):
        ws.torch_op(ws.transpose)(x)
    assert all(ws.torch_op(getattr(ws, name)) for name in ws.__all__ if name != "torch_op")


def test_a_call_is_ordered_with_torch_distributed(torch: Any, tmp_path: Path) -> None:
    torch.distributed.init_process_group("nccl", f"file://{tmp_path}/meeting", rank=0, world_size=1)
    total = ws.sum(torch.ones(1 << 24, device="cuda"))
    torch.distributed.all_reduce(total)
    assert ws.add(total, total).item() == 1 << 25
    torch.distributed.destroy_process_group()
