"""The perceptron of the training benchmarks."""

import jax
import numpy as np

from examples.mlp.export import logits
from examples.training import Model

RATE = 1e-4
SHAPES = [(784, 1024), (1024,), (1024, 1024), (1024,), (1024, 10), (10,)]
NAMES = [f"w{index}" for index in range(len(SHAPES))]
MODEL = Model(SHAPES, logits, jax.ShapeDtypeStruct((28, 28), np.uint8), batch=128, weight_decay=0.01)
