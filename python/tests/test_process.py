"""Threads, processes and the simulator."""

import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import softplus
import warpsmith as ws


def run(script: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-Walways", "-c", script], capture_output=True, text=True, check=False)


def test_with_no_gpu_there_is_one_warning(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = run("import numpy, warpsmith\nfor n in 2, 3:\n print(warpsmith.sum(numpy.ones(n)))")
    assert (done.stdout, done.stderr.count("run on its simulator")) == ("2.0\n3.0\n", 1)


def test_functions_are_pickled_by_name() -> None:
    for function in (ws.rms_norm, softplus.forward):
        assert pickle.loads(pickle.dumps(function)) is function


def test_a_panic_is_an_ordinary_exception() -> None:
    with pytest.raises(RuntimeError, match="forward panicked: the sharpness must be positive"):
        softplus.forward(np.zeros(1), -1)
    assert softplus.forward(np.zeros(1)) == pytest.approx(np.log(2))


def test_python_runs_while_a_call_waits() -> None:
    with ThreadPoolExecutor(1) as pool:
        start = last = time.perf_counter()
        call, longest = pool.submit(softplus.forward, np.ones(1 << 22)), 0.0
        while not call.done():
            time.sleep(0)
            longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    assert call.result()[-1] == pytest.approx(np.log1p(np.e))
    assert longest < max((last - start) / 2, 0.05)


def test_threads_share_the_device() -> None:
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: ws.sum(np.arange(n)), range(1000, 1040)))
    assert sums == [n * (n - 1) // 2 for n in range(1000, 1040)]
