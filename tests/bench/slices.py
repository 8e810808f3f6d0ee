"""Endless jobs that take short turns, for margins that are smaller than the machine's drift.

Between its turns a job's processes are stopped, so all its work is timed, the work in the background too.
"""

import io
import os
import signal
import time
from contextlib import ExitStack, contextmanager, redirect_stdout

from cluster import Cluster

from tests.bench.measure import Sample

SLICE_SECONDS = 0.6
LEAST_STEPS = 3  # Shoal spaces snapshots by the median of three launches' times, and a turn's first includes the stop
PATIENCE = 120


@contextmanager
def quiet_cluster(folder, heartbeat_seconds, flags=("--shortcuts",)):
    """A Cluster prints its logs as it ends, which is worth it only after a failure."""
    with ExitStack() as stack:
        yield stack.enter_context(Cluster(folder, flags=["--heartbeat-timeout", heartbeat_seconds, *flags]))
        with redirect_stdout(io.StringIO()):
            stack.close()


class Sliced:
    """`results` gains a line with each step. A turn ends with a step, so it holds a whole number of them."""

    def __init__(self, pids, results, answer=None, warm_steps=30):
        self.pids, self.path, self.answer = pids, results, answer
        self.results = os.open(results, os.O_RDONLY)
        self.new_steps()
        for _ in range(warm_steps):
            self.await_steps()
        self.signal(signal.SIGSTOP)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.signal(signal.SIGCONT)
        os.close(self.results)

    def signal(self, number):
        for pid in self.pids:
            os.kill(pid, number)

    def new_steps(self):
        return os.read(self.results, 1 << 24).count(b"\n")

    def await_steps(self):
        deadline = time.monotonic() + PATIENCE
        while not (steps := self.new_steps()):
            if time.monotonic() > deadline:
                raise RuntimeError(f"the job that writes {self.path} has stopped making steps")
            time.sleep(0.001)
        return steps

    def __call__(self):
        start = time.perf_counter()
        self.signal(signal.SIGCONT)
        time.sleep(SLICE_SECONDS)
        steps = self.new_steps() + self.await_steps()
        while steps < LEAST_STEPS:
            steps += self.await_steps()
        self.signal(signal.SIGSTOP)
        return Sample((time.perf_counter() - start) / steps, self.answer)
