"""One worker on XLA's CPU plugin, beside that same plugin called by JAX in one process. As a program, JAX's side."""

import dataclasses
import itertools
import json
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import jax
import numpy as np
from cluster import environment, wait_until
from jobs import count_lines
from plugins import xla_library
from safetensors.numpy import load_file

from examples.training import train_step
from tests.bench import mlp
from tests.bench.measure import Row
from tests.bench.slices import Sliced, quiet_cluster
from tests.bench.workloads import write_inputs

BATCHES, CHECKED_STEP = 20, 10
MODEL = dataclasses.replace(mlp.MODEL, batch=512)  # about 50 ms a step on one core


def sliced(stack, pids, out):
    wait_until(lambda: count_lines(out) > CHECKED_STEP, "the first steps")
    line = (out / "results.jsonl").read_text().splitlines()[CHECKED_STEP]
    return stack.enter_context(Sliced(pids, out / "results.jsonl", json.loads(line)["loss"][0]))


def with_shoal(stack, job):
    cluster, out = stack.enter_context(quiet_cluster(job.parent / "cluster", "1h")), job.parent / "out"
    cluster.start_worker("w0", "--device", xla_library())
    stack.callback(cluster.start_run(job, out, "--quiet", "--lease", "1h", "--set", f"steps={10**9}").kill)
    return sliced(stack, [process.pid for process in cluster.processes.values()], out)


def directly(stack, folder):
    variables = {"PJRT_NAMES_AND_LIBRARY_PATHS": f"xla:{xla_library()}", "JAX_PLATFORMS": "xla", "PJRT_NPROC": "1"}
    variables["XLA_FLAGS"] = "--xla_cpu_use_xnnpack=false"  # as Shoal has it; the losses are wrong without
    with open(folder / "results.jsonl", "w") as results:
        command = [sys.executable, "-m", __spec__.name, folder]
        process = stack.enter_context(subprocess.Popen(command, env=environment(variables), stdout=results))
    stack.callback(process.kill)
    return sliced(stack, [process.pid], folder)


def train_directly(folder):
    """With donation, batches placed beforehand, and the next step queued before a loss is read."""
    step = jax.jit(lambda state, n, batch: train_step(MODEL, list, state, n, mlp.RATE, batch), donate_argnums=0)
    first = load_file(folder / "init.safetensors")
    state = jax.device_put([[first[name] * scale for name in mlp.NAMES] for scale in np.float32([1, 0, 0])])
    data = [np.split(np.load(folder / f"{name}.npy"), BATCHES) for name in ("images", "labels")]
    previous = None
    for number, batch in enumerate(itertools.cycle(jax.device_put(list(zip(*data, strict=True))))):
        old = state[0][0]
        state, loss = step(state, np.int32(number), list(batch))
        if not old.is_deleted():
            raise RuntimeError("JAX did not donate")
        if previous is not None:
            print(json.dumps({"loss": [float(previous)]}), flush=True)
        previous = loss


def rows(folder):
    job, peer = write_inputs(folder, MODEL, 1, BATCHES), "the plugin, called by JAX"
    with ExitStack() as stack:
        ours, theirs = cache(lambda: with_shoal(stack, job)), cache(lambda: directly(stack, folder))
        title = f"MLP on XLA's CPU plugin, 1 worker with 1 thread, {MODEL.batch} rows"
        contenders = {"Shoal": lambda: ours()(), peer: lambda: theirs()()}
        yield Row(title, "step", contenders, share=10, targets={peer: 1 / 1.03})


if __name__ == "__main__":
    train_directly(Path(sys.argv[1]))
