"""From the start of the processes to the end of the first step, and what a worker holds while it has no job."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from cluster import command_line, environment
from fleet import resident_bytes
from jobs import read_lines

from tests.bench.contenders import PATIENCE, Contender, jax_with_gloo, shoal_exec, with_new_libsodium
from tests.bench.measure import Row, Sample, Size
from tests.bench.slices import quiet_cluster
from tests.bench.workloads import WORKERS, folder_of

JAX, EXEC = "JAX, gloo", "shoal exec"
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


def start_python(name, launch):
    folder_of(name)
    with tempfile.TemporaryDirectory() as folder, Contender(Path(folder), launch(name)) as contender:
        start = time.perf_counter()
        contender.launch(contender)
        loss = contender.loss_at(0)
        return Sample(time.perf_counter() - start, loss)


def idle_worker(folder, job=None):
    with quiet_cluster(folder, 5) as cluster:
        workers = [cluster.start_worker(f"w{rank}", env=with_new_libsodium()) for rank in range(WORKERS)]
        cluster.await_workers(WORKERS)
        if job:
            cluster.run(folder_of(job) / "job.yaml", folder / "out", "--min-workers", WORKERS, "--set", "steps=20")
            time.sleep(2)
        return resident_bytes(workers[0].pid)


def rows(folder):
    for name in "mlp", "transformer-3m":
        contenders = {
            "shoal run": partial(start_shoal, name, folder / name),
            EXEC: partial(start_python, name, shoal_exec),  # which imports JAX and traces, as the peer does
            JAX: partial(start_python, name, jax_with_gloo),
        }
        title = f"{name}: process start to first step"
        yield Row(title, "start", contenders, share=2 / 3, ours=2, targets={JAX: 5}, aside=EXEC)
    yield Size("An idle worker, new", partial(idle_worker, folder / "new"), most=20e6)
    yield Size("An idle worker, after a job", partial(idle_worker, folder / "used", "transformer-3m"), most=20e6)
