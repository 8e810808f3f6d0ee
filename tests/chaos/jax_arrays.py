"""jax_arrays.py FOLDER: holds as many sharded arrays as FOLDER/count says, and reads them one at a time.

It writes a line for each pass over them, and ends after the first whole pass that begins once FOLDER/stop exists."""

import sys
import time
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

ELEMENTS = 1 << 17  # half a MiB


def main(folder):
    sharding = NamedSharding(Mesh(np.array(jax.devices()), ("x",)), PartitionSpec("x"))
    total = jax.jit(lambda x: x.sum())
    arrays, sums = [], []
    while True:
        is_last = (folder / "stop").exists()
        while len(arrays) < int((folder / "count").read_text()):
            values = np.random.default_rng(len(arrays)).integers(0, 1000, ELEMENTS, np.int32)
            arrays.append(jax.device_put(values, sharding))
            sums.append(values.sum())
        assert [int(total(array)) for array in arrays] == sums
        print(len(arrays), flush=True)
        if is_last:
            return
        time.sleep(0.1)


main(Path(sys.argv[1]))
