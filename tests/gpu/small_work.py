"""Times work that a device finishes at once, so that what shows is the runtime around it. Prints JSON, in seconds."""

import json
import statistics
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np


def median_seconds(work, repeats):
    def once():
        start = time.perf_counter()
        jax.block_until_ready(work())
        return time.perf_counter() - start

    once()
    return statistics.median(once() for _ in range(repeats))


def main(turns, mebibytes):
    add, one = jax.jit(lambda x: x + 1), jnp.zeros(8)

    def chain():
        x = one
        for _ in range(1000):
            x = add(x)
        return x

    loop = jax.jit(lambda n: jax.lax.fori_loop(0, n, lambda i, x: x * 0.5 + i, 0.0))
    host = np.random.default_rng(0).random(mebibytes << 18, np.float32)
    placed = jax.device_put(host)
    times = {
        "a launch, awaited": median_seconds(lambda: add(one), 200),
        "1,000 launches in a chain": median_seconds(chain, 3),
        f"a scalar loop of {turns:,} turns": median_seconds(lambda: loop(turns), 1),
        f"putting {mebibytes} MiB": median_seconds(lambda: add(jax.device_put(host)), 3),
        f"reading {mebibytes} MiB": median_seconds(lambda: np.asarray(add(placed)), 3),
    }
    print(json.dumps(times))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
