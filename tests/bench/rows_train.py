"""Data-parallel training on two workers, a core each, beside JAX's own multi-process mode."""

import json
import math
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import jax
import numpy as np
from cluster import shoal
from jobs import fashion_mnist, read_lines, write_job
from safetensors.numpy import save

from examples.training import export, initial_weights
from tests.bench.measure import Row, Sample
from tests.bench.mlp import BATCH, MODEL, NAMES, RATE, REPLICAS, SHAPES, STEPS

PATIENCE = 600


def write_inputs(folder, model=MODEL, replicas=REPLICAS, steps=STEPS):
    export(model, folder)
    weights = initial_weights(model, jax.numpy.zeros(2, np.uint32))
    images, labels = (array[: steps * replicas * model.batch] for array in fashion_mnist("train"))
    files = {
        "init.safetensors": save({name: np.asarray(weight) for name, weight in zip(NAMES, weights, strict=True)}),
        "images.npy": images,
        "labels.npy": labels.astype(np.int32),
    }
    args = [
        {"name": NAMES, "kind": "variable", "from": "init.safetensors"},
        *({"name": NAMES, "prefix": prefix, "kind": "variable", "value": 0} for prefix in ("m.", "v.")),
        {"name": "step", "kind": "step"},
        {"name": "rate", "kind": "broadcast", "value": RATE},
        *({"name": name, "kind": "per_replica", "from": f"{name}.npy"} for name in ("images", "labels")),
    ]
    results = [{"updates": NAMES}, *({"updates": NAMES, "prefix": prefix} for prefix in ("m.", "v.")), {"name": "loss"}]
    return write_job(folder, files, replicas=replicas, steps=steps, args=args, results=results)


def with_shoal(job):
    out = job.parent / "out"
    done = shoal("run", job, "--local", REPLICAS, "--threads", 1, "--pin", "--out", out, timeout=PATIENCE)
    return Sample(1 / json.loads(done.stdout)["steps_per_second"], read_lines(out)[-1]["loss"][0])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def with_jax(folder):
    address, cores = f"127.0.0.1:{free_port()}", sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        processes = []
        for rank in range(REPLICAS):
            line = ["taskset", "--cpu-list", cores[rank % len(cores)], sys.executable, "-m", "tests.bench.mlp"]
            line = [str(word) for word in (*line, folder, address, rank)]
            processes.append(stack.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True)))
            stack.callback(processes[-1].kill)
        outputs = [process.communicate(timeout=PATIENCE)[0] for process in processes]
        if any(process.returncode for process in processes):
            raise RuntimeError("a JAX process failed")
    result = json.loads(outputs[0].splitlines()[-1])
    return Sample(result["seconds"], result["loss"])


def rows(folder):
    job = write_inputs(folder)
    millions = sum(math.prod(shape) for shape in SHAPES) / 1e6
    title = f"MLP, {millions:.2f} M parameters, AdamW, {REPLICAS} workers with a core and {BATCH} rows each"
    contenders = {"Shoal": partial(with_shoal, job), f"JAX {jax.__version__}, gloo": partial(with_jax, folder)}
    yield Row(title, "step", contenders, tolerance=1e-2)
