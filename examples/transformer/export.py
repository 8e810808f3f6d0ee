"""A character-level transformer: two causal blocks over the bytes of a text.

Write its programs again with `python -m examples.transformer.export`.
"""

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


@jax.jit
def block(x: Array, weights: Weights) -> Array:
    gain1, qkv, out, gain2, up, down = weights
    q, k, v = (part.reshape(*x.shape[:2], HEADS, -1) for part in jnp.split(normalise(x, gain1) @ qkv, 3, axis=-1))
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * (WIDTH // HEADS) ** -0.5
    attention = jax.nn.softmax(jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -1e30))
    x = x + jnp.einsum("bhqk,bkhd->bqhd", attention, v).reshape(x.shape) @ out
    return x + jax.nn.gelu(normalise(x, gain2) @ up) @ down


def logits(weights: Weights, text: Array) -> Array:
    tokens, positions, *blocks, gain, head = weights
    x = tokens[text] + positions
    for start in range(0, len(blocks), 6):
        x = block(x, blocks[start : start + 6])
    return jnp.matmul(normalise(x, gain), head)


BLOCK = [(WIDTH,), (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH,), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
SHAPES = [(256, WIDTH), (LENGTH, WIDTH), *BLOCK * BLOCKS, (WIDTH,), (WIDTH, 256)]
MODEL = Model(
    SHAPES, logits, ShapeDtypeStruct((LENGTH + 1,), jnp.uint8), batch=8, weight_decay=0.01, predicts_next=True
)

if __name__ == "__main__":
    export(MODEL, Path(__file__).parent)
