"""Trains a Flax model with Optax, its weights and optimizer state cut across all devices, and resumes it with Orbax.

shoal exec --local 2 --devices 4 -- python examples/jax/fully_sharded.py
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp
from flax import linen as nn
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

FEATURES, HIDDEN, CLASSES, BATCH, STEPS = 32, 128, 8, 256, 60

mesh = Mesh(np.array(jax.devices()), ("data",))
model = nn.Sequential([nn.Dense(HIDDEN), nn.gelu, nn.LayerNorm(), nn.Dense(CLASSES)])
optimizer = optax.adamw(1e-2)


def by_rows(array: Any) -> NamedSharding:
    return NamedSharding(mesh, P("data") if array.ndim and array.shape[0] % mesh.size == 0 else P())


def initial_state() -> dict[str, Any]:
    weights = model.init(jax.random.key(0), np.zeros((1, FEATURES), np.float32))
    return {"weights": weights, "optimizer": optimizer.init(weights)}


shardings = jax.tree.map(by_rows, jax.eval_shape(initial_state))


@partial(jax.jit, donate_argnums=0, out_shardings=(shardings, None))
def train_step(state: dict[str, Any], x: jax.Array, labels: jax.Array) -> tuple[dict[str, Any], jax.Array]:
    def loss_of(weights: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(model.apply(weights, x), labels).mean()

    loss, gradients = jax.value_and_grad(loss_of)(state["weights"])
    updates, moments = optimizer.update(gradients, state["optimizer"], state["weights"])
    return {"weights": optax.apply_updates(state["weights"], updates), "optimizer": moments}, loss


def train(state: dict[str, Any], steps: range) -> tuple[dict[str, Any], float]:
    """The task is to find the largest of the first features."""
    for step in steps:
        x = np.random.default_rng(step).standard_normal((BATCH, FEATURES), np.float32)
        state, loss = train_step(state, *jax.device_put((x, x[:, :CLASSES].argmax(1)), by_rows(x)))
    print(f"step {steps[-1]}: loss {loss:.6f}")
    return state, float(loss)


def main() -> None:
    state, _ = train(jax.jit(initial_state, out_shardings=shardings)(), range(1))
    state, _ = train(state, range(1, STEPS // 2))
    with tempfile.TemporaryDirectory() as folder, ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(Path(folder, "half"), state)
        checkpointer.wait_until_finished()
        restored = checkpointer.restore(Path(folder, "half"), state)
    _, loss = train(state, range(STEPS // 2, STEPS))
    _, resumed_loss = train(restored, range(STEPS // 2, STEPS))
    print(f"on {mesh.size} {jax.default_backend()} devices; the resumed run is the same: {loss == resumed_loss}")


if __name__ == "__main__":
    main()
