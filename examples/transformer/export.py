"""A character-level transformer: two causal blocks over the bytes of a text.

Write its programs again with `python -m examples.transformer.export`.
"""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct

from examples.training import Model, Weights, export

LENGTH, WIDTH, HEADS, BLOCKS = 64, 128, 4, 2


@jax.jit
def normalise(x: Array, gain: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * (1 + gain)


@jax.jit(static_argnums=2)
def block(x: Array, weights: Weights, heads: int) -> Array:
    gain1, qkv, out, gain2, up, down = weights
    q, k, v = (part.reshape(*x.shape[:2], heads, -1) for part in jnp.split(normalise(x, gain1) @ qkv, 3, axis=-1))
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5
    attention = jax.nn.softmax(jnp.where(jnp.tri(x.shape[1], dtype=bool), scores, -1e30))
    x = x + jnp.einsum("bhqk,bkhd->bqhd", attention, v).reshape(x.shape) @ out
    return x + jax.nn.gelu(normalise(x, gain2) @ up) @ down


def logits(weights: Weights, text: Array, heads: int = HEADS) -> Array:
    tokens, positions, *blocks, gain, head = weights
    x = tokens[text] + positions
    for start in range(0, len(blocks), 6):
        x = block(x, blocks[start : start + 6], heads)
    return jnp.matmul(normalise(x, gain), head)


def transformer(length: int, width: int, heads: int, blocks: int, batch: int) -> Model:
    one = [(width,), (width, 3 * width), (width, width), (width,), (width, 4 * width), (4 * width, width)]
    shapes = [(256, width), (length, width), *one * blocks, (width,), (width, 256)]
    row = ShapeDtypeStruct((length + 1,), jnp.uint8)
    return Model(shapes, partial(logits, heads=heads), row, batch, weight_decay=0.01, predicts_next=True)


MODEL = transformer(LENGTH, WIDTH, HEADS, BLOCKS, batch=8)

if __name__ == "__main__":
    export(MODEL, Path(__file__).parent)
