"""One core's rate at large f32 matrix multiplies, by NumPy's OpenBLAS. A step of it is one multiply."""

import sys

import numpy as np

from tests.bench.turns import train

SIZE = 2048
OPERATIONS = 2 * SIZE**3

if __name__ == "__main__":
    left, right, product = np.random.default_rng(0).random((3, SIZE, SIZE), np.float32)
    train(lambda _: np.matmul(left, right, out=product)[0, 0], sys.argv[1])
