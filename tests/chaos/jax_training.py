"""Sharded training in plain JAX, with donation and random numbers. It keeps checkpoints of its own."""

import os
import signal
import sys
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

CHECKPOINT_EVERY = 50

out = Path(os.environ["SHOAL_OUT"])
rows = NamedSharding(Mesh(np.array(jax.devices()), ("data",)), PartitionSpec("data"))


@partial(jax.jit, donate_argnums=0, out_shardings=(rows, None))
def step(w, number):
    x = jax.lax.with_sharding_constraint(jax.random.normal(jax.random.key(number), (16, 64)), rows)
    loss, gradient = jax.value_and_grad(lambda w: jnp.mean((jnp.tanh(x @ w) - jnp.sin(x)) ** 2))(w)
    return w - gradient, loss


def main(steps, dies_at=None):
    w, losses = np.eye(64, dtype=np.float32), []
    if (out / "state.npz").exists():
        with np.load(out / "state.npz") as saved:
            w, losses = saved["w"], list(saved["losses"])
    print(f"from step {len(losses)}", file=sys.stderr)
    w = jax.device_put(w, rows)
    for number in range(len(losses), steps):
        if number == dies_at:
            signal.raise_signal(signal.SIGKILL)
        w, loss = step(w, number)
        losses.append(np.float32(loss))
        if len(losses) % CHECKPOINT_EVERY == 0:
            np.savez(out / "next.npz", w=w, losses=losses)
            (out / "next.npz").rename(out / "state.npz")
    (out / "state.npz").unlink()  # it has the time that it was written
    np.save(out / "w.npy", w)
    print(*losses, sep="\n")


main(*map(int, sys.argv[1:]))
