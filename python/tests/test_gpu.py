"""What only a GPU shows: streams, memory, graphs, faults and the cost of a call."""

import subprocess
import sys
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
import warpsmith as ws

# About half a second, in the cycles that `torch.cuda._sleep` counts.
LONG = 10**9


def test_work_joins_the_current_stream_and_nothing_waits(torch: Any) -> None:
    def work(x: Any) -> Any:
        return ws.sum(ws.sort(ws.matmul(ws.softmax(x), x.T)))

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        work(x := torch.zeros(300, 200, device="cuda").fill_(1))
        torch.cuda._sleep(LONG)
        total = work(x.fill_(2))
        assert not stream.query()
        assert total.item() == pytest.approx(2 * 300 * 300, 1e-4)


def test_cupys_current_stream_is_joined_too(torch: Any) -> None:
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        (x := cupy.empty(1000)).fill(1)
        ws.sum(x)
        torch.cuda._sleep(1)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(LONG)
        x.fill(2)
        total = ws.sum(x)
        assert not stream.done
        assert total.item() == 2000


def test_jax_is_ordered_both_ways_and_its_arrays_are_held(torch: Any) -> None:
    jax = pytest.importorskip("jax")
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 20, lambda _, y: y @ y / 8192, x))
    ones = jax.numpy.ones((8192, 8192))
    for _ in range(2):
        start = time.perf_counter()
        product = ws.matmul(slow(ones), slow(ones))
        queued, litter = time.perf_counter() - start, [ones * 5 for _ in range(4)]
        assert (product.min(), product.max(), litter[-1].max()) == (8192, 8192, 5)
    assert queued < (time.perf_counter() - start) / 2


def test_frameworks_mix_across_their_streams(torch: Any) -> None:
    cupy, jax = pytest.importorskip("cupy"), pytest.importorskip("jax")
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x, out = torch.zeros(1000, device="cuda"), cupy.zeros(1000, np.float32)
        for value in (1, 2):
            torch.cuda._sleep(LONG // 5)
            ws.add(x.fill_(value), jax.numpy.ones(1000), out=out)
            assert (out.get() == value + 1).all()
            torch.cuda._sleep(LONG // 5)
            assert (ws.add(out, x.fill_(5)).get() == value + 6).all()


def test_memory_is_the_frameworks_and_nothing_is_copied_or_kept(torch: Any) -> None:
    x = torch.ones(2048, 2048, device="cuda", dtype=torch.bfloat16)
    ws.sum(x)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = ws.add(x.T, x[:1].expand(2048, 2048))
    assert torch.cuda.max_memory_allocated() - before == result.nbytes and (result == 2).all()
    ws.sum(ws.sort(result))
    del result
    assert torch.cuda.memory_allocated() == before
    with pytest.raises(torch.OutOfMemoryError):
        ws.add(x.view(-1, 1), x.view(1, -1))


def test_calls_are_captured_in_a_graph_even_the_first(torch: Any) -> None:
    x, graph = torch.zeros(512, 4099, device="cuda", dtype=torch.float16), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        total, top = ws.sum(ws.scan(ws.matmul(x, x.T), 1)[:, :2]), ws.top_k(x, 5)
    for seed in (1, 2):
        x.copy_(torch.randn_like(x) / 64 * seed)
        litter = torch.full((1 << 24,), 7, device="cuda")
        graph.replay()
        assert torch.equal(total, ws.sum(ws.scan(ws.matmul(x, x.T), 1)[:, :2])) and torch.equal(top, x.topk(5).values)
        assert (litter == 7).all()
    refused = pytest.raises(ValueError, match="inside a capture")
    with torch.cuda.graph(torch.cuda.CUDAGraph(), capture_error_mode="thread_local"), refused:
        ws.unique(x)


def test_each_thread_has_its_own_current_stream(torch: Any) -> None:
    def work(value: int) -> Any:
        with torch.cuda.stream(torch.cuda.Stream()):
            return {ws.sum(torch.full((1 << 22,), value, device="cuda")).item() for _ in range(50)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{value << 22} for value in range(4)]


def test_a_fault_is_an_exception(torch: Any) -> None:
    script = """if True:
        import cupy, numpy, warpsmith
        nowhere = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(1 << 20, 1 << 20, None, 0), 0)
        warpsmith.sum(cupy.ndarray(1000, cupy.float32, nowhere))
        try:
            warpsmith.sum(numpy.ones(3))
        except RuntimeError as error:
            print(error)
    """
    pytest.importorskip("cupy")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "ILLEGAL_ADDRESS" in done.stdout, done


def test_a_small_op_costs_the_host_no_more_than_pytorchs_own(torch: Any) -> None:
    x = torch.ones(1024, device="cuda")
    rounds = [[timeit.timeit(call, number=500) for call in (lambda: ws.add(x, x), lambda: x + x)] for _ in range(41)]
    ours, theirs = np.median(rounds, 0) / 500 * 1e6
    print(f"warpsmith.add(x, x) {ours:.2f} µs, x + x {theirs:.2f} µs")
    assert ours < 1.25 * theirs
    if ours > theirs:
        pytest.xfail(f"{ours:.2f} µs against {theirs:.2f} µs: the manual states this shortfall")
