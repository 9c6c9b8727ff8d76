"""A Rust kernel and a reduction, over a Dask array that is larger than a worker's memory.

python cluster.py                     two worker processes on this machine
python cluster.py tcp://HOST:8786     the workers of that scheduler
"""

import sys
from contextlib import nullcontext
from typing import Any

import dask.array
import distributed
import softplus
import warpsmith

MIB = 1 << 20


def local_cluster() -> Any:
    return distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=500 * MIB, dashboard_address=None)


def data() -> Any:
    return dask.array.random.default_rng(0).standard_normal(512 * MIB // 8, chunks=8 * MIB // 8)


def total(x: Any) -> Any:
    """The functions travel by name, and each worker opens its own device."""
    y = x.map_blocks(softplus.forward, meta=x)
    return dask.array.reduction(y, warpsmith.sum, warpsmith.sum, dtype=y.dtype)


if __name__ == "__main__":
    with nullcontext(sys.argv[1]) if sys.argv[1:] else local_cluster() as cluster, distributed.Client(cluster):
        print(total(data()).compute())
