"""Planning a large transformer's training step, cut in two dimensions. The count of cores should hardly matter."""

import time
from functools import partial

import jax
import numpy as np
import sharded_transformer as transformer
from cluster import shoal
from jobs import write_job

from tests.bench.measure import Row, Sample

BLOCKS, BATCH = 24, 512
SIZES = {"v": 32768, "l": 1024, "w": 8192, "n": 8192, "h": 64, "k": 128, "f": 32768}


def write_inputs(folder, side):
    letters = transformer.weights_of(BLOCKS)
    weights = {name: jax.ShapeDtypeStruct([SIZES[s] for s in of], np.float32) for name, of in letters.items()}
    mesh = jax.sharding.AbstractMesh((side, side), ("data", "model"))
    step = transformer.sharded_step(mesh, transformer.LAYOUTS["two_dimensional"][1], letters)
    traced = step.trace(weights, weights, jax.ShapeDtypeStruct((BATCH, SIZES["l"] + 1), np.int32))
    names = sorted(weights)
    return write_job(
        folder / str(side),
        {"step.mlir": traced.lower(lowering_platforms=("cpu",)).as_text()},
        replicas=1,
        steps=1,
        args=[
            *({"name": names, "prefix": prefix, "kind": "variable", "value": 0} for prefix in ("w.", "m.")),
            {"name": "text", "kind": "broadcast", "value": 0},
        ],
        results=[*({"updates": names, "prefix": prefix} for prefix in ("w.", "m.")), {"name": "loss"}],
    )


def plan(job):
    start = time.perf_counter()
    shoal("plan", job)
    return Sample(time.perf_counter() - start)


def rows(folder):
    contenders = {f"{side * side:,} cores": partial(plan, write_inputs(folder, side)) for side in (64, 4)}
    yield Row(f"Plan a transformer of {BLOCKS} blocks", "plan", contenders)
