"""Under `shoal exec`: a data-parallel step with many small weights. Prints the processor time of each phase."""

import json
import sys
import time

import jax
import numpy as np
import psutil
from fleet import cpu_seconds
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

STEPS = 10
COSTS = {}


def spent():
    """The local cluster's processes are this one's siblings."""
    servers = [process for process in psutil.Process().parent().children(recursive=True) if process != psutil.Process()]
    return {"JAX": time.process_time(), "cluster": sum(cpu_seconds(process.pid) for process in servers)}


def timed(phase, work, times=1):
    before = spent()
    result = jax.block_until_ready(work())
    COSTS[phase] = {role: (seconds - before[role]) / times for role, seconds in spent().items()}
    return result


def step(weights, x):
    return [w + jax.lax.sin((x * w).sum(0)) for w in weights]


def train(compiled, weights, x):
    for _ in range(STEPS):
        weights = compiled(weights, x)
    return weights


def main():
    mesh = jax.sharding.Mesh(jax.devices(), ["data"])
    x = jax.device_put(np.ones((2, 16), np.float32), NamedSharding(mesh, P("data")))
    values = [np.full(16, index, np.float32) for index in range(int(sys.argv[1]))]
    weights = timed("first values", lambda: jax.device_put(values, NamedSharding(mesh, P())))
    compiled = timed("compiling", jax.jit(step, donate_argnums=0).lower(weights, x).compile)
    warm = jax.block_until_ready(compiled(weights, x))
    trained = timed("a step", lambda: train(compiled, warm, x), STEPS)
    last = timed("reading", lambda: jax.device_get(trained))
    np.testing.assert_allclose(last[1], 1.5707964, atol=0.3)  # w + sin(2 w) circles around a quarter turn
    print(json.dumps(COSTS))


if __name__ == "__main__":
    main()
