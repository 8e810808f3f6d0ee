"""The training step in JAX: `FOLDER OUT` on whatever devices there are, or `FOLDER ADDRESS RANK OUT` as one of several.

It has donation, batches placed beforehand, and a step always queued.
"""

import sys
from functools import partial

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxlib import _jax

from examples.training import train_step
from tests.bench.turns import read_workload, train
from tests.bench.workloads import WORKLOADS


def join_with_gloo(address, workers, rank):
    jax.config.update("jax_cpu_collectives_implementation", "gloo")
    # JAX has no setting for gloo's address, which would be that of the host's name.
    _jax.make_gloo_tcp_collectives = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    jax.distributed.initialize(address, workers, rank, heartbeat_timeout_seconds=3600, coordinator_bind_address=address)


def make_step(workload):
    mesh = Mesh(np.array(jax.devices()), "data")
    whole, by_rows = NamedSharding(mesh, P()), NamedSharding(mesh, P("data"))
    layout = by_rows if workload.sharded else whole

    def place(array, sharding):
        return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])

    @jax.jit(donate_argnums=0, out_shardings=((layout, whole), whole))
    def update(state, batch):
        arrays, number = state
        arrays, loss = train_step(WORKLOADS[workload.name].model, list, arrays, number, workload.rate, batch)
        return (arrays, number + 1), loss

    def step(number):
        nonlocal state
        state, loss = update(state, batches[number % len(batches)])
        return loss

    arrays = [[place(weight * scale, layout) for weight in workload.weights] for scale in np.float32([1, 0, 0])]
    state = arrays, place(np.zeros((), np.int32), whole)
    batches = [[place(array, by_rows) for array in batch] for batch in workload.batches]
    del workload.weights, workload.batches
    return step


def main(folder, *words):
    workload, (*group, out) = read_workload(folder), words
    if group:
        join_with_gloo(group[0], workload.workers, int(group[1]))
    train(make_step(workload), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
