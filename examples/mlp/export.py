"""A perceptron with two hidden layers for Fashion-MNIST.

Write its programs again with `python -m examples.mlp.export`.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct

from examples.training import Model, Weights, export


def logits(weights: Weights, images: Array) -> Array:
    x = images.reshape(len(images), -1).astype(jnp.float32) * (1 / 255)
    for w, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = jax.nn.gelu(x @ w + b)
    return x @ weights[-2] + weights[-1]


SHAPES = [(784, 256), (256,), (256, 128), (128,), (128, 10), (10,)]
MODEL = Model(SHAPES, logits, ShapeDtypeStruct((28, 28), jnp.uint8), batch=64)

if __name__ == "__main__":
    export(MODEL, Path(__file__).parent)
