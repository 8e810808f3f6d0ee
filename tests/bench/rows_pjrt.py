"""One worker on XLA's CPU plugin, beside that same plugin called by JAX in one process. As a program, JAX's side."""

import dataclasses
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import jax
import numpy as np
from cluster import shoal
from jobs import read_lines
from plugins import xla_library
from safetensors.numpy import load_file

from examples.training import train_step
from tests.bench import mlp
from tests.bench.measure import Row, Sample
from tests.bench.rows_train import PATIENCE, write_inputs

STEPS = 100
MODEL = dataclasses.replace(mlp.MODEL, batch=384)  # about 50 ms a step on one core


def with_shoal(job):
    out = job.parent / "out"
    cluster = ["--local", 1, "--threads", 1, "--device", xla_library()]
    done = shoal("run", job, *cluster, "--out", out, timeout=PATIENCE)
    return Sample(1 / json.loads(done.stdout)["steps_per_second"], read_lines(out)[-1]["loss"][0])


def directly(folder):
    variables = {"PJRT_NAMES_AND_LIBRARY_PATHS": f"xla:{xla_library()}", "JAX_PLATFORMS": "xla", "PJRT_NPROC": "1"}
    command = [sys.executable, "-m", __spec__.name, folder]
    output = subprocess.check_output(command, env=os.environ | variables, text=True, timeout=PATIENCE)
    return Sample(**json.loads(output.splitlines()[-1]))


def train_directly(folder):
    """With donation, batches placed beforehand, and one wait at the end."""
    step = jax.jit(lambda state, n, batch: train_step(MODEL, list, state, n, mlp.RATE, batch), donate_argnums=0)
    first = load_file(folder / "init.safetensors")
    state = jax.device_put([[first[name] * scale for name in mlp.NAMES] for scale in np.float32([1, 0, 0])])
    data = [np.split(np.load(folder / f"{name}.npy"), STEPS) for name in ("images", "labels")]
    inputs = jax.device_put([(np.int32(number), batch) for number, *batch in zip(range(STEPS), *data, strict=True)])
    for number, arguments in enumerate(inputs):
        old = state[0][0]
        state, loss = step(state, *arguments)
        if number == 0:
            jax.block_until_ready(state)
            start = time.perf_counter()
    jax.block_until_ready(state)
    seconds = (time.perf_counter() - start) / (STEPS - 1)
    if not old.is_deleted():
        raise RuntimeError("JAX did not donate")
    print(json.dumps({"seconds": seconds, "answer": float(loss)}))


def rows(folder):
    job = write_inputs(folder, MODEL, 1, STEPS)
    contenders = {"Shoal": partial(with_shoal, job), "the plugin, called by JAX": partial(directly, folder)}
    yield Row(f"MLP on XLA's CPU plugin, 1 worker with 1 thread, {MODEL.batch} rows", "step", contenders, 1e-2)


if __name__ == "__main__":
    train_directly(Path(sys.argv[1]))
