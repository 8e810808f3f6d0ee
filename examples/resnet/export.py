"""A residual convolutional net for Fashion-MNIST, with group normalisation.

Write its programs again with `python -m examples.resnet.export`.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct

from examples.conv.export import convolve
from examples.training import Model, Weights, export


@jax.jit
def normalise(x: Array, gain: Array) -> Array:
    groups = x.reshape(*x.shape[:3], 4, -1)
    centred = groups - groups.mean((1, 2, 4), keepdims=True)
    scaled = centred * jax.lax.rsqrt((centred * centred).mean((1, 2, 4), keepdims=True) + 1e-5)
    return scaled.reshape(x.shape) * (1 + gain)


def stage(x: Array, weights: Weights) -> Array:
    """Halves the height and the width, then adds a residual block."""
    down, gain1, k1, gain2, k2 = weights
    x = convolve(x, down, stride=2)
    y = convolve(jax.nn.relu(normalise(x, gain1)), k1)
    return x + convolve(jax.nn.relu(normalise(y, gain2)), k2)


def logits(weights: Weights, images: Array) -> Array:
    x = images[..., None].astype(jnp.float32) * (1 / 255)
    x = stage(stage(x, weights[:5]), weights[5:10])
    return jax.nn.relu(x).mean((1, 2)) @ weights[10] + weights[11]


def stage_shapes(before: int, after: int) -> list[tuple[int, ...]]:
    return [(3, 3, before, after), (after,), (3, 3, after, after), (after,), (3, 3, after, after)]


SHAPES = [*stage_shapes(1, 32), *stage_shapes(32, 64), (64, 10), (10,)]
MODEL = Model(SHAPES, logits, ShapeDtypeStruct((28, 28), jnp.uint8), batch=32)

if __name__ == "__main__":
    export(MODEL, Path(__file__).parent)
