"""The model and the data of the training benchmark. As a program, one process of JAX's side of it."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P
from jaxlib import _jax
from safetensors.numpy import load_file

from examples.mlp.export import logits
from examples.training import Model, train_step

REPLICAS, BATCH, STEPS, RATE = 2, 128, 200, 1e-4
SHAPES = [(784, 1024), (1024,), (1024, 1024), (1024,), (1024, 10), (10,)]
NAMES = ["w1", "b1", "w2", "b2", "w3", "b3"]
MODEL = Model(SHAPES, logits, jax.ShapeDtypeStruct((28, 28), np.uint8), BATCH, weight_decay=0.01)


def train_with_jax(folder, address, rank):
    """JAX has every advantage that it can be given: donation, batches placed beforehand, and one wait at the end."""
    jax.config.update("jax_cpu_collectives_implementation", "gloo")
    # JAX has no setting for gloo's address, which would be that of the host's name.
    _jax.make_gloo_tcp_collectives = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    jax.distributed.initialize(address, REPLICAS, rank, coordinator_bind_address=address)
    mesh = jax.sharding.Mesh(jax.devices(), "replicas")

    def place(array, spec):
        return jax.make_array_from_callback(array.shape, NamedSharding(mesh, spec), lambda index: array[index])

    @partial(jax.jit, donate_argnums=0)
    @partial(
        jax.shard_map, mesh=mesh, in_specs=(P(), P(), P("replicas")), out_specs=(P(), P("replicas")), check_vma=False
    )
    def step(state, number, batch):
        state, loss = train_step(MODEL, partial(jax.lax.pmean, axis_name="replicas"), state, number, RATE, batch)
        return state, loss[None]

    first = load_file(folder / "init.safetensors")
    state = [[place(first[name] * scale, P()) for name in NAMES] for scale in np.float32([1, 0, 0])]
    data = [np.split(np.load(folder / f"{name}.npy"), STEPS) for name in ("images", "labels")]
    batches = [[place(part, P("replicas")) for part in parts] for parts in zip(*data, strict=True)]
    numbers = [place(np.array(number, np.int32), P()) for number in range(STEPS)]
    state, loss = jax.block_until_ready(step(state, numbers[0], batches[0]))
    start = time.perf_counter()
    for number, batch in zip(numbers[1:], batches[1:], strict=True):
        state, loss = step(state, number, batch)
    jax.block_until_ready(state)
    seconds = (time.perf_counter() - start) / (STEPS - 1)
    print(json.dumps({"seconds": seconds, "loss": float(loss.addressable_data(0)[0])}))


if __name__ == "__main__":
    train_with_jax(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
