"""A small convolutional net for Fashion-MNIST: two convolutions with max pooling, then two dense layers.

Write its programs again with `python -m examples.conv.export`.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct

from examples.training import Model, Weights, export


def convolve(x: Array, kernel: Array, stride: int = 1) -> Array:
    return jax.lax.conv_general_dilated(x, kernel, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))


def logits(weights: Weights, images: Array) -> Array:
    k1, c1, k2, c2, w1, b1, w2, b2 = weights
    x = images[..., None].astype(jnp.float32) * (1 / 255)
    for kernel, bias in (k1, c1), (k2, c2):
        x = jax.nn.relu(convolve(x, kernel) + bias)
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return jax.nn.relu(x.reshape(len(x), -1) @ w1 + b1) @ w2 + b2


SHAPES = [(3, 3, 1, 16), (16,), (3, 3, 16, 32), (32,), (7 * 7 * 32, 128), (128,), (128, 10), (10,)]
MODEL = Model(SHAPES, logits, ShapeDtypeStruct((28, 28), jnp.uint8), batch=32)

if __name__ == "__main__":
    export(MODEL, Path(__file__).parent)
