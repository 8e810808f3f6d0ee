"""From the start of the processes to the end of the first step, and what a worker holds while it has no job."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from cluster import command_line, environment
from jobs import read_lines

from tests.bench.contenders import PATIENCE, Contender, jax_with_gloo, memory_of, with_new_libsodium
from tests.bench.measure import Row, Sample, Size
from tests.bench.slices import quiet_cluster
from tests.bench.workloads import WORKERS, folder_of

JAX = "JAX, gloo"
LOCAL = ["--local", WORKERS, "--threads", 1, "--pin"]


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
    with tempfile.TemporaryDirectory() as folder, Contender(Path(folder), jax_with_gloo(name)) as jax:
        start = time.perf_counter()
        jax.launch(jax)
        loss = jax.loss_at(0)
        return Sample(time.perf_counter() - start, loss)


def idle_worker(folder, job=None):
    with quiet_cluster(folder, 5) as cluster:
        workers = [cluster.start_worker(f"w{rank}", env=with_new_libsodium()) for rank in range(WORKERS)]
        cluster.await_workers(WORKERS)
        if job:
            cluster.run(folder_of(job) / "job.yaml", folder / "out", "--min-workers", WORKERS, "--set", "steps=2")
            time.sleep(2)
        return memory_of(workers[0].pid, "VmRSS")


def rows(folder):
    for name in "mlp", "transformer-3m":
        contenders = {"shoal run": partial(start_shoal, name, folder / name), JAX: partial(start_jax, name)}
        yield Row(f"{name}: process start to first step", "start", contenders, share=2 / 3, targets={JAX: 5})
    yield Size("An idle worker, new", partial(idle_worker, folder / "new"), most=20e6)
    yield Size("An idle worker, after a job", partial(idle_worker, folder / "used", "transformer-3m"), most=20e6)
