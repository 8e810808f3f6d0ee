"""Starts the contenders of the training benchmarks, each worker on a core of its own, and times their turns."""

import json
import os
import re
import select
import shutil
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import conda
import psutil
from cluster import ROOT, command_line, environment, wait_until
from jobs import read_lines

from tests.bench import matmul
from tests.bench.measure import Sample
from tests.bench.workloads import WORKERS, WORKLOADS, folder_of

PATIENCE = 600
LOCAL = ["--local", WORKERS, "--threads", 1, "--pin"]
SNAPSHOT_INTERVAL = 0.5
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def with_new_libsodium():
    return {"SHOAL_LIBSODIUM": str(conda.prefix("libsodium") / "lib/libsodium.so")}


def memory_of(pid, field="VmHWM"):
    """In bytes; 0 for a process that has ended."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def workers_of(pid):
    with suppress(psutil.Error):
        return [child.pid for child in psutil.Process(pid).children(True) if child.name() == "shoal-worker"]
    return []


def run_job(name, scratch, variables):
    """A whole `shoal run`. Its rate leaves out the first step."""
    out, workers, peak = scratch / "out", [], 0
    line = command_line(["run", folder_of(name) / "job.yaml", *LOCAL, "--quiet", "--out", out])
    with subprocess.Popen(["timeout", str(PATIENCE), *line], env=environment(variables), stdout=subprocess.PIPE) as run:
        while not select.select([run.stdout], [], [], 0.2)[0]:
            workers = workers if len(workers) == WORKERS else workers_of(run.pid)
            peak = max([peak, *map(memory_of, workers)])
        output = run.stdout.read()
    if run.returncode:
        raise RuntimeError(f"shoal run ended with status {run.returncode}")
    summary, loss = json.loads(output), read_lines(out)[WORKLOADS[name].peer_steps]["loss"]
    shutil.rmtree(out)
    if not summary["snapshots"] or summary["recoveries"]:
        raise RuntimeError(f"a turn should have snapshots and no recovery: {summary}")
    return Sample(1 / summary["steps_per_second"], statistics.mean(loss), peak)


class Resident(ExitStack):
    """Processes that run `turns.serve`. They start with their first turn, so imports and compiles are paid once."""

    def __init__(self, commands, steps, checked_step=None):
        """`commands()` gives the command lines and their variables. The answer is the loss of `checked_step`."""
        super().__init__()
        self.commands, self.steps, self.checked_step = commands, steps, checked_step
        self.processes, self.losses = [], []

    def start(self):
        lines, variables = self.commands()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        for line in lines:
            process = subprocess.Popen(list(map(str, line)), env=environment(variables), cwd=ROOT, **pipes)
            self.processes.append(self.enter_context(process))
            self.callback(process.kill)

    def reply_of(self, process):
        while select.select([process.stdout], [], [], PATIENCE)[0] and (line := process.stdout.readline()):
            if line.startswith(b"{"):
                return json.loads(line)
        raise RuntimeError(f"{' '.join(process.args)} failed, or did not answer")

    def take(self, steps):
        for process in self.processes:
            process.stdin.write(b"%d\n" % steps)
        replies = [self.reply_of(process) for process in self.processes]
        self.losses += map(statistics.mean, zip(*(reply["losses"] for reply in replies), strict=True))
        return max(reply["seconds"] for reply in replies)

    def sample(self, seconds, pids):
        if self.checked_step is None:
            return Sample(seconds)
        return Sample(seconds, self.losses[self.checked_step], max(map(memory_of, pids)))

    def __call__(self):
        if not self.processes:
            self.start()
            self.take(2)  # DDP forms its buckets again in the second
        return self.sample(self.take(self.steps), [process.pid for process in self.processes])


class Plugin(Resident):
    """As in `shoal run`, a turn has an untimed step first, so that a snapshot falls due within it as often as ever."""

    def __call__(self):
        if not self.processes:
            self.start()
        self.take(1)
        seconds, workers = self.take(self.steps), workers_of(self.processes[0].pid)
        wait_until(lambda: self.is_idle(workers), "the last snapshot, which must not slow the next contender")
        return self.sample(seconds, workers)

    @staticmethod
    def is_idle(workers):
        def busy():
            return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in workers)

        before = busy()
        time.sleep(SNAPSHOT_INTERVAL + 0.1)
        return busy() - before < 0.1


def pinned(rank, *line):
    cores = sorted(os.sched_getaffinity(0))
    return ["taskset", "--cpu-list", cores[rank % len(cores)], *line]


def through_plugin(name):
    def commands():
        line = command_line(["exec", *LOCAL, "--", sys.executable, "-m", "tests.bench.train_jax", folder_of(name)])
        return [line], with_new_libsodium()

    return Plugin(commands, WORKLOADS[name].steps, WORKLOADS[name].peer_steps)


def with_jax(name):
    def commands():
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f"127.0.0.1:{server.getsockname()[1]}"
        line = [sys.executable, "-m", "tests.bench.train_jax", folder_of(name), address]
        return [pinned(rank, *line, rank) for rank in range(WORKERS)], {"JAX_PLATFORMS": "cpu"}

    return Resident(commands, WORKLOADS[name].peer_steps, WORKLOADS[name].peer_steps)


def with_torch(name, scratch):
    def commands():
        python = conda.program("pytorch-cpu numpy safetensors", "python")
        allocator = conda.prefix("gperftools") / "lib/libtcmalloc_minimal.so"  # as PyTorch's tuning guide advises
        line = [python, "-m", "tests.bench.train_torch", folder_of(name), scratch / f"{name}.rendezvous"]
        variables = ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo", "LD_PRELOAD": str(allocator)}
        return [pinned(rank, *line, rank) for rank in range(WORKERS)], variables

    return Resident(commands, WORKLOADS[name].peer_steps, WORKLOADS[name].peer_steps)


def multiplying():
    """On all the workers' cores at once."""
    lines = [pinned(rank, sys.executable, "-m", matmul.__name__) for rank in range(WORKERS)]
    return Resident(lambda: (lines, ONE_THREAD), steps=2)
