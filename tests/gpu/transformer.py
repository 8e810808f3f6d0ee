"""Trains a causal transformer in bf16, with f32 weights and AdamW, fully sharded over whatever devices JAX has.

It prints a line of JSON for each step, and then a digest of the state. The same program runs on Shoal and on its peers.
"""

import argparse
import itertools
import json
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P


class Size(NamedTuple):
    layers: int
    width: int
    heads: int
    vocabulary: int
    length: int
    batch: int


SIZES = {
    "1B": Size(18, 2048, 16, 32768, 1024, 16),
    "100M": Size(10, 768, 12, 8192, 512, 16),
    "tiny": Size(2, 64, 2, 128, 32, 8),
}
OPTIMIZER = optax.adamw(1e-4)
UNTIMED_STEPS = 3


def first_state(size):
    n, w, v = size.layers, size.width, size.vocabulary
    shapes = {"qkv": (n, w, 3 * w), "out": (n, w, w), "up": (n, w, 4 * w), "down": (n, 4 * w, w)}
    shapes |= {"tokens": (v, w), "positions": (size.length, w), "head": (w, v)}
    keys = jax.random.split(jax.random.key(0), len(shapes))
    weights = {name: 0.02 * jax.random.normal(key, shapes[name]) for name, key in zip(shapes, keys, strict=True)}
    return weights, OPTIMIZER.init(weights)


def normalise(x):
    wide = x.astype(jnp.float32)
    return (wide * jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-5)).astype(x.dtype)


def loss_of(weights, text, heads):
    @jax.checkpoint
    def block(x, w):
        q, k, v = (part.reshape(*x.shape[:2], heads, -1) for part in jnp.split(normalise(x) @ w["qkv"], 3, -1))
        x += jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ w["out"]
        return x + jax.nn.gelu(normalise(x) @ w["up"]) @ w["down"], None

    narrow = jax.tree.map(lambda w: w.astype(jnp.bfloat16), weights)
    x = narrow["tokens"][text[:, :-1]] + narrow["positions"]
    x, _ = jax.lax.scan(block, x, {name: narrow[name] for name in ("qkv", "out", "up", "down")})
    scores = (normalise(x) @ narrow["head"]).astype(jnp.float32)
    return optax.softmax_cross_entropy_with_integer_labels(scores, text[:, 1:]).mean()


def step(state, text, heads):
    weights, moments = state
    loss, gradients = jax.value_and_grad(loss_of)(weights, text, heads)
    updates, moments = OPTIMIZER.update(gradients, moments, weights)
    return (optax.apply_updates(weights, updates), moments), loss


@jax.jit
def digest(state):
    return sum(jax.lax.bitcast_convert_type(leaf, jnp.uint32).sum() for leaf in jax.tree.leaves(state))


def batches(size):
    """Tokens that count up, with noise, so that the loss falls."""
    random = np.random.default_rng(0)
    while True:
        moves = random.integers(1, 4, (size.batch, size.length + 1))
        moves[:, 0] = random.integers(0, size.vocabulary, size.batch)
        yield (moves.cumsum(1) % size.vocabulary).astype(np.int32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("--steps", type=int, default=10**9)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="counted from the first timed step")
    asked = parser.parse_args()
    size, mesh = SIZES[asked.size], Mesh(np.array(jax.devices()), ("data",))

    def sharding(leaf):
        return NamedSharding(mesh, P(*[None] * (leaf.ndim - 2), "data") if leaf.ndim else P())

    shardings = jax.tree.map(sharding, jax.eval_shape(lambda: first_state(size)))
    state = jax.jit(lambda: first_state(size), out_shardings=shardings)()
    train = jax.jit(
        lambda state, text: step(state, text, size.heads),
        in_shardings=(shardings, NamedSharding(mesh, P("data"))),
        out_shardings=(shardings, NamedSharding(mesh, P())),
        donate_argnums=0,
    )

    def report(loss):
        print(json.dumps({"loss": float(loss), "time": time.monotonic()}), flush=True)

    # As in most training loops, a loss is read while the next step runs.
    deadline, loss = float("inf"), None
    for number, text in enumerate(itertools.islice(batches(size), asked.steps)):
        previous, (state, loss) = loss, train(state, text)
        if previous is not None:
            report(previous)
        deadline = time.monotonic() + asked.seconds if number == UNTIMED_STEPS else deadline
        if time.monotonic() > deadline:
            break
    report(loss)
    parameters = sum(leaf.size for leaf in jax.tree.leaves(state[0]))
    print(json.dumps({"digest": int(digest(state)), "parameters": parameters}), flush=True)


if __name__ == "__main__":
    main()
