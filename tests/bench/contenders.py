"""The contenders of the training benchmarks. Each trains without end, with a core for each worker, and is stopped
between its turns; so imports and compiles are paid once, and all of Shoal's snapshots fall within its own turns."""

import json
import os
import socket
import statistics
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import conda
from cluster import BUILD, ROOT, environment, wait_until
from fleet import peak_bytes
from jobs import count_lines

from tests.bench import matmul
from tests.bench.measure import Sample
from tests.bench.slices import Sliced, quiet_cluster
from tests.bench.workloads import WORKERS, folder_of

PATIENCE = 600
CHECKED_STEP = 5  # whose loss comes after five updates. The steps up to it are not timed
PLAIN_TCP = BUILD / "bench/plain_tcp.so"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def with_new_libsodium():
    return {"SHOAL_LIBSODIUM": str(conda.prefix("libsodium") / "lib/libsodium.so")}


def tuned_peer():
    """With tcmalloc, as PyTorch's tuning guide advises, and without TCP's pacing, as Shoal's links are on one host."""
    return {"LD_PRELOAD": f"{conda.prefix('gperftools') / 'lib/libtcmalloc_minimal.so'}:{PLAIN_TCP}"}


def core_of(rank):
    cores = sorted(os.sched_getaffinity(0))
    return cores[rank % len(cores)]


def pin(pid, rank):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), {core_of(rank)})


class Contender(ExitStack):
    """`launch(contender)` starts the processes. Those that report write `results.jsonl` in a folder each."""

    def __init__(self, folder, launch):
        super().__init__()
        self.folder, self.launch = folder, launch
        self.processes, self.workers, self.outs, self.sliced = [], [], [], None
        self.warm_steps = 1

    def new_out(self):
        self.outs.append(self.folder / f"out-{len(self.outs)}")
        self.outs[-1].mkdir(parents=True)
        return self.outs[-1]

    def spawn(self, words, variables):
        """The next worker of a peer's. Its last argument is where it reports."""
        tied = ["setpriv", "--pdeathsig", "KILL", "taskset", "--cpu-list", core_of(len(self.workers))]
        line = [*tied, *words, self.new_out()]
        options = {"env": environment(variables), "cwd": ROOT, "stdout": subprocess.DEVNULL}
        process = self.enter_context(subprocess.Popen(list(map(str, line)), **options))
        self.callback(process.kill)
        self.processes.append(process)
        self.workers.append(process.pid)

    def run_shoal(self, variables, command, *words):
        self.warm_steps = 3  # a job takes its first three snapshots without a pause, to learn what they cost
        cluster = self.enter_context(quiet_cluster(self.folder / "cluster", "1h"))
        self.workers = [cluster.start_worker(f"w{rank}", env=variables).pid for rank in range(WORKERS)]
        cluster.await_workers(WORKERS)
        for rank, pid in enumerate(self.workers):
            pin(pid, rank)
        flags = [*cluster.flags, "--min-workers", WORKERS, "--lease", "1h"]
        self.callback(cluster.start("client", command, *flags, *words, env=variables).kill)
        self.processes = [process.popen for process in cluster.processes.values()]

    def loss_at(self, step):
        def is_there():
            if ended := [process.args for process in self.processes if process.poll() is not None]:
                raise RuntimeError(f"a contender has failed: {ended[0]}")
            return all(count_lines(out) > step for out in self.outs)

        wait_until(is_there, f"step {step}", PATIENCE)
        lines = [(out / "results.jsonl").read_text().splitlines()[step] for out in self.outs]
        return statistics.mean(loss for line in lines for loss in json.loads(line)["loss"])

    def start(self):
        self.launch(self)
        answer, pids = self.loss_at(CHECKED_STEP), [process.pid for process in self.processes]
        self.sliced = self.enter_context(Sliced(pids, self.outs[0] / "results.jsonl", answer, self.warm_steps))

    def __call__(self):
        sample = self.sliced()
        return Sample(sample.seconds, sample.answer, max(map(peak_bytes, self.workers)))


def shoal_run(name, variables, *flags):
    def launch(self):
        words = [folder_of(name) / "job.yaml", "--quiet", "--set", f"steps={10**9}", "--set", "checkpoint.every=never"]
        self.run_shoal(variables(), "run", *words, *flags, "--out", self.new_out())

    return launch


def shoal_exec(name, *flags):
    def launch(self):
        words = [sys.executable, "-m", "tests.bench.train_jax", folder_of(name), self.new_out()]
        self.run_shoal(with_new_libsodium(), "exec", *flags, "--", *words)

    return launch


def jax_with_gloo(name):
    def launch(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f"127.0.0.1:{server.getsockname()[1]}"
        for rank in range(WORKERS):
            words = [sys.executable, "-m", "tests.bench.train_jax", folder_of(name), address, rank]
            self.spawn(words, {"JAX_PLATFORMS": "cpu"} | tuned_peer())

    return launch


def torch_python():
    return conda.program("pytorch-cpu numpy safetensors", "python")


def torch_with_gloo(name):
    def launch(self):
        variables = ONE_THREAD | {"GLOO_SOCKET_IFNAME": "lo"} | tuned_peer()
        for rank in range(WORKERS):
            words = [torch_python(), "-m", "tests.bench.train_torch", folder_of(name), self.folder / "rendezvous", rank]
            self.spawn(words, variables)

    return launch


class Multiplier(Contender):
    """The time that so many operations take in large matrix multiplies, on all the cores at once."""

    def __init__(self, folder, operations, library):
        super().__init__(folder, Multiplier.multiply)
        self.operations, self.library = operations, library

    def multiply(self):
        python = torch_python() if self.library == "torch" else sys.executable
        for _ in range(WORKERS):
            self.spawn([python, "-m", matmul.__name__, self.library], ONE_THREAD | matmul.best_kernels())

    def __call__(self):
        return Sample(self.sliced().seconds * self.operations / matmul.OPERATIONS)
