"""JAX's side of rows_latency.py, a server: on two devices of the plugin, or as one of two processes with gloo.

A request is the sums in a program, the launches, and after how many of those to wait.
"""

import sys
import time
from functools import cache, partial
from pathlib import Path

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from tests.bench.train_jax import join_with_gloo

RANKS = 2


def checksum(rank, value):
    """As in programs/server.h, for one element."""
    return ((rank ^ int(np.int32(value).view(np.uint32))) * 0x9E3779B97F4A7C15 % 2**64) >> 32


def serve(requests):
    mesh = jax.sharding.Mesh(jax.devices(), "ranks")
    operands = np.arange(RANKS, dtype=np.int32) * 2 + 3
    first = jax.make_array_from_callback((RANKS,), NamedSharding(mesh, P("ranks")), lambda index: operands[index])
    everywhere = jax.jit(lambda x: x, out_shardings=NamedSharding(mesh, P()))

    @cache
    def program(sums):
        @jax.jit
        @partial(jax.shard_map, mesh=mesh, in_specs=P("ranks"), out_specs=P("ranks"))
        def chain(x):
            for _ in range(sums):
                x += jax.lax.psum(x, "ranks")
            return x

        return chain

    for request in requests:
        sums, launches, wait_every = map(int, request.split())
        chain, x = program(sums), first
        chain(chain(x)).block_until_ready()  # compiles, and brings the processes level
        start = time.perf_counter()
        for _ in range(launches // wait_every):
            for _ in range(wait_every):
                x = chain(x)
            x.block_until_ready()
        seconds = time.perf_counter() - start
        answer = sum(checksum(*pair) for pair in enumerate(np.asarray(everywhere(x)))) % 2**32
        print(f"{seconds:.9f} {answer}", flush=True)


if __name__ == "__main__":
    *gloo, folder = sys.argv[1:]
    rank = int(gloo[1]) if gloo else 0
    with (Path(folder) / str(rank)).open() as pipe:
        if gloo:
            join_with_gloo(gloo[0], RANKS, rank)
        serve(pipe)
