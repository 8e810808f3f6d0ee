"""From the start of the processes to the end of the first step, and what a worker holds while it has no job."""

import subprocess
import time
from contextlib import redirect_stdout
from functools import partial

from cluster import Cluster, command_line, environment
from jobs import read_lines

from tests.bench.contenders import LOCAL, PATIENCE, memory_of, with_jax, with_new_libsodium
from tests.bench.measure import Row, Sample, Size
from tests.bench.workloads import WORKERS, folder_of

JAX = "JAX, gloo"


def start_shoal(name, out):
    """With its coordinator, workers and keys."""
    line = command_line(["run", folder_of(name) / "job.yaml", *LOCAL, "--set", "steps=1", "--out", out])
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "env": environment(with_new_libsodium())}
    start = time.perf_counter()
    with subprocess.Popen(["timeout", str(PATIENCE), *line], text=True, **options) as run:
        said = {text: time.perf_counter() - start for text in run.stderr}
    if run.returncode:
        raise RuntimeError(f"shoal run failed\n{''.join(said)}")
    (seconds,) = (seconds for text, seconds in said.items() if text.startswith("step 1/"))
    return Sample(seconds, sum(read_lines(out)[0]["loss"]) / WORKERS)


def start_jax(name):
    folder_of(name)
    with with_jax(name) as processes:
        start = time.perf_counter()
        processes.start()
        processes.take(1)
        return Sample(time.perf_counter() - start, processes.losses[0])


def idle_worker(folder, job=None):
    with redirect_stdout(None), Cluster(folder, WORKERS) as cluster:
        if job:
            cluster.run(folder_of(job) / "job.yaml", folder / "out", "--min-workers", WORKERS, "--set", "steps=2")
            time.sleep(2)
        return memory_of(cluster.processes["w0"].pid, "VmRSS")


def rows(folder):
    for name in "mlp", "transformer-3m":
        contenders = {"shoal run": partial(start_shoal, name, folder / name), JAX: partial(start_jax, name)}
        yield Row(f"{name}: process start to first step", "start", contenders, share=1 / 2, targets={JAX: 5})
    yield Size("An idle worker, new", partial(idle_worker, folder / "new"), most=20e6)
    yield Size("An idle worker, after a job", partial(idle_worker, folder / "used", "transformer-3m"), most=20e6)
