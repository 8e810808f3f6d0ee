"""One core's rate at large f32 matrix multiplies: `LIBRARY OUT`. A step of it is one multiply.

NumPy has OpenBLAS and PyTorch has MKL. Which is faster depends on the processor, by up to a half.
"""

import importlib
import sys
from pathlib import Path

import numpy as np

from tests.bench.turns import train

SIZE = 2048
OPERATIONS = 2 * SIZE**3


def best_kernels():
    """OpenBLAS picks its kernels by the processor's model, and takes narrower ones for some that have AVX-512."""
    return {"OPENBLAS_CORETYPE": "SkylakeX"} if "avx512vl" in Path("/proc/cpuinfo").read_text() else {}


def main(name, out):
    library = importlib.import_module(name)
    left, right, product = map(library.asarray, np.random.default_rng(0).random((3, SIZE, SIZE), np.float32))
    train(lambda _: library.matmul(left, right, out=product)[0, 0], out)


if __name__ == "__main__":
    main(*sys.argv[1:])
